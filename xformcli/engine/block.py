"""A block of decoded rows, as a worker sees it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xformcli.core.arrays import Floats, Ints, Mask
from xformcli.numbers.columns import MissingTokens, Numbers, looks_like_code, read_numbers
from xformcli.table import buffers, text
from xformcli.table.parts import Chunk, Decoded, Typed
from xformcli.table.table import Member

# What a pass can find or count in a column, besides the styles of its numbers.
UNREADABLE, INVALID, CODES = "unreadable", "invalid", "codes"
MISSING, FILLED, BEYOND, POOLED, DROPPED = "missing", "filled", "beyond", "pooled", "dropped"
WHOLE_ROWS = -1
"""In place of a column's position, for what is counted by the row."""

TOGETHER = 32
"""How many columns of a short block are worked on at once."""
_SHORT_ROWS = 4096

Topic = tuple[int, str]


@dataclass(frozen=True)
class Reading:
    """How cells become numbers."""

    missing: MissingTokens = field(default_factory=MissingTokens)
    marks: Mapping[int, str] = field(default_factory=dict)
    """The decimal marks that are settled."""
    doubt_points: bool = False
    plain: frozenset[int] = frozenset()
    """The CSV columns that begin with numbers as Arrow reads them."""

    def typed(self, spent: Collection[int]) -> Typed | None:
        """For a pass that needs only the numbers of the `spent` columns."""
        positions = self.plain.intersection(spent)
        return Typed(positions, self.missing.common_spellings) if positions else None


class Coded(NamedTuple):
    codes: Ints
    labels: list[Any]


def in_lots(positions: list[int], size: int) -> list[list[int]]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]


class Block:
    def __init__(self, member: Member, chunk: Chunk, decoded: Decoded, reading: Reading) -> None:
        self.member, self.chunk, self.decoded, self.reading = member, chunk, decoded, reading
        self.rows = decoded.rows
        self.is_short = self.rows <= _SHORT_ROWS
        """Then a call for each of many columns would be most of the cost."""
        self.parsed: dict[int, Numbers] = {}
        self.counts: dict[Topic, int] = {}
        self.firsts: dict[Topic, tuple[int, str]] = {}
        """The row at which each topic first shows, and any detail."""
        self.lowest_invalid: dict[int, float] = {}
        self.is_first = False
        self._not_codes: set[int] = set()

    def cells(self, position: int) -> Any:
        columns = self.decoded.columns
        try:
            return columns[position]
        except KeyError:
            # A block that was kept from an earlier pass may lack the text of some columns.
            columns.update(self.member.decode(self.chunk, None).columns)
            return columns[position]

    def read_together(self, positions: Collection[int], find_codes: bool = False) -> None:
        """Read clean columns of one type as one. Any others are left to be read on their own."""
        if not self.is_short or len(positions) < TOGETHER:
            return
        alike = defaultdict(list)
        for position in positions:
            cells = None if position in self.parsed else self.cells(position)
            if isinstance(cells, pa.Array) and not isinstance(cells, pa.DictionaryArray):
                alike[cells.type, self.reading.marks.get(position)].append(position)
        for (_, mark), every in alike.items():
            for some in in_lots(every, TOGETHER):
                joined = pa.concat_arrays([self.cells(position) for position in some])
                numbers = read_numbers(
                    joined, self.reading.missing, mark, self.reading.doubt_points
                )
                columns = numbers.values.reshape(len(some), self.rows)
                if numbers.is_clean:
                    self.parsed.update(zip(some, map(Numbers, columns), strict=True))
                # Long identifiers are told by all of one column's digits, which this cannot see.
                if find_codes and not (looks_like_code(joined) or (columns >= 1e15).any()):
                    self._not_codes.update(some)

    def why_codes(self, position: int) -> str | None:
        return None if position in self._not_codes else looks_like_code(self.cells(position))

    def numbers(self, position: int) -> Floats:
        """NaN for gaps and for text. The array must not be changed."""
        if position not in self.parsed:
            reading = self.reading
            self.parsed[position] = read_numbers(
                self.cells(position),
                reading.missing,
                reading.marks.get(position),
                reading.doubt_points,
            )
        numbers = self.parsed[position]
        for style, row in numbers.styles.items():
            self.firsts[position, style] = row, ""
        if numbers.unreadable is not None:
            self.find(position, UNREADABLE, numbers.unreadable)
        return numbers.values

    def text_gaps(self, position: int) -> Mask:
        cells = self.cells(position)
        if isinstance(cells, np.ndarray):
            return np.isnan(cells)
        return text.gaps(cells, self.reading.missing.tokens)

    def labels(self, position: int) -> Coded:
        cells = self.cells(position)
        return Coded(
            *text.labels(buffers.from_numbers(cells) if isinstance(cells, np.ndarray) else cells)
        )

    def groups(self, positions: list[int]) -> Coded:
        """A code for each row, and the key that each code stands for."""
        codes, keys = np.zeros(self.rows, np.intp), list[tuple[str, ...]]([()])
        for position in positions:
            own, labels = self.labels(position)
            labels = [text.group_label(label) for label in labels]
            if len(keys) == 1:
                codes, keys = own, [(*keys[0], label) for label in labels]
                continue
            pairs, codes = np.unique(codes * len(labels) + own, return_inverse=True)
            splits = (divmod(pair, len(labels)) for pair in pairs.tolist())
            keys = [(*keys[earlier], labels[later]) for earlier, later in splits]
        return Coded(codes, keys)

    def count(self, position: int, what: str, rows: Mask) -> int:
        if found := int(np.count_nonzero(rows)):
            self.counts[position, what] = found
        return found

    def find(self, position: int, what: str, rows: Mask, detail: str = "") -> None:
        """Count some rows, and note the first for a message."""
        if self.count(position, what, rows):
            self.firsts[position, what] = int(rows.argmax()), detail

    def find_invalid(self, position: int, rows: Mask, x: Floats) -> None:
        if rows.any():
            values = x[rows]
            self.find(position, INVALID, rows, repr(float(values[0])))
            self.lowest_invalid[position] = float(values[np.isfinite(values)].min(initial=np.inf))

    def cell_text(self, position: int, row: int) -> str:
        cells = self.cells(position)
        if isinstance(cells, np.ndarray):
            return repr(float(cells[row]))
        return text.decode(text.as_text(cells.slice(row, 1))[0].as_py() or b"")
