"""Finds the nuclei in a stack, and grows them into cells."""

import numpy as np
from scipy import ndimage
from skimage.segmentation import expand_labels


def job(folder):
    smooth = ndimage.gaussian_filter(ndimage.median_filter(np.load(folder / "stack.npy"), 3), 1.5)
    mask = ndimage.binary_opening(ndimage.binary_fill_holes(smooth > 900), iterations=2)
    depth = ndimage.distance_transform_edt(mask, sampling=(2, 1, 1))
    nuclei, count = ndimage.label(depth > 2)
    cells = expand_labels(nuclei, 4)
    return {"smooth": smooth, "depth": depth, "cells": cells, "count": count}
