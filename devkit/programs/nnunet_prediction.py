"""nnU-Net's prediction from file to file. The network's own time does not count."""

from tempfile import TemporaryDirectory
from time import perf_counter

import nibabel
import numpy as np
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor


def job(folder):
    loading = perf_counter()  # which imports every trainer
    predictor = nnUNetPredictor(use_mirroring=False, device=torch.device("cpu"), allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(str(folder / "model"), [0])
    network = [perf_counter() - loading]
    predictor.network.register_forward_pre_hook(lambda *_: network.append(-perf_counter()))
    predictor.network.register_forward_hook(lambda *_: network.append(perf_counter()))
    scans = sorted(folder.glob("raw/*/imagesTr/*"))[:3:2]
    with TemporaryDirectory() as out:
        stems = [f"{out}/{case}" for case in range(len(scans))]
        predictor.predict_from_files_sequential([[str(scan)] for scan in scans], stems)
        reading = perf_counter()
        labels = [np.asarray(nibabel.load(f"{stem}.nii.gz").dataobj).ravel() for stem in stems]
    return {"labels": np.concatenate(labels), "untimed": sum(network) + perf_counter() - reading}
