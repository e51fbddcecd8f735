"""Brings a scan into a template's space and back, smooths it and masks it."""

import nibabel
from nibabel.processing import resample_from_to
from nilearn.image import resample_to_img, smooth_img
from nilearn.masking import compute_epi_mask


def job(folder):
    scan, template = (nibabel.load(folder / name) for name in ("oblique.nii", "scan.nii"))
    aligned = resample_from_to(scan, template)
    smooth = smooth_img(aligned, 6)
    images = {"aligned": aligned, "smooth": smooth, "mask": compute_epi_mask(smooth)}
    images["back"] = resample_to_img(smooth, scan)
    return {name: image.dataobj for name, image in images.items()}
