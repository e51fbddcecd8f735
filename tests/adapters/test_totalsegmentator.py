"""torch_volops.totalsegmentator against the real package."""

import random

import numpy as np
import pytest

import torch_volops.totalsegmentator
from tests.adapters.comparing import blobs, equal_cubes, with_and_without
from tests.marks import require
from tests.processes import launch, run_code

postprocessing = require("totalsegmentator.postprocessing")
NAMES = dict(enumerate("abcde", 1))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", ["keep_largest_blob", "remove_small_blobs"])
def test_cleaning(name, seed):
    rng = random.Random(seed)
    labels = blobs(seed) if seed < 6 else equal_cubes()
    data = np.asarray(labels.numpy(), rng.choice(["uint8", "float64"]), rng.choice("CF"))
    options = {"rois": [*"ab", *rng.sample("cde", rng.randint(0, 3))], "quiet": True}
    if name == "remove_small_blobs":
        options["interval"] = rng.choice([[10, 30], [8, 1e10], [2.5, 12]])

    def clean():
        return getattr(postprocessing, f"{name}_multilabel")(data.copy("K"), NAMES, **options)

    actual, expected, reasons = with_and_without(torch_volops.totalsegmentator, clean)
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert reasons == {""} and (expected != data).any()


IMPORT = "import totalsegmentator.nnunet"
EXPORT = """
import torch
from nnunetv2.inference import export_prediction as module, predict_from_raw_data as user
from devkit.nnunet_parts import export_arguments
from torch_volops._patching.tally import TALLY
for home in (module, user):
    export = home.convert_predicted_logits_to_segmentation_with_correct_shape
    assert export.__module__.startswith("totalsegmentator")
    export(torch.rand(3, 4, 4, 4), *export_arguments(3, (6, 6, 6)))
assert TALLY[f"totalsegmentator.{export.__name__}", ""] == 2
"""


@pytest.mark.parametrize("steps", ["{theirs}; {ours}", "{ours}; {theirs}"])
def test_its_own_export_is_served_in_either_order(steps):
    ours = "import torch_volops.nnunet; torch_volops.nnunet.enable()"
    run_code(steps.format(ours=ours, theirs=IMPORT) + EXPORT)


def test_its_own_export_is_served_under_the_launcher():
    done, served = launch("-c", IMPORT + EXPORT)
    assert list(served.values()) == [2] and "volops: warning" not in done.stderr
