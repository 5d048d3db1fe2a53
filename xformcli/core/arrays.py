"""Names for the arrays that rooms pass to each other."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

ONE_RUN = np.zeros(1, np.intp)
"""The `starts` of an array that is a single run."""


def run_starts(ordered: NDArray[np.generic]) -> Ints:
    """Where each run of equal values begins."""
    is_start = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def run_sizes(starts: Ints, total: int) -> Ints:
    sizes: Ints = np.concatenate([starts[1:], [total]]) - starts
    return sizes


def in_lots(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def nearest_gaps(ascending: Floats, starts: Ints) -> Floats:
    """From each value to the nearer of its neighbours in its run."""
    gaps = np.full(len(ascending) + 1, np.inf)
    np.subtract(ascending[1:], ascending[:-1], out=gaps[1:-1])
    gaps[starts] = np.inf
    nearest: Floats = np.minimum(gaps[:-1], gaps[1:])
    return nearest
