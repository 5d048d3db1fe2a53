"""What a format provides."""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple, Protocol

from xformcli.core.options import ReadOptions
from xformcli.files.sources import Source
from xformcli.formats.destination import Destination
from xformcli.numbers import NumberReader
from xformcli.params import CellType
from xformcli.table import Edits, Field, Part, Table, Wanted


class OpenParts(Protocol):
    def __call__(self, source: Source, options: ReadOptions, first: Part | None) -> Sequence[Part]:
        """A source's parts. `first` is the table's first part, which this one may resemble."""


class Output(NamedTuple):
    """All that `make_writer` is told."""

    table: Table
    fields: Sequence[Field]
    destination: Destination
    keeps_rows: bool
    """Whether it is certain that no row will be dropped."""
    types: Mapping[int, CellType]
    """By position, where a table with no types goes to a format with them."""
    reader: NumberReader
    """It knows how each file writes the numbers of the fitted columns."""


class Encoder(Protocol):
    """It is pickled for a cluster's workers."""

    wanted: Wanted
    """The columns whose cells it needs."""

    def encode(self, edits: Edits) -> Any:
        """The heavy work on a block, in a worker."""


class Writer(Encoder, Protocol):
    notices: Sequence[str]

    def write(self, stream: IO[bytes], parts: Sequence[Part], encoded: Iterator[Any]) -> None:
        """One whole file, from the encoded blocks of these parts in order."""
