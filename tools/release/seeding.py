"""A pytest plugin. Some of nilearn's tests pass or fail by NumPy's global generator."""

import numpy as np


def pytest_runtest_setup() -> None:
    np.random.seed(0)
