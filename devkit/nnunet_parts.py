"""Pieces of nnU-Net, set up as its commands would, for the tests and the benchmark."""

from functools import partial
from types import SimpleNamespace

from nnunetv2.preprocessing.resampling.default_resampling import resample_data_or_seg_to_shape
from nnunetv2.utilities.label_handling.label_handling import LabelManager


def export_arguments(classes, size, spacing=(1, 1, 1), regions=False, resample=None):
    """What the export takes after the logits."""
    resample = resample or partial(
        resample_data_or_seg_to_shape, is_seg=False, order=1, order_z=0, force_separate_z=None
    )
    labels = {"background": 0} | {
        str(i): list(range(i, classes + 1)) if regions else i for i in range(1, classes + regions)
    }
    return (
        SimpleNamespace(transpose_forward=[0, 1, 2], transpose_backward=[0, 1, 2]),
        SimpleNamespace(spacing=list(spacing), resampling_fn_probabilities=resample),
        LabelManager(labels, list(range(1, classes + 1)) if regions else None),
        {
            "spacing": spacing,
            "shape_after_cropping_and_before_resampling": size,
            "shape_before_cropping": size,
            "bbox_used_for_cropping": [[0, n] for n in size],
        },
    )


def spatial_transform(kind, size, **options):
    """The trainer's, but it always rotates and scales."""
    usual = {
        "border_mode_seg": "constant",
        "padding_value_seg": -1,
        "p_synchronize_scaling_across_axes": 1,
    }
    return kind(
        size,
        0,
        False,
        p_rotation=1,
        rotation=(-0.52, 0.52),
        p_scaling=1,
        scaling=(0.7, 1.4),
        **usual | options,
    )
