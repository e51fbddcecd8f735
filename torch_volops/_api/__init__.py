"""The public functions by job, each beside the record of its op."""

from . import filters, fractional, morphology, padding, pooling, resizing, warping

__all__ = ["filters", "fractional", "morphology", "padding", "pooling", "resizing", "warping"]
