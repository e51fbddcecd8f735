"""Enhances the vessels in an angiogram with scikit-image, and finds their branch points."""

import numpy as np
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold, frangi
from skimage.morphology import ball, closing, skeletonize


def job(folder):
    image = np.load(folder / "vessels.npy")
    vesselness = frangi(image, sigmas=(1, 2, 3), black_ridges=False)
    mask = apply_hysteresis_threshold(vesselness, 0.05, 0.2)
    skeleton = skeletonize(closing(mask, ball(1)))
    neighbours = ndimage.convolve(skeleton.astype(np.uint8), np.ones((3, 3, 3), np.uint8))
    return {"vesselness": vesselness, "skeleton": skeleton, "branches": skeleton & (neighbours > 3)}
