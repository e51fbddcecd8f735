"""Whether a program's outputs stay its own when we serve it."""

import numpy as np

# Blurred noise differs by float32's rounding. As an elastic field, it can move a rare label.
LABEL_SHARE, FLOAT_ERROR = 1e-5, 1e-4


def largest_difference(actual, expected):
    """The share of integers that differ, or the error of floats as a share of their range."""
    assert actual.keys() == expected.keys() and expected
    differences = []
    for name in expected:
        a, b = np.asarray(actual[name]), np.asarray(expected[name])
        assert (a.shape, a.dtype) == (b.shape, b.dtype) and b.any(), name
        is_float = b.dtype.kind == "f"
        differences.append(abs(a - b).max() / abs(b).max() if is_float else (a != b).mean())
        assert differences[-1] <= (FLOAT_ERROR if is_float else LABEL_SHARE), (name, differences)
    return float(f"{max(differences):.2g}")
