"""Writing CSV: untouched cells keep their bytes, and new numbers get the shortest exact text."""

import bz2
import gzip
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from typing import IO, Any

import numpy as np
import pyarrow as pa

from xformcli.core.errors import DataError
from xformcli.formats.csv.cutting import ALIGNED, Syntax
from xformcli.formats.csv.grid import Grid, are_blank
from xformcli.formats.csv.layout import Dialect
from xformcli.formats.csv.reader import CsvChunk, CsvPart
from xformcli.formats.csv.records import quoted
from xformcli.formats.csv.slots import Slot, overlay, spread
from xformcli.formats.destination import compression_of
from xformcli.formats.protocol import Output, Writer
from xformcli.numbers.marks import output_mark
from xformcli.numbers.printing import format_fills, format_percentages, format_rows
from xformcli.table import Edits, Part, Patch, Role, Wanted, buffers, text
from xformcli.table import compute as pc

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
        # Columns that spaces align could not show a gap.
        own = b"," if self._dialect.syntax == ALIGNED else self._dialect.syntax.delimiter
        self._delimiter = asked.encode() or own
        numeric = (each for each in self._fields if each.role is not Role.COPY and not each.is_text)
        marks = [mark for each in numeric if (mark := self._reader.mark(first, each.source))]
        self._mark = output_mark(first.convention, text.decode(self._delimiter), marks)

    def write(self, stream: IO[bytes], parts: Sequence[Part], encoded: Iterator[Any]) -> None:
        first = next(encoded)  # a fault in it must leave nothing on standard output
        for data in chain([self._packed(self._header(parts[0]), parts[0]), first], encoded):
            stream.write(data)

    def encode(self, edits: Edits) -> Any:
        return self._packed(self._lines(edits) if edits.block.rows else b"", edits.block.part)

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

    def _header(self, part: Part) -> bytes:
        names = [text.encode(field.name) for field in self._fields]
        had_quotes = part.layout.quoted_names if isinstance(part, CsvPart) else ()
        line = self._delimiter.join(
            quoted(name, self._delimiter, name in had_quotes) for name in names
        )
        line = (line if line.strip(self._delimiter) else b'""' + line) + self._dialect.newline
        mark = "\ufeff".encode() if self._dialect.has_bom else b""
        return mark + line if self._dialect.has_header else mark

    def _lines(self, edits: Edits) -> Any:
        chunk, grid, newline = edits.block.chunk, None, self._dialect.newline
        if isinstance(chunk, CsvChunk) and chunk.part.layout.dialect.syntax[0] == self._delimiter:
            grid = None if chunk.part.placement.order else chunk.grid
        slots = list(self._slots(edits, len(chunk.part.names) if grid else 0))
        offsets, data = buffers.offsets_and_data(self._filled(slots, edits, grid))
        data = data if data.flags.writeable else data.copy()
        ends = offsets[1:].reshape(-1, len(slots))
        for at, slot in enumerate(slots[:-2]):
            if slot.role is Role.COPY and slot.start + len(slot.fields) == len(chunk.part.names):
                data[ends[:, at] - 1] = ord(self._delimiter)  # it ended its line, but more follows
        data[ends[:, -2] - 1] = newline[0]
        lines = buffers.from_offsets(offsets[:: len(slots)].copy(), data)
        lines = lines if edits.keep is None else lines.filter(buffers.from_mask(edits.keep))
        numbers = (edits.values[x.fields[0]] for x in slots if x.role is Role.NUMBERS)
        if all(np.isnan(each).any() for each in numbers):
            return self._without_bare_rows(lines)
        return buffers.offsets_and_data(lines)[1].data

    def _without_bare_rows(self, lines: pa.Array) -> Any:
        """Only separators and spaces might be read as no row, so the first cell gets quotes."""
        edges, data = buffers.offsets_and_data(lines)
        starts, stops = edges[:-1], edges[1:] - len(self._dialect.newline)
        is_empty = starts == stops  # a lone column may have millions, so no loop sees them
        places = starts[is_empty].repeat(2).tolist()
        starts, stops = starts[~is_empty], stops[~is_empty]
        for row in np.flatnonzero(are_blank(data, starts, stops, Syntax(self._delimiter))):
            first_cell = data[starts[row] : stops[row]].tobytes().partition(self._delimiter)[0]
            places += starts[row], starts[row] + len(first_cell)
        return (np.insert(data, places, ord('"')) if places else data).data

    def _slots(self, edits: Edits, copyable: int) -> Iterator[Slot]:
        """The last is for the LF of a CRLF, and takes the place of any blank lines."""
        position, follows_copy = 0, True
        for role, run in self._runs(edits, copyable):
            start = self._fields[run[0]].source if role is Role.COPY else position
            if follows_copy and start > position:
                yield Slot(None, position)
            yield Slot(role, start, run)
            follows_copy = role is Role.COPY
            position = start + len(run) if follows_copy else position
        yield Slot(Role.PATCH if self._dialect.newline[1:] else None, position)

    def _filled(self, slots: Sequence[Slot], edits: Edits, grid: Grid | None) -> pa.Array:
        rows, numbers = edits.block.rows, buffers.from_cells([])
        if runs := [slot.fields for slot in slots if slot.role is Role.NUMBERS]:
            columns: list[Any] = [edits.values[at] for run in runs for at in run]
            numbers = format_rows(columns, self._delimiter, self._mark.encode(), [*map(len, runs)])
        lines = spread(numbers, slots, Role.NUMBERS, rows)
        if others := [self._joined(each, edits, grid) for each in slots if each.role is Role.PATCH]:
            pieces = others[0]
            if others[1:]:
                pieces = buffers.transposed(pa.concat_arrays(others), len(others))
            lines = overlay(lines, spread(pieces, slots, Role.PATCH, rows), slots, Role.PATCH)
        if grid:
            lines = overlay(lines, grid.stretches([slot.start for slot in slots]), slots, Role.COPY)
        return lines

    def _joined(self, slot: Slot, edits: Edits, grid: Grid | None) -> pa.Array:
        if not slot.fields:
            return pa.repeat(buffers.scalar(self._dialect.newline[1:]), edits.block.rows)
        cells = [self._cells(at, edits, grid) for at in slot.fields]
        joints = buffers.scalar(b""), buffers.scalar(self._delimiter)
        return pc.binary_join_element_wise(*cells, *joints, null_handling="replace")

    def _runs(self, edits: Edits, copyable: int) -> Iterator[tuple[Role, list[int]]]:
        """Neighbouring fields that make one piece: copied bytes, new numbers, or any others."""
        keys, last_copied = list[tuple[Role, int]](), -1
        for at, field in enumerate(self._fields):
            values = edits.values.get(at)
            is_unchanged = values is None or (isinstance(values, Patch) and not values.where.any())
            if is_unchanged and last_copied < field.source < copyable:
                keys.append((Role.COPY, field.source - at))
                last_copied = field.source
            elif field.role is Role.NUMBERS and self._mark.encode() != self._delimiter:
                keys.append((Role.NUMBERS, 0))
            else:
                keys.append((Role.PATCH, 0))
        for (role, _), run in groupby(range(len(keys)), keys.__getitem__):
            yield role, list(run)

    def _cells(self, position: int, edits: Edits, grid: Grid | None) -> pa.Array:
        field, values, part = self._fields[position], edits.values.get(position), edits.block.part
        if isinstance(values, np.ndarray):
            if field.role is Role.FLAG:
                return text.as_text(buffers.from_numbers(values.view(np.uint8)))
            return self._quoted(format_fills(values, self._mark, keeps_zero=True))  # type: ignore[arg-type]
        if grid and field.source < len(part.names):
            cells = grid.cells([field.source], as_written=True)
        else:
            cells = self._quoted(text.as_text(edits.block.cells(field.source)))
        if not isinstance(values, Patch) or not values.where.any():
            return cells
        fills = values.values
        if not field.is_text:
            spell = format_percentages if field.is_percent and part.convention else format_fills
            fills = spell(fills[values.where], self._reader.mark(part, field.source) or self._mark)
        return pc.replace_with_mask(cells, buffers.from_mask(values.where), self._quoted(fills))

    def _quoted(self, cells: pa.Array) -> pa.Array:
        """With quotes where they are needed, and around empty text to tell it from a gap."""
        offsets, data = buffers.offsets_and_data(cells)
        special = (data == ord('"')) | (data == ord(self._delimiter)) | (data == 10) | (data == 13)
        needs_quotes = (np.diff(offsets) == 0) & ~buffers.nulls(cells)
        needs_quotes[np.searchsorted(offsets, np.flatnonzero(special), "right") - 1] = True
        if not needs_quotes.any():
            return cells
        if buffers.holds_byte(cells, b'"'):
            cells = pc.replace_substring(cells, b'"', b'""')
        marks = buffers.from_cells([b"", b'"']).take(
            buffers.from_numbers(needs_quotes.view(np.int8))
        )
        return pc.binary_join_element_wise(marks, cells, marks, buffers.scalar(b""))
