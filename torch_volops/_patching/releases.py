"""Tells whether another library's code is the code that our adapter was tested against.

Behaviour changes between releases while names and parameters stay. So a release is known by its
version and by a digest of the files whose work we do. `make support` adds one to releases.json.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata, util
from pathlib import Path

KNOWN = Path(__file__).with_name("releases.json")


@dataclass
class Library:
    distribution: str
    package: str
    sources: list[str]  # as patterns. Users add trainers and the like elsewhere, which is no change

    @cached_property
    def folder(self) -> Path | None:
        spec = util.find_spec(self.package)
        return next(map(Path, spec.submodule_search_locations or ()), None) if spec else None

    @cached_property
    def version(self) -> str:
        if stated := getattr(sys.modules.get(self.package), "__version__", None):
            return stated  # reading the metadata takes 8 ms
        try:
            return metadata.version(self.distribution)
        except metadata.PackageNotFoundError:
            return "without a version"

    def digest(self) -> str:
        assert self.folder
        paths = (path for pattern in self.sources for path in self.folder.glob(pattern))
        texts = (path.read_bytes().replace(b"\r\n", b"\n") for path in paths)
        return hashlib.sha256(b"".join(sorted(texts))).hexdigest()[:16]

    @cached_property
    def objection(self) -> str:
        """Why its functions must be left alone, or ""."""
        known = json.loads(KNOWN.read_text())[self.distribution]
        if self.folder is None:
            return f"{self.distribution} is not installed"
        if self.version not in known:
            tested = ", ".join(known)
            return f"{self.distribution} {self.version} is not a tested release ({tested})"
        if known[self.version] != self.digest():
            return f"{self.distribution} {self.version} has been changed in {self.folder}"
        return ""


LIBRARIES = {
    library.package: library
    for library in (
        Library("scipy", "scipy", ["ndimage/*.py"]),
        Library(
            "monai",
            "monai",
            [
                "_version.py",
                "data/meta_*.py",
                "losses/hausdorff_loss.py",
                "metrics/*.py",
                "networks/layers/*.py",
                "networks/utils.py",
                "transforms/**/*.py",
                "utils/*.py",
            ],
        ),
        Library(
            "nnunetv2",
            "nnunetv2",
            [
                "evaluation/evaluate_predictions.py",
                "inference/data_iterators.py",
                "inference/export_prediction.py",
                "inference/predict_from_raw_data.py",
                "postprocessing/remove_connected_components.py",
                "preprocessing/resampling/default_resampling.py",
                "utilities/label_handling/label_handling.py",
            ],
        ),
        Library(
            "scikit-image",
            "skimage",
            [
                "_shared/coord.py",
                "feature/corner.py",
                "feature/peak.py",
                "morphology/_util.py",
                "measure/_label.py",
                "morphology/misc.py",
                "segmentation/_clear_border.py",
                "segmentation/_watershed.py",
            ],
        ),
        Library("batchgenerators", "batchgenerators", ["augmentations/utils.py"]),
        Library(
            "batchgeneratorsv2",
            "batchgeneratorsv2",
            [
                "transforms/base/basic_transform.py",
                "transforms/nnunet/random_binary_operator.py",
                "transforms/nnunet/seg_to_onehot.py",
                "transforms/noise/gaussian_blur.py",
                "transforms/spatial/spatial.py",
            ],
        ),
        Library("acvl-utils", "acvl_utils", ["morphology/morphology_helper.py"]),
        Library(
            "TotalSegmentator",
            "totalsegmentator",
            ["nnunet_runtime_patches.py", "postprocessing.py"],
        ),
    )
}


def announce_unknown(packages: Iterable[str]) -> bool:
    """Whether any that is installed must be left alone. One line says so, for all workers."""
    unknown = [one for one in map(LIBRARIES.__getitem__, packages) if one.folder and one.objection]
    # Workers inherit the environment. `warnings` is not used, since it may be set to raise.
    said = os.environ.get("VOLOPS_WARNED", "").split()
    if news := [library for library in unknown if library.package not in said]:
        os.environ["VOLOPS_WARNED"] = " ".join([*said, *(library.package for library in news)])
        reasons = "; ".join(library.objection for library in news)
        print(f"volops: warning: {reasons}, so its own code runs.", file=sys.stderr)
    return bool(unknown)
