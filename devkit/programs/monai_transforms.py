"""Resamples and augments a scan with its labels, and takes labels back to the scan's space."""

from time import perf_counter

from monai import transforms


def job(folder):
    keys, modes = ["image", "label"], ["bilinear", "nearest"]
    files = {"image": folder / "scan.nii", "label": folder / "labels.nii"}
    start = perf_counter()
    data = transforms.LoadImaged(keys, ensure_channel_first=True)(files)
    loading = perf_counter() - start
    spacing = (data["image"].pixdim * 1.25).tolist()
    invertible = transforms.Compose(
        [
            transforms.Spacingd(keys, spacing, mode=modes),
            transforms.RandAffined(keys, None, 1, [0.3] * 3, scale_range=[0.2] * 3, mode=modes),
        ]
    ).set_random_state(0)
    turned = invertible(data)
    elastic = transforms.Rand3DElasticd(keys, (5, 7), (50, 150), prob=1, mode=modes)
    bent = elastic.set_random_state(0)(turned)
    back = transforms.Invertd("label", invertible, "image")(turned)["label"]
    results = {"image": bent["image"], "labels": bent["label"].byte(), "back": back.byte()}
    return results | {
        "affine": bent["image"].affine,
        "affine back": back.affine,
        "untimed": loading,
    }
