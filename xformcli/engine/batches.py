"""Regrouping blocks into batches of a fixed number of rows.

Summaries are then the same to the last bit from CSV, Parquet or a DataFrame.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.table import Coded

_CELLS, _MOST_ROWS, _LEAST_ROWS = 1 << 21, 1 << 18, 1 << 9


def batch_rows_for(columns: int) -> int:
    rows = 1 << (_CELLS // max(columns, 1)).bit_length() - 1
    return max(min(rows, _MOST_ROWS), _LEAST_ROWS)


@dataclass
class Batch:
    """The values of some rows. A column stays in pieces until a worker needs it whole."""

    count: int
    numbers: dict[int, list[Floats]] = field(default_factory=dict)
    coded: dict[int, list[Coded]] = field(default_factory=dict)
    """Labels, with a code of -1 for a gap."""

    @classmethod
    def of(
        cls, count: int, numbers: dict[int, Floats], coded: dict[int, Coded], keep: Mask | None
    ) -> "Batch":
        rows: Any = slice(None) if keep is None else keep
        return cls(
            count if keep is None else int(np.count_nonzero(keep)),
            {key: [values[rows]] for key, values in numbers.items()},
            {key: [Coded(each.codes[rows], each.labels)] for key, each in coded.items()},
        )

    @property
    def size(self) -> int:
        return 8 * self.count * (len(self.numbers) + len(self.coded))

    def column(self, key: int) -> Floats:
        pieces = self.numbers[key]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def codes(self, key: int) -> Coded:
        known: dict[Any, int] = {}
        pieces = []
        for codes, labels in self.coded[key]:
            renumbered = [known.setdefault(label, len(known)) for label in labels]
            pieces.append(np.array([*renumbered, -1])[codes])
        return Coded(np.concatenate(pieces), list(known))

    def extend(self, block: "Batch", start: int, stop: int) -> None:
        self.count += stop - start
        for key, (values,) in block.numbers.items():
            self.numbers.setdefault(key, []).append(values[start:stop])
        for key, ((codes, labels),) in block.coded.items():
            self.coded.setdefault(key, []).append(Coded(codes[start:stop], labels))


def batches(blocks: Iterable[Batch], size: int) -> Iterator[Batch]:
    batch = Batch(0)
    for block in blocks:
        start = 0
        while start < block.count:
            stop = min(block.count, start + size - batch.count)
            batch.extend(block, start, stop)
            start = stop
            if batch.count == size:
                yield batch
                batch = Batch(0)
    yield batch
