"""Reading CSV: chunks are cut at row ends, and a worker finds the cells of each."""

from bisect import bisect_right
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from xformcli.core.errors import counted, printable, quote
from xformcli.core.options import ReadOptions
from xformcli.files.sources import Source
from xformcli.formats.csv import cutting, footer, records
from xformcli.formats.csv.cutting import Syntax
from xformcli.formats.csv.grid import Grid, find_grid
from xformcli.formats.csv.layout import Layout, Text, find_layout, malformed, row_too_long
from xformcli.table import Block, Chunk, Part, Wanted, text

BLOCK_BYTES = 4 << 20
# Short cells grow manyfold once parsed, so blocks are bounded in cells too. Each column costs a
# few calls a block, so wide tables need some rows in each to stay linear.
_CELLS, _LEAST_ROWS, _MOST_CELLS = 400_000, 250, 1_000_000
_SHORT_COLUMNS_AT_ONCE = 64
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
        grid, (_, remarks) = self.grid, self._without_footer
        block = Block(self, len(grid.starts), lambda _: None, len(grid.blank_lines), remarks)
        at_once = _SHORT_COLUMNS_AT_ONCE if block.is_short else 1
        wanted = sorted(range(len(self.part.names)) if self.wanted is None else self.wanted)
        return replace(block, cells=_Cutter(grid, wanted, at_once).__getitem__)

    @cached_property
    def grid(self) -> Grid:
        layout, (data, _) = self.part.layout, self._without_footer
        syntax, width, named = layout.dialect.syntax, layout.width, len(layout.names)
        strict = Syntax(syntax.delimiter)
        try:
            grid = find_grid(records.unpadded(data, syntax), strict, width)
            grid = grid or find_grid(records.tidy(data, syntax, width), strict, width)
            assert grid
            # Where rows end in a separator, nothing may follow it.
            if width > named and (is_long := np.diff(grid.ends[:, -2:]) > 1).any():
                raise records.wrong_width(_line_at(grid, int(is_long.argmax())), width, named)
        except records.Malformed as fault:
            raise malformed(self.part.name, self.lines_before, fault) from None
        return grid

    @cached_property
    def _without_footer(self) -> tuple[bytes, list[str]]:
        layout, skip = self.part.layout, self.part.options.skip_footer
        if not self.is_last or skip == 0:
            return self.data, []
        if skip:
            remark = f"{counted(skip, 'line')} skipped at the end"
            return footer.without_last_lines(self.data, skip), [remark]
        start = footer.note_start(self.data, layout.dialect.syntax, layout.width)
        if start is None:
            return self.data, []
        note = quote(text.decode(self.data[start:].strip()), limit=30)
        lines = counted(len(self.data[start:].strip().splitlines()), "line")
        return self.data[:start], [f"a note skipped below the table ({lines}: {note})"]

    def line_of(self, row: int, rows: int) -> int | None:
        return self.lines_before + (row if rows == self.lines else _line_at(self.grid, row)) + 1

    def lines_from(self, line: int) -> int:
        return self.lines_before + len(self.data.rstrip(b"\r\n").splitlines()) - line + 1

    def last_line(self) -> list[bytes]:
        syntax = self.part.layout.dialect.syntax
        data = self._without_footer[0].rstrip(b"\r\n " + syntax.delimiter)
        line = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :]
        return next((record.cells for record in records.readable_records(line, syntax)), [])


def _line_at(grid: Grid, row: int) -> int:
    return cutting.count_lines(grid.data[: grid.starts[row]])


class _Cutter(dict[int, pa.Array]):
    """A column is cut out of the text when it is first asked for, with some that follow it."""

    def __init__(self, grid: Grid, wanted: list[int], at_once: int) -> None:
        self._grid, self._wanted, self._at_once = grid, wanted, at_once

    def __missing__(self, position: int) -> pa.Array:
        following = bisect_right(self._wanted, position)
        positions = [position, *self._wanted[following : following + self._at_once - 1]]
        cells, rows = self._grid.cells(positions), len(self._grid.starts)
        self.update((each, cells.slice(at * rows, rows)) for at, each in enumerate(positions))
        return self[position]
