"""Reading CSV: blocks are cut at row ends, and Arrow parses each into cells of bytes."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from xformcli.core.arrays import Mask
from xformcli.core.errors import counted, printable, quote
from xformcli.core.options import ReadOptions
from xformcli.files.sources import Source
from xformcli.formats.csv import cutting, footer, records
from xformcli.formats.csv.layout import Layout, Text, find_layout, malformed, row_too_long
from xformcli.table import Block, Chunk, Part, Wanted, buffers, text

BLOCK_BYTES = 4 << 20
# Short cells grow manyfold once parsed, so blocks are bounded in cells too. Each column costs a
# few calls a block, so wide tables need some rows in each to stay linear.
_CELLS, _LEAST_ROWS, _MOST_CELLS = 400_000, 250, 1_000_000
_PEEK_BYTES, _TAIL_BYTES = 1 << 16, 1 << 14


def open_parts(source: Source, options: ReadOptions, first: Part | None) -> list[Part]:
    content = Text(source, options.encoding)
    head = content.head(options.skip or 0)
    if isinstance(first, CsvPart) and _starts_alike(head, content, first.layout):
        return [CsvPart(content, first.layout, options)]
    return [CsvPart(content, find_layout(content, head, options), options)]


def _starts_alike(head: bytes, content: Text, layout: Layout) -> bool:
    is_plain = layout.dialect.syntax.delimiter == b"," and layout.width == len(layout.names)
    same_header = layout.preamble.endswith(b"\n") and head.startswith(layout.preamble)
    first_row = head[len(layout.preamble) :].partition(b"\n")[0]
    is_plain = is_plain and not first_row.rstrip().endswith(b",")
    return is_plain and same_header and content.encoding == layout.dialect.encoding


class CsvPart(Part):
    def __init__(self, content: Text, layout: Layout, options: ReadOptions) -> None:
        self._content, self.layout, self.options = content, layout, options
        self.source, self.name, self.size = content.source, content.source.name, content.source.size
        self.names, self.convention, self.remarks = layout.names, layout.convention, layout.remarks
        self.schema = pa.schema([(printable(name), pa.binary()) for name in self.names])

    def own_chunks(self, wanted: Wanted, peek: bool) -> Generator[Chunk]:
        width, preamble = self.layout.width, self.layout.preamble
        cell_bytes, wide_cells = self.layout.cell_bytes, min(width * _LEAST_ROWS, _MOST_CELLS)
        block_bytes = int(
            max(min(BLOCK_BYTES, _CELLS * cell_bytes), wide_cells * min(cell_bytes, 20))
        )
        if peek:
            block_bytes = max(_PEEK_BYTES, width * 200)
        # The last block must hold the whole footer.
        tail_bytes = _TAIL_BYTES + (self.options.skip_footer or 0) * max(1024, 32 * width)
        read = reported = 0

        def pieces() -> Iterator[bytes]:
            nonlocal read
            unskipped = len(preamble)
            for piece, position in self._content.pieces(block_bytes // 8 + 1, peek):
                read = position
                yield piece[unskipped:]
                unskipped = max(unskipped - len(piece), 0)

        line = cutting.count_lines(preamble)
        blocks = cutting.cut_rows(pieces(), self.layout.dialect.syntax, block_bytes, tail_bytes)
        try:
            for data, is_last in blocks:
                lines = cutting.count_lines(data)
                yield CsvChunk(self, wanted, data, line, lines, read - reported, len(data), is_last)
                line, reported = line + lines, read
        except cutting.RowTooLong:
            raise row_too_long(self.name, line + 1) from None


@dataclass
class CsvChunk(Chunk):
    part: CsvPart
    wanted: Wanted
    data: bytes
    lines_before: int
    lines: int
    progress: int
    size: int
    is_last: bool

    def decode(self) -> Block:
        layout = self.part.layout
        data, remarks = self._without_footer if self.is_last else (self.data, [])
        lines = self.lines
        if self.is_last:
            lines = cutting.count_lines(data) + (data[-1:] not in b"\r\n")
        try:
            columns, rows, blank = _parse(data, layout, self.wanted, lines)
        except records.Malformed as fault:
            raise malformed(self.part.name, self.lines_before, fault) from None
        return Block(self, rows, columns.__getitem__, blank, remarks)

    @cached_property
    def _without_footer(self) -> tuple[bytes, list[str]]:
        layout, skip = self.part.layout, self.part.options.skip_footer
        if skip:
            remark = f"{counted(skip, 'line')} skipped at the end"
            return footer.without_last_lines(self.data, skip), [remark]
        start = footer.note_start(self.data, layout.dialect.syntax, layout.width)
        if skip == 0 or start is None:
            return self.data, []
        note = quote(text.decode(self.data[start:].strip()), limit=30)
        lines = counted(len(self.data[start:].strip().splitlines()), "line")
        return self.data[:start], [f"a note skipped below the table ({lines}: {note})"]

    def line_of(self, row: int, rows: int) -> int | None:
        if rows == self.lines and self.data.endswith((b"\n", b"\r")):
            return self.lines_before + row + 1
        lines, unread = self._row_lines
        lines.extend(record.line for record in islice(unread, max(row + 1 - len(lines), 0)))
        return self.lines_before + lines[row] + 1

    def lines_from(self, line: int) -> int:
        return self.lines_before + len(self.data.rstrip(b"\r\n").splitlines()) - line + 1

    @cached_property
    def _row_lines(self) -> tuple[list[int], Iterator[records.Record]]:
        layout = self.part.layout
        return [], records.data_records(self.data, layout.dialect.syntax, layout.width)

    def last_line(self) -> list[bytes]:
        syntax = self.part.layout.dialect.syntax
        data = self._without_footer[0].rstrip(b"\r\n " + syntax.delimiter)
        line = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :]
        return next((record.cells for record in records.readable_records(line, syntax)), [])


def _parse(
    data: bytes, layout: Layout, wanted: Wanted, lines: int
) -> tuple[dict[int, pa.Array], int, int]:
    syntax, width, named = layout.dialect.syntax, layout.width, len(layout.names)
    positions = tuple(range(named) if wanted is None else sorted(wanted) or [0])
    extras = tuple(range(named, width))
    has_quotes = b'"' in data
    columns = None
    if not has_quotes or (not syntax.padded and cutting.has_regular_quotes(data, syntax)):
        columns = _arrow_parse(data, syntax, width, positions + extras)
        if columns and width > 1 and _has_row_of_spaces(columns, data, syntax):
            columns = None
    if columns is None or any(len(buffers.offsets_and_data(columns[extra])[1]) for extra in extras):
        tidied = records.tidy(data, syntax, width, named)
        columns = _arrow_parse(tidied, syntax, width, positions)
        assert columns is not None
    elif width > 1:
        columns = _without_blank_rows(columns, data, syntax, width)
    count = len(columns[positions[0]])
    blank = 0
    if count < lines:
        blank = lines - count if not has_quotes else _count_blank(data, syntax)
    return columns, count, blank


def _count_blank(data: bytes, syntax: cutting.Syntax) -> int:
    """Rows that are blank, where lines may also be lost to quoted line ends."""
    outside_quotes = b"q".join(data.split(b'"')[::2])
    return sum(not line.strip(b" \t" + syntax.delimiter) for line in outside_quotes.splitlines())


def _may_have_blank_rows(columns: dict[int, pa.Array]) -> bool:
    blank: Any = True
    for cells in columns.values():
        offsets, data = buffers.offsets_and_data(cells)
        ends = data.take([offsets[:-1], offsets[1:] - 1], mode="clip") if len(data) else 0
        blank = blank & ((np.diff(offsets) == 0) | np.all(ends <= ord(" "), axis=0))
        if not blank.any():
            return False
    return True


def _has_row_of_spaces(columns: dict[int, pa.Array], data: bytes, syntax: cutting.Syntax) -> bool:
    if syntax.padded or not _may_have_blank_rows(columns):
        return False
    bare = b" \t" + syntax.delimiter
    return any(line.strip(syntax.delimiter) and not line.strip(bare) for line in data.splitlines())


def _all_null(columns: dict[int, pa.Array]) -> Mask:
    if not all(cells.null_count for cells in columns.values()):
        return np.zeros(1, bool)
    return reduce(np.logical_and, map(buffers.nulls, columns.values()))


def _without_blank_rows(
    columns: dict[int, pa.Array], data: bytes, syntax: cutting.Syntax, width: int
) -> dict[int, pa.Array]:
    blank = _all_null(columns)
    if blank.any() and len(columns) < width:
        if syntax.delimiter * (width - 1) not in (
            data.replace(b" ", b"") if syntax.padded else data
        ):
            return columns
        blank = _all_null(_arrow_parse(data, syntax, width, tuple(range(width))) or columns)
    if not blank.any():
        return columns
    keep = buffers.from_mask(~blank)
    return {position: cells.filter(keep) for position, cells in columns.items()}


def _arrow_parse(
    data: bytes,
    syntax: cutting.Syntax,
    width: int,
    positions: tuple[int, ...],
) -> dict[int, pa.Array] | None:
    """The cells, with null for a bare empty one; None at a bad row length."""
    if not data:
        return dict.fromkeys(positions, buffers.from_cells([]))
    if data.startswith(b"\xef\xbb\xbf") and width > 1:
        data = b"\n" + data  # Arrow would drop these bytes from the first cell
    names, parse, convert = _arrow_options(syntax.delimiter, width, positions)
    read = pa.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
    try:
        table = pa.csv.read_csv(pa.BufferReader(data), read, parse, convert)
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return None
    arrays = [
        each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns
    ]
    if syntax.padded and b'"' not in data:
        arrays = [_trimmed(cells) for cells in arrays]
    return dict(zip(positions, arrays, strict=True))


def _trimmed(cells: pa.Array) -> pa.Array:
    trimmed = pc.ascii_trim(cells.view(pa.string()), " ").view(pa.binary())
    return pc.if_else(pc.equal(trimmed, buffers.scalar(b"")), buffers.scalar(None), trimmed)


@lru_cache(maxsize=8)
def _arrow_options(
    delimiter: bytes, width: int, positions: tuple[int, ...]
) -> tuple[list[str], pa.csv.ParseOptions, pa.csv.ConvertOptions]:
    names = [str(position) for position in range(width)]
    parse = pa.csv.ParseOptions(
        delimiter=delimiter.decode(), newlines_in_values=True, ignore_empty_lines=width > 1
    )
    convert = pa.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.binary()),
        include_columns=[names[position] for position in positions],
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    return names, parse, convert
