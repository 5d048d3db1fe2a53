"""What a format gives the passes: parts, which yield chunks, which decode to blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

import pyarrow as pa

from xformcli.core.errors import DataError, printable, quote
from xformcli.files.sources import Source

Wanted = Collection[int] | None
"""The positions of the columns that a pass reads, or None for all. Text gives others too."""

COLUMNS_AT_ONCE = 32
_SHORT_ROWS, _CELLS_AT_ONCE = 4096, 1 << 19


@dataclass(frozen=True)
class Block:
    """Some rows of a part, decoded."""

    chunk: "Chunk"
    rows: int
    cells: Callable[[int], Any]
    """The wanted column at a position: an Arrow array, or a float64 NumPy array."""
    blank_rows: int = 0
    remarks: Sequence[str] = ()
    skipped: Sequence[str] = ()
    """Outlines of the lines around it that the user said to skip."""
    end_to_end: Callable[[Sequence[int]], pa.Array] | None = None
    """Columns of text, in ascending order, as one array; where that is quicker than one by one."""

    @property
    def part(self) -> "Part":
        return self.chunk.part

    @property
    def is_short(self) -> bool:
        """Whether a call for each column would cost more than the work, as in wide tables."""
        return self.rows <= _SHORT_ROWS

    @property
    def columns_at_once(self) -> int:
        """Enough to make a call worth its cost, and few enough for a CPU's cache."""
        return max(min(_CELLS_AT_ONCE // max(self.rows, 1), 4 * COLUMNS_AT_ONCE), 1)


class Chunk(ABC):
    """Some rows as they were read, so that a worker can do the decoding."""

    part: "Part"
    size: int
    """Bytes in memory."""
    progress: int
    """Bytes of the source that it accounts for."""
    is_first = is_last = False
    """Within a text file."""
    memo: Any = None
    """What `make_memo` gave for the same rows in an earlier pass."""

    @abstractmethod
    def decode(self) -> Block:
        """With the columns at the part's own positions."""

    def read(self) -> Block:
        """With the columns at the table's positions."""
        return self.part.placement.line_up(self.decode())

    def make_memo(self) -> Any:
        """Anything small that would make these rows quicker to decode again."""
        return None

    def line_of(self, row: int, rows: int) -> int | None:
        """The file's line for one of this chunk's `rows`, if the file has lines."""
        return None

    def lines_from(self, line: int) -> int:
        """In a file's last chunk: what --skip-footer needs to leave out this line."""
        raise NotImplementedError


def is_blank(cells: pa.Array) -> bool:
    return not cells.is_null(nan_is_null=True).false_count


@dataclass(frozen=True)
class Placement:
    """Where a part stands in its table, and how its columns line up with the table's."""

    number: int = 0
    relative: PurePath = PurePath("part")
    """Its path below the folder that all the inputs share."""
    order: Sequence[int] | None = None
    """The part's own position for each of the table's columns, where the two differ."""
    casts: Mapping[int, pa.DataType] = field(default_factory=dict)
    constants: Mapping[int, pa.Array] = field(default_factory=dict)
    """The one value of each column that a Hive folder supplies."""

    def own(self, position: int) -> int:
        return self.order[position] if self.order else position

    def line_up(self, block: Block) -> Block:
        @cache
        def cells(position: int) -> Any:
            if position in self.constants:
                return pa.repeat(self.constants[position][0], block.rows)
            found, kind = block.cells(self.own(position)), self.casts.get(position)
            try:
                if kind is None:
                    return found
                keeps_nan = pa.types.is_floating(found.type) and pa.types.is_floating(kind)
                is_null = not keeps_nan and is_blank(found)
                return pa.nulls(len(found), kind) if is_null else found.cast(kind)
            except pa.ArrowException as error:
                name = quote(block.part.names[self.own(position)])
                raise DataError(
                    f"{printable(block.part.name)}: column {name} is {kind} in other parts, "
                    f"which cannot hold its values: {printable(str(error))}"
                ) from error

        is_moved = self.order or self.casts or self.constants
        return replace(block, cells=cells, end_to_end=None) if is_moved else block


class Convention(NamedTuple):
    """What the top of a text file shows of how it writes numbers."""

    delimiter: str
    mark: str | None
    """The decimal mark that most of its first cells prove."""
    is_one_column: bool = False

    @property
    def key(self) -> str:
        """What its marks are stored under. A lone column shows no delimiter."""
        return "" if self.is_one_column else self.delimiter


class Part(ABC):
    """One file, a range of its row groups, or a table in memory."""

    name: str
    names: Sequence[str]
    schema: pa.Schema
    convention: Convention | None = None
    """Set where the file has no types, and every cell is text."""
    index_names: Sequence[str] = ()
    """The columns that hold a pandas index."""
    implied_name: str | None = None
    """That of a column which only its metadata holds, and which other parts may lack."""
    size: int | None = None
    source: Source | None = None
    remarks: Sequence[str] = ()
    first_row = header_line = 0
    placement = Placement()

    @abstractmethod
    def own_chunks(self, wanted: Wanted, peek: bool) -> Generator[Chunk]:
        """At least one chunk. A `peek` may get small ones, and must leave a pipe replayable."""

    def as_stored(self) -> "Part":
        """Without any implied column."""
        return self

    def chunks(self, wanted: Wanted, peek: bool = False) -> Generator[Chunk]:
        """As `own_chunks`, with `wanted` in the table's positions."""
        placement = self.placement
        if wanted is not None:
            wanted = [placement.own(at) for at in wanted if at not in placement.constants]
        return self.own_chunks(wanted, peek)


@dataclass
class ArrowChunk(Chunk):
    part: Part
    batch: pa.RecordBatch
    positions: Sequence[int]
    progress: int
    size: int

    def decode(self) -> Block:
        columns = dict(zip(self.positions, self.batch.columns, strict=True))
        return Block(self, len(self.batch), columns.__getitem__)
