"""Writes the files that devkit/programs and nnU-Net's commands read, from the MNI templates."""

import json

import nibabel
import numpy as np
import torch
from scipy.spatial.transform import Rotation

import torch_volops as tv
from devkit import volumes

DATASET = "Dataset001_Brain"
_FULL = (197, 233, 189)


def _scaled(size, scale):
    return [round(n * scale) for n in size]


def _scan(size):
    noise = torch.randn(size, generator=torch.Generator().manual_seed(0))
    brain = volumes.brain(size)[0, 0]
    return (1000 * brain + 20 * noise) * (brain > 0)


def _save(path, volume, turn=(0, 0, 0)):
    """Every file spans the template's extent."""
    affine = np.eye(4)
    steps = np.divide(_FULL, volume.shape)
    affine[:3, :3] = Rotation.from_euler("xyz", turn, degrees=True).as_matrix() * steps
    affine[:3, 3] = -affine[:3, :3] @ volume.shape / 2
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(volume.numpy(), affine), path)


def _write_nuclei_and_vessels(folder, scale):
    """Nuclei of which a third touch another, and tubes where two smooth fields are both 0."""
    centres = torch.rand(_scaled((96, 256, 256), scale)) < 6e-5
    nuclei = tv.distance_transform3d(~centres, (2, 1, 1)) < 10
    stack = 300 + 1200 * tv.gaussian_blur3d(nuclei.float(), 1) + 250 * torch.randn(nuclei.shape)
    np.save(folder / "nuclei.npy", stack.clamp(min=0).numpy().astype(np.uint16))
    fields = tv.gaussian_blur3d(torch.randn(2, *_scaled((128, 160, 160), scale)), 8)
    tubes = (fields / fields.std()).norm(dim=0) < 0.25
    angiogram = tv.gaussian_blur3d(tubes.float(), 1) + 0.1 * torch.randn(tubes.shape)
    np.save(folder / "vessels.npy", angiogram.numpy())


def write_volumes(folder, scale=1, labels=16):
    torch.manual_seed(0)
    centres = torch.rand(_scaled((128, 256, 256), scale)) < 1e-4
    radii = tv.distance_transform3d(~centres, (2, 1, 1))
    stack = 300 + 1200 * ((radii > 3) & (radii < 10)) + 250 * torch.randn(radii.shape)
    np.save(folder / "stack.npy", stack.clamp(min=0).numpy().astype(np.uint16))
    size = _scaled(_FULL, scale)
    _save(folder / "scan.nii", _scan(size))
    _save(folder / "oblique.nii", _scan(_scaled(size, 0.9)), (5, 10, 15))
    _save(folder / "labels.nii", volumes.organs(size, labels))
    _save(folder / "coarse labels.nii", volumes.organs(_scaled(size, 1 / 1.5), labels, seed=1))
    size = _scaled(size, 0.8)
    guess = volumes.organs(size, labels, seed=1) == torch.arange(labels + 1).view(-1, 1, 1, 1)
    np.save(folder / "logits.npy", (8 * tv.gaussian_blur3d(guess.float(), 0.7)).numpy())
    np.save(folder / "truth.npy", volumes.organs(size, labels).numpy())
    _write_nuclei_and_vessels(folder, scale)


def write_cases(folder, scale=1, labels=16):
    """As nnU-Net's preprocessing and the first stage of its cascade leave them."""
    from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
    from nnunetv2.training.dataloading.nnunet_dataset import comp_blosc2_params
    from nnunetv2.training.dataloading.nnunet_dataset import nnUNetDatasetBlosc2 as Cases

    size = _scaled(_FULL, scale)
    image, truth = (
        _scan(size)[None].numpy() / 300,
        volumes.organs(size, labels)[None].short().numpy(),
    )
    places = DefaultPreprocessor._sample_foreground_locations(truth, range(1, labels + 1))
    blocks, chunks = comp_blosc2_params(image.shape, _scaled([128] * 3, scale), 4)
    for name in ("cases", "previous"):
        (folder / name).mkdir()
    Cases.save_case(image, truth, {"class_locations": places}, f"{folder}/cases/0", chunks, blocks)
    Cases.save_seg(volumes.organs(size, labels, seed=1).numpy(), f"{folder}/previous/0")


def write_raw_dataset(folder, scale=1, labels=16, cases=3):
    """Scans of three spacings, one with thick slices, and predictions with errors for them."""
    raw = folder / "raw" / DATASET
    for case in range(cases):
        size = _scaled([(160, 188, 152), (180, 212, 172), (256, 300, 48)][case % 3], scale)
        _save(raw / f"imagesTr/brain{case}_0000.nii.gz", _scan(size))
        _save(raw / f"labelsTr/brain{case}.nii.gz", volumes.organs(size, labels))
        _save(folder / f"predictions/brain{case}.nii.gz", volumes.organs(size, labels, 1 + case))
    description = {
        "channel_names": {"0": "T1"},
        "labels": {"background": 0} | {f"organ {i}": i for i in range(1, labels + 1)},
        "numTraining": cases,
        "file_ending": ".nii.gz",
    }
    (raw / "dataset.json").write_text(json.dumps(description))


def write_untrained_model(folder):
    """Once the dataset is planned. The plans then have this tiny network too."""
    from nnunetv2.utilities.get_network_from_plans import get_network_from_plans

    prepared, model = folder / "preprocessed" / DATASET, folder / "model"
    plans = json.loads((prepared / "nnUNetPlans.json").read_text())
    description = (prepared / "dataset.json").read_text()
    architecture = plans["configurations"]["3d_fullres"]["architecture"]
    options = architecture["arch_kwargs"]
    options["features_per_stage"] = [4] * options["n_stages"]
    options["kernel_sizes"] = [[1, 1, 1]] * options["n_stages"]
    options["n_conv_per_stage"] = options["n_conv_per_stage_decoder"] = 1
    torch.manual_seed(0)
    network = get_network_from_plans(
        *architecture.values(), 1, len(json.loads(description)["labels"])
    )
    # Logits are stored in float16, where a step of a large one would show in the probabilities.
    network.decoder.seg_layers[-1].weight.data /= 8
    checkpoint = {
        "network_weights": network.state_dict(),
        "trainer_name": "nnUNetTrainer",
        "init_args": {"configuration": "3d_fullres"},
    }
    (model / "fold_0").mkdir(parents=True)
    torch.save(checkpoint, model / "fold_0/checkpoint_final.pth")
    (model / "dataset.json").write_text(description)
    for path in (model / "plans.json", prepared / "nnUNetPlans.json"):
        path.write_text(json.dumps(plans))


def nnunet_environment(folder):
    return {f"nnUNet_{name}": str(folder / name) for name in ("raw", "preprocessed", "results")}
