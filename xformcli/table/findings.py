"""What a pass finds in the rows, besides its result: counts, and where each thing first shows."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.core.errors import DataError, printable, quote
from xformcli.table.parts import Block
from xformcli.table.text import cell_text

WHOLE_ROWS = -1
"""In place of a column's position, for what is counted by the row."""


class Seen(Enum):
    MISSING = auto()
    FILLED = auto()
    DROPPED = auto()
    TEXT = auto()
    """A cell that is no number, in a column that is read as numbers."""
    INVALID = auto()
    BEYOND = auto()
    """Valid, but outside the fitted range."""
    POOLED = auto()
    """In a small or unseen group, and so given the whole table's fit."""
    HELD_OUT = auto()
    """A row that --fit-where leaves out of the fit."""
    TOTAL = auto()


Topic = tuple[int, Hashable]
"""A column's position, and a `Seen` or something that another room looks for."""


@dataclass
class BlockFindings:
    counts: Counter[Topic] = field(default_factory=Counter)
    first_rows: dict[Topic, int] = field(default_factory=dict)
    invalid: dict[int, tuple[float, float]] = field(default_factory=dict)
    """By column: the first invalid value, and the least finite one."""

    def count(self, position: int, what: Hashable, rows: Mask) -> int:
        if found := int(np.count_nonzero(rows)):
            self.counts[position, what] = found
        return found

    def find(self, position: int, what: Hashable, rows: Mask) -> None:
        """Count some rows, and note the first for a message."""
        if self.count(position, what, rows):
            self.first_rows[position, what] = int(rows.argmax())

    def find_invalid(self, position: int, rows: Mask, x: Floats) -> None:
        if len(values := x[rows]):
            self.find(position, Seen.INVALID, rows)
            self.invalid[position] = values[0], values[np.isfinite(values)].min(initial=np.inf)


class Place(NamedTuple):
    file: str
    row: int
    line: int | None

    @classmethod
    def of(cls, block: Block, row: int, rows_before: int) -> "Place":
        """`rows_before` counts the part's rows in earlier blocks."""
        number = block.part.first_row + rows_before + row + 1
        return cls(block.part.name, number, block.chunk.line_of(row, block.rows))

    @property
    def within_file(self) -> str:
        return f"row {self.row} (line {self.line})" if self.line else f"row {self.row}"

    def __str__(self) -> str:
        return f"{printable(self.file)}, {self.within_file}"


class Sighting(NamedTuple):
    place: Place
    cell: str
    rows_after: int | None
    """How many rows follow it, if it is in the last block of a CSV file."""

    def error(self, column: str, problem: str, hint: str) -> DataError:
        return DataError(
            f"{self.place}, column {quote(column)}: {quote(self.cell)} {problem}", hint
        )


@dataclass
class Findings:
    """Those of many blocks, merged in the order of the rows."""

    rows: int = 0
    blank_rows: int = 0
    remarks: dict[str, None] = field(default_factory=dict)
    counts: Counter[Topic] = field(default_factory=Counter)
    firsts: dict[int, dict[Hashable, Sighting]] = field(default_factory=dict)
    invalid: dict[int, tuple[float, float]] = field(default_factory=dict)
    skipped: dict[str, None] = field(default_factory=dict)

    def add_block(self, block: Block, found: BlockFindings, rows_before: int) -> list[int]:
        """Returns the columns in which something showed for the first time."""
        firsts: dict[int, dict[Hashable, Sighting]] = {}
        for (position, what), row in found.first_rows.items():
            if what not in self.firsts.get(position, ()):
                is_near_end = block.chunk.is_last and rows_before + row > 2
                firsts.setdefault(position, {})[what] = Sighting(
                    Place.of(block, row, rows_before),
                    cell_text(block.cells(position), row),
                    block.rows - row - 1 if is_near_end else None,
                )
        self.skipped |= dict.fromkeys(block.skipped)
        remarks = dict.fromkeys([*block.part.remarks, *block.remarks])
        self.merge(
            Findings(block.rows, block.blank_rows, remarks, found.counts, firsts, found.invalid)
        )
        return sorted(firsts)

    def merge(self, later: "Findings") -> None:
        self.rows += later.rows
        self.blank_rows += later.blank_rows
        self.remarks |= later.remarks
        self.skipped |= later.skipped
        self.counts.update(later.counts)
        for position, seen in later.firsts.items():
            ours = self.firsts.setdefault(position, {})
            ours.update((what, each) for what, each in seen.items() if what not in ours)
        for position, (value, least) in later.invalid.items():
            first, least_before = self.invalid.get(position, (value, math.inf))
            self.invalid[position] = float(first), float(min(least, least_before))

    def first(self, position: int, what: Hashable) -> Sighting | None:
        return self.firsts.get(position, {}).get(what)

    @property
    def rows_chosen(self) -> int:
        return self.rows - self.counts[WHOLE_ROWS, Seen.HELD_OUT]

    @property
    def rows_kept(self) -> int:
        return self.rows_chosen - self.counts[WHOLE_ROWS, Seen.DROPPED]
