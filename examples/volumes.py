"""Reads volumes: the user's own, or the MNI ICBM152 2009a templates that nilearn ships."""

from importlib.metadata import distribution
from pathlib import Path

import nibabel
import numpy as np
import torch


def template(tissue: str) -> Path:
    """`tissue` is "t1", "gm" or "wm"."""
    name = f"nilearn/datasets/data/mni_icbm152_{tissue}_tal_nlin_sym_09a_converted.nii.gz"
    return Path(str(distribution("nilearn").locate_file(name)))


def read(path: Path) -> torch.Tensor:
    """A NIfTI or .npy file as float32 (1, C, D, H, W)."""
    if path.suffix == ".npy":
        array = np.load(path)
    else:
        array = nibabel.load(path).get_fdata()
        if array.ndim == 4:  # NIfTI keeps time or channels last
            array = np.moveaxis(array, 3, 0)
    if not 3 <= array.ndim <= 5 or array.size == 0:
        raise ValueError(f"expected a volume with 3 to 5 dimensions, got shape {array.shape}")
    return torch.from_numpy(np.ascontiguousarray(array, np.float32)).view(1, -1, *array.shape[-3:])
