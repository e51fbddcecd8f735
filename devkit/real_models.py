"""Writes nnU-Net models of the real architectures with random weights, and scans for them."""

import json
from typing import NamedTuple

import nibabel
import numpy as np
import torch

from devkit import networks, volumes


class Plan(NamedTuple):
    patch: tuple[int, ...]
    spacing: tuple[float, ...]
    kernels: list = [(3, 3, 3)] * 6
    strides: list = [(1, 1, 1)] + [(2, 2, 2)] * 5


# With `write_scan`, each has four tiles, and FAST has eight.
CUBES = Plan((128, 128, 128), (1.5, 1.5, 1.5))
THICK = Plan((24, 256, 256), (6, 0.8, 1.1), networks.THICK_KERNELS, networks.THICK_STRIDES)
FAST = Plan((112, 112, 128), (3, 3, 3), CUBES.kernels[:5], CUBES.strides[:5])


def write_scan(path, millimetres=(280, 280, 190), size=(256, 256, 96)):
    """The MNI brain with noise all around it, stretched to the size of a body."""
    noise = torch.randn(size, generator=torch.Generator().manual_seed(0))
    scan = (1000 * volumes.brain(size)[0, 0] + 20 * noise + 100).short()
    path.parent.mkdir(parents=True, exist_ok=True)
    affine = np.diag([*np.divide(millimetres, size), 1])
    nibabel.save(nibabel.Nifti1Image(scan.numpy(), affine), path)


def _configuration(plan, widths):
    layers = "torch.nn.modules."
    options = networks.NNUNET_LAYERS | {
        "n_stages": len(plan.strides),
        "features_per_stage": widths[: len(plan.strides)],
        "kernel_sizes": plan.kernels,
        "strides": plan.strides,
        "n_conv_per_stage": 2,
        "n_conv_per_stage_decoder": 2,
        "conv_op": layers + "conv.Conv3d",
        "norm_op": layers + "instancenorm.InstanceNorm3d",
        "nonlin": layers + "activation.LeakyReLU",
    }
    configuration = {
        "preprocessor_name": "DefaultPreprocessor",
        "patch_size": plan.patch,
        "spacing": plan.spacing,
        "normalization_schemes": ["ZScoreNormalization"],
        "use_mask_for_norm": [False],
        "architecture": {
            "network_class_name": "dynamic_network_architectures.architectures.unet.PlainConvUNet",
            "arch_kwargs": options,
            "_kw_requires_import": ["conv_op", "norm_op", "nonlin"],
        },
    }
    for kind, order in (("data", 3), ("seg", 1), ("probabilities", 1)):
        configuration[f"resampling_fn_{kind}"] = "resample_data_or_seg_to_shape"
        arguments = {
            "is_seg": kind == "seg",
            "order": order,
            "order_z": 0,
            "force_separate_z": None,
        }
        configuration[f"resampling_fn_{kind}_kwargs"] = arguments
    return configuration


def write_model(results, dataset, plan, classes=25, folds=1, widths=networks.WIDTHS):
    """As dataset number `dataset` in nnU-Net's folder of results. Returns the model's folder."""
    from nnunetv2.utilities.get_network_from_plans import get_network_from_plans

    name, configuration = f"Dataset{dataset:03}_Random", _configuration(plan, widths)
    model = results / name / "nnUNetTrainer__nnUNetPlans__3d_fullres"
    for fold in range(folds):
        torch.manual_seed(10 * dataset + fold)
        network = get_network_from_plans(*configuration["architecture"].values(), 1, classes)
        checkpoint = {
            "network_weights": network.state_dict(),
            "trainer_name": "nnUNetTrainer",
            "init_args": {"configuration": "3d_fullres"},
            "inference_allowed_mirroring_axes": (0, 1, 2),
        }
        (model / f"fold_{fold}").mkdir(parents=True)
        torch.save(checkpoint, model / f"fold_{fold}/checkpoint_final.pth")
    plans = {
        "dataset_name": name,
        "plans_name": "nnUNetPlans",
        "image_reader_writer": "SimpleITKIO",
        "transpose_forward": [0, 1, 2],
        "transpose_backward": [0, 1, 2],
        "foreground_intensity_properties_per_channel": {"0": {}},
        "configurations": {"3d_fullres": configuration},
    }
    labels = {"background": 0} | {f"organ {i}": i for i in range(1, classes)}
    description = {"channel_names": {"0": "T1"}, "labels": labels, "file_ending": ".nii.gz"}
    (model / "plans.json").write_text(json.dumps(plans))
    (model / "dataset.json").write_text(json.dumps(description))
    return model
