"""Names for the arrays that rooms pass to each other."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

ONE_RUN = np.zeros(1, np.intp)
"""The starts of the runs, where all the values are one."""


def run_starts(ordered: NDArray[np.generic]) -> Ints:
    """Where each run of equal values begins."""
    is_start = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def run_sizes(starts: Ints, total: int) -> Ints:
    sizes: Ints = np.concatenate([starts[1:], [total]]) - starts
    return sizes
