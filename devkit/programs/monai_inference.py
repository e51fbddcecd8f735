"""MONAI's sliding window on SegResNet, and then the cleaning and the scores."""

import nibabel
import numpy as np
import torch
from monai.data import MetaTensor
from monai.inferers import sliding_window_inference
from monai.networks.nets import SegResNet

from devkit.programs.monai_scores import clean_and_score


def job(folder):
    truth = MetaTensor(np.load(folder / "truth.npy"))
    scan = nibabel.load(folder / "scan.nii").get_fdata(dtype=np.float32) / 300
    torch.manual_seed(0)
    network = SegResNet(init_filters=32, out_channels=int(truth.max()) + 1).eval()
    with torch.no_grad():
        logits = sliding_window_inference(MetaTensor(scan)[None, None], 128, 4, network)
    return {"labels": clean_and_score(logits[0], truth)["labels"]}
