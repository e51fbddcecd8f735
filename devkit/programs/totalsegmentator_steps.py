"""TotalSegmentator's steps before and after its networks."""

import nibabel
import numpy as np
from totalsegmentator.postprocessing import remove_small_blobs_multilabel
from totalsegmentator.resampling import change_spacing


def job(folder):
    scan, labels = (nibabel.load(folder / name) for name in ("scan.nii", "coarse labels.nii"))
    coarse = change_spacing(scan, labels.header.get_zooms(), order=3, dtype=np.int32)
    data = np.array(labels.dataobj)
    names = {label: f"organ {label}" for label in range(1, data.max() + 1)}
    data = remove_small_blobs_multilabel(data, names, list(names.values()), [50, 1e10], quiet=True)
    cleaned = nibabel.Nifti1Image(data, labels.affine)
    fine = change_spacing(cleaned, target_shape=scan.shape, dtype=np.uint8)
    return {"coarse": coarse.dataobj, "labels": fine.dataobj}
