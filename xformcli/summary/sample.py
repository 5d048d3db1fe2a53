"""A bounded random sample of whole rows, which merges."""

import zlib
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Ints

_ROWS, _CELLS = 2000, 1 << 21


class RowSample(NamedTuple):
    """Each row draws a lot, and those with the lowest stay."""

    positions: Sequence[int] = ()
    rows: Sequence[tuple[Any, ...]] = ()
    """Each is its lot, an array of its numbers, and then its labels."""

    @classmethod
    def of(
        cls, rows: Ints, numbers: Mapping[int, Floats], coded: Mapping[int, tuple[Ints, list[str]]]
    ) -> "RowSample":
        """From these rows of some columns. A code of -1 is a gap."""
        # Seeded by the values themselves, so that every run and worker draws the same rows.
        seed = zlib.crc32(np.nan_to_num([x[:64] for x in numbers.values()]).data)
        lots, positions = np.random.default_rng(seed).random(len(rows)), (*numbers, *coded)
        lowest = np.flatnonzero(lots * len(rows) < 2 * _size(positions))
        rows = rows[lowest]
        values = map(np.copy, np.array([x[rows] for x in numbers.values()]).T)
        labels = (np.array([*names, ""], object)[codes[rows]] for codes, names in coded.values())
        return cls(positions, [*zip(lots[lowest].tolist(), values, *labels, strict=True)])

    def merged(self, later: "RowSample") -> "RowSample":
        positions = self.positions or later.positions
        rows = sorted([*self.rows, *later.rows], key=itemgetter(0))
        return RowSample(positions, rows[: _size(positions)])

    def columns(self) -> dict[int, Any]:
        """By position: floats with NaN for gaps, or labels with "" for gaps."""
        if not self.rows:
            return {}
        _, values, *labels = zip(*self.rows, strict=True)
        columns = (*np.array(values).T, *(np.array(each, object) for each in labels))
        return dict(zip(self.positions, columns, strict=True))


def _size(positions: Sequence[int]) -> int:
    return min(_ROWS, _CELLS // max(len(positions), 1))
