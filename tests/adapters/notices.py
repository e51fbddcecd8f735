"""Runs a program on another copy of a library, with and without the launcher."""

import pickle
import re

import numpy as np

from tests.processes import launch, path_with, python

START = """
import pickle, sys, numpy as np, torch, scipy.ndimage
torch.manual_seed(0)
results = [scipy.ndimage.gaussian_filter(torch.rand(40, 40, 40).numpy(), 1)]
"""
MONAI = """
from monai import transforms
results.append(transforms.AsDiscrete(argmax=True, to_onehot=3)(torch.randn(3, 40, 40, 40)).numpy())
import monai
if monai.__version__ > "1.4":  # before that, Spacing needs NumPy 1
    ramp = torch.arange(60.0).expand(1, 30, 30, 60)
    ramp = monai.data.MetaTensor(ramp, torch.diag(torch.tensor([1, 1, 5, 1.0])))
    results.append(transforms.Spacing((1, 1, 1), align_corners=True)(ramp).numpy())
"""


def notices(done):
    return re.findall("volops: warning.*", done.stderr)


def served_and_notices(code, folder, tmp_path):
    """Having checked that the launcher changes no result."""
    code = f"{START}{code}\npickle.dump(results, open(sys.argv[1], 'wb'))"
    python("-c", code, tmp_path / "plain", PYTHONPATH=path_with(folder))
    done, served = launch("-c", code, tmp_path / "ours", PYTHONPATH=path_with(folder))
    results = (pickle.loads((tmp_path / name).read_bytes()) for name in ("ours", "plain"))
    np.testing.assert_equal(*results)
    return {name.split(".")[0] for name in served}, notices(done)
