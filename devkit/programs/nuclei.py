"""Finds the nuclei in a stack with scikit-image, splits those that touch, and measures them."""

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import gaussian, median, threshold_otsu
from skimage.measure import label, regionprops_table
from skimage.morphology import ball, opening, remove_small_holes, remove_small_objects
from skimage.segmentation import clear_border, watershed


def job(folder):
    stack = np.load(folder / "nuclei.npy")
    smooth = gaussian(median(stack, ball(2)), 1.5)
    mask = opening(smooth > threshold_otsu(smooth), ball(1))
    mask = remove_small_holes(remove_small_objects(mask), max_size=500)
    depth = ndimage.distance_transform_edt(mask, sampling=(2, 1, 1))
    peaks = peak_local_max(depth, min_distance=4, labels=label(mask))
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    nuclei = clear_border(watershed(-depth, markers, mask=mask))
    nuclei = label(remove_small_objects(nuclei, max_size=100))
    table = regionprops_table(nuclei, stack, ["label", "area", "centroid", "intensity_mean"])
    return {"nuclei": nuclei, **table}
