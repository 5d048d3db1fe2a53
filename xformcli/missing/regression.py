"""Predicting a row's gaps from the values that it has.

In standard units, each column has a regression on all the others: z_i = Σ_j B_ij·z_j. The
equations of a row's missing columns, solved together, give their conditional mean under a joint
normal, whatever the pattern of gaps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Ints, Mask

_FLOATS_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class Regression:
    columns: tuple[str, ...]
    fills: tuple[str, ...]
    """The columns that this model fills; the others only predict."""
    mean: Floats
    std: Floats
    coefficients: Floats

    def standardized(self, columns: Sequence[Floats]) -> Floats:
        z: Floats = np.stack(columns, axis=1)
        z -= self.mean
        z /= self.std
        return z

    def predict(self, columns: Sequence[Floats]) -> Floats:
        """A row for each row given, with its gaps filled."""
        z = self.standardized(columns)
        complete(z, self.coefficients)
        z *= self.std
        z += self.mean
        return z


class Patterns(NamedTuple):
    """The distinct sets of m missing columns among some rows."""

    columns: Ints
    inverses: Floats
    """Of I − B, on each set."""
    rows: Ints


def complete(z: Floats, coefficients: Floats, keep_patterns: bool = False) -> list[Patterns]:
    """Fill the NaNs of `z` in place.

    Sums run along each row, not through BLAS, so that no row's last bits depend on its neighbours.
    """
    gaps = np.isnan(z)
    np.putmask(z, gaps, 0.0)
    seen = []
    for rows, missing in _by_number_of_gaps(gaps):
        sums = (coefficients[missing] * z[rows][:, None, :]).sum(axis=2)
        sets, which = _distinct_rows(missing, len(coefficients))
        system = np.eye(sets.shape[1]) - coefficients[sets[:, :, None], sets[:, None, :]]
        inverses = np.linalg.inv(system).astype(np.float64, copy=False)
        z[rows[:, None], missing] = (inverses[which] * sums[:, None, :]).sum(axis=2)
        if keep_patterns:
            seen.append(Patterns(sets, inverses, np.bincount(which)))
    return seen


def _by_number_of_gaps(gaps: Mask) -> Iterator[tuple[Ints, Ints]]:
    """Rows that miss equally many columns, and which columns each one misses."""
    width = gaps.shape[1]
    gap_rows, gap_columns = np.divmod(np.flatnonzero(gaps), width)
    counts = np.bincount(gap_rows)[gap_rows]
    for count in np.flatnonzero(np.bincount(counts)):
        chosen = counts == count
        rows, missing = gap_rows[chosen][::count], gap_columns[chosen].reshape(-1, count)
        step = _FLOATS_AT_ONCE // (count * width) + 1
        for start in range(0, len(rows), step):
            yield rows[start : start + step], missing[start : start + step]


def _distinct_rows(missing: Ints, width: int) -> tuple[Ints, Ints]:
    if width ** missing.shape[1] <= 1 << 16:
        shape = (width,) * missing.shape[1]
        keys = np.ravel_multi_index(tuple(missing.T), shape)
        is_used = np.bincount(keys) > 0
        sets = np.column_stack(np.unravel_index(np.flatnonzero(is_used), shape))
        return sets, (np.cumsum(is_used) - 1)[keys]
    packed = np.ascontiguousarray(missing, dtype=np.uint16).view(f"V{2 * missing.shape[1]}")
    _, firsts, which = np.unique(packed.ravel(), return_index=True, return_inverse=True)
    return missing[firsts], which
