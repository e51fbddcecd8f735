"""TotalSegmentator's prediction from file to file. Its command would send usage statistics."""

import nibabel
import numpy as np
from totalsegmentator.nnunet import nnUNet_predict_image

# The scan, the models and their spacing.
TASKS = {"fast": ("body", 297, 3.0), "full": ("scans/chest_0000", [291, 292, 293, 294, 295], 1.5)}


def job(folder, task):
    scan, models, spacing = TASKS[task]
    options = {"folds": [0], "trainer": "nnUNetTrainer", "resample": spacing, "device": "cpu"}
    nnUNet_predict_image(folder / f"{scan}.nii.gz", folder / "labels.nii.gz", models, **options)
    return {"labels": np.asarray(nibabel.load(folder / "labels.nii.gz").dataobj)}
