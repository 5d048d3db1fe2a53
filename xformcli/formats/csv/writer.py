"""Writing CSV: cells keep their text, and new numbers get the shortest that reads back."""

import bz2
import gzip
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.core.errors import DataError
from xformcli.formats.csv.layout import Dialect
from xformcli.formats.csv.quoting import quoted
from xformcli.formats.csv.reader import CsvPart
from xformcli.formats.destination import compression_of
from xformcli.formats.protocol import Output, Writer
from xformcli.numbers.marks import output_mark
from xformcli.numbers.printing import format_rows
from xformcli.table import Edits, Field, Part, Patch, Role, Wanted, buffers, text

# Workers compress a block each: all three formats read a run of streams as one.
_COMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda data: gzip.compress(data, compresslevel=4, mtime=0),
    ".bz2": bz2.compress,
    ".zst": lambda data: pa.compress(data, "zstd"),
}


def make_writer(output: Output) -> Writer:
    return CsvWriter(output)


class CsvWriter:
    wanted: Wanted = None
    notices: Sequence[str] = ()

    def __init__(self, output: Output) -> None:
        first, destination = output.table.parts[0], output.destination
        self._fields, self._reader, self._destination = output.fields, output.reader, destination
        self._dialect = first.layout.dialect if isinstance(first, CsvPart) else Dialect()
        to_commas = "," if destination.options.to == "csv" else ""
        implied = "\t" if destination.named_format == "tsv" else to_commas
        asked = destination.options.out_delimiter or implied
        self._delimiter = asked.encode() or self._dialect.syntax.delimiter
        numeric = (each for each in self._fields if each.role is not Role.COPY and not each.is_text)
        marks = [mark for each in numeric if (mark := self._reader.mark(first, each.source))]
        self._mark = output_mark(first.convention, text.decode(self._delimiter), marks).encode()
        self._numbers_need_quotes = self._mark == self._delimiter

    def write(self, stream: IO[bytes], parts: Sequence[Part], encoded: Iterator[Any]) -> None:
        first = next(encoded)  # a fault in it must leave nothing on standard output
        for data in chain([self._packed(self._header(), parts[0]), first], encoded):
            stream.write(data)

    def encode(self, edits: Edits) -> Any:
        return self._packed(self._rows(edits) if edits.block.rows else b"", edits.block.part)

    def _packed(self, data: Any, part: Part) -> Any:
        if self._dialect.encoding != "utf-8":
            try:
                data = str(data, "utf-8").encode(self._dialect.encoding)
            except UnicodeError as error:
                raise DataError(f"the output cannot be written in its encoding: {error}") from error
        destination = self._destination
        name = part.placement.relative.name if destination.is_folder else destination.path
        compression = compression_of(name)
        return _COMPRESSORS[compression](data) if compression else data

    def _header(self) -> bytes:
        names = buffers.from_cells([text.encode(field.name) for field in self._fields])
        line = self._delimiter.join(next(quoted([names], self._delimiter)).to_pylist())
        if not line.strip(self._delimiter):
            line = b'""' + line
        mark = "\ufeff".encode() * self._dialect.has_bom
        return mark + (line + self._dialect.newline) * self._dialect.has_header

    def _rows(self, edits: Edits) -> Any:
        newline, pieces, spare = self._dialect.newline, [], False
        for is_run, grouped in groupby(enumerate(self._fields), key=self._joins_a_run):
            group = list(grouped)
            if is_run:
                spare = group[-1][0] == len(self._fields) - 1
                columns: list[Any] = [edits.values[at] for at, _ in group]
                pieces.append(format_rows(columns, self._delimiter, self._mark, spare))
            else:
                columns = [self._cells(at, field, edits) for at, field in group]
                pieces += quoted(columns, self._delimiter)
        # Each line ends in spare bytes, which become its line end.
        pieces += [buffers.scalar(b"")] * (len(newline) - spare)
        lines = pieces[0]
        if len(pieces) > 1:
            delimiter = buffers.scalar(self._delimiter)
            lines = pc.binary_join_element_wise(*pieces, delimiter, null_handling="replace")
        # A row of bare separators would be read as no row at all.
        blank = self._delimiter * (len(self._fields) - 1) + newline
        is_blank = np.diff(buffers.offsets_and_data(lines)[0]) == len(blank)
        if is_blank.any():
            lines = pc.if_else(buffers.from_mask(is_blank), buffers.scalar(b'""' + blank), lines)
        if edits.keep is not None:
            lines = lines.filter(buffers.from_mask(edits.keep))
        offsets, data = buffers.offsets_and_data(lines)
        data = data if data.flags.writeable else data.copy()
        for before_end, byte in enumerate(newline[::-1], start=1):
            data[offsets[1:] - before_end] = byte
        return data.data

    def _joins_a_run(self, entry: tuple[int, Field]) -> bool:
        return entry[1].role is Role.NUMBERS and not self._numbers_need_quotes

    def _cells(self, position: int, field: Field, edits: Edits) -> pa.Array:
        values = edits.values.get(position)
        if isinstance(values, np.ndarray):
            if field.role is Role.FLAG:
                return text.as_text(buffers.from_numbers(values.view(np.uint8)))
            return format_rows([values], b",", self._mark)  # type: ignore[list-item]
        cells = text.as_text(edits.block.cells(field.source))
        if not isinstance(values, Patch) or not values.where.any():
            return cells
        fills = values.values
        if not field.is_text:
            # Among a column's own whole numbers, a fill of 3 is not written as 3.0.
            mark = (self._reader.mark(edits.block.part, field.source) or "").encode() or self._mark
            spelled = format_rows([fills[values.where]], b",", mark)
            fills = pc.replace_substring_regex(spelled, rb"[.,]0$", b"")
        return pc.replace_with_mask(cells, buffers.from_mask(values.where), fills)
