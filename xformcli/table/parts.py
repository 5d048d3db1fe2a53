"""What the pipeline needs of any input: parts that yield chunks, which decode to columns."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from xformcli.files.sources import Source
from xformcli.formats.csv.layout import Dialect

Wanted = Collection[int] | None
"""The positions of the columns that a pass reads, or None for all."""


class Typed(NamedTuple):
    """Columns that a CSV chunk may give as floats, since a pass has no use for their text."""

    positions: frozenset[int]
    gaps: tuple[bytes, ...]


@dataclass
class Decoded:
    columns: dict[int, Any]
    """Arrow arrays (binary for CSV), or float64 NumPy arrays, by position."""
    rows: int
    blank_rows: int = 0
    remarks: list[str] = field(default_factory=list)


class Chunk(ABC):
    """Some rows, as little processed as can be, so that a worker does the rest."""

    size: int
    """Bytes in memory."""
    progress: int
    """Bytes of the source that it accounts for."""
    is_last = False

    @abstractmethod
    def decode(self, wanted: Wanted, typed: Typed | None = None) -> Decoded: ...

    def line_of(self, row: int, rows: int) -> int | None:
        """The file's line for one of this chunk's `rows`, if the file has lines."""
        return None

    def lines_from(self, line: int) -> int:
        """In a file's last chunk: what --skip-footer needs to leave out this line."""
        raise NotImplementedError

    def last_line(self) -> list[bytes]:
        """The cells of the last line that holds a row, if the file has lines."""
        return []


class Part(ABC):
    """One file, a range of its row groups, or a table in memory."""

    name: str
    names: Sequence[str]
    size: int | None = None
    source: Source | None = None
    schema: pa.Schema | None = None
    """None where cells are text."""
    dialect: Dialect | None = None
    remarks: Sequence[str] = ()
    first_row = 0

    @abstractmethod
    def chunks(self, wanted: Wanted, peek: bool = False) -> Generator[Chunk]:
        """At least one chunk. A `peek` may get small ones, and must stop early on a pipe."""


@dataclass
class BatchChunk(Chunk):
    batch: pa.RecordBatch
    positions: Sequence[int]
    progress: int
    size: int

    def decode(self, wanted: Wanted, typed: Typed | None = None) -> Decoded:
        return Decoded(dict(zip(self.positions, self.batch.columns, strict=True)), len(self.batch))
