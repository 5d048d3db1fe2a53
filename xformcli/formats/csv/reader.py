"""Reading CSV: chunks are cut at row ends, and a worker finds the cells of each."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from xformcli.analysis.kinds import why_not_a_measurement
from xformcli.core import limits
from xformcli.core.errors import counted, printable, quote
from xformcli.core.options import ReadOptions
from xformcli.core.reasons import Why
from xformcli.files.sources import Source
from xformcli.formats.csv import cutting, footer, records
from xformcli.formats.csv.content import Text, row_too_long
from xformcli.formats.csv.cutting import Syntax
from xformcli.formats.csv.grid import Grid, find_grid
from xformcli.formats.csv.layout import Layout, find_layout, malformed
from xformcli.numbers import is_word
from xformcli.summary.column import Summary
from xformcli.table import Block, Chunk, Part, Wanted, text

BLOCK_BYTES = 4 << 20
# Short cells grow manyfold once parsed, so blocks are bounded in cells too. Each column costs a
# few calls a block, so wide tables need some rows in each to stay linear.
_CELLS, _LEAST_ROWS, _MOST_CELLS = 400_000, 250, 1_000_000
_CELLS_A_CUT = 8192  # short columns are cut out several at a time
_PEEK_BYTES, _TAIL_BYTES, _NOTE_BYTES = 1 << 16, 1 << 14, 1 << 10


def open_parts(source: Source, options: ReadOptions, first: Part | None) -> list[Part]:
    content = Text(source, options.encoding)
    head = content.head((options.skip or 0) + (options.header_rows or 0))
    may_differ = options.skipped_at_fit and options.skipped_at_fit.outlines
    if isinstance(first, CsvPart) and not may_differ and _starts_alike(head, content, first.layout):
        return [CsvPart(content, first.layout, options)]
    return [CsvPart(content, find_layout(content, head, options), options)]


def _starts_alike(head: bytes, content: Text, layout: Layout) -> bool:
    """Whether a file has the first one's header, with a plain row right under it."""
    is_plain = layout.dialect.syntax.delimiter == b"," and layout.width == len(layout.names)
    same_header = layout.preamble.endswith(b"\n") and head.startswith(layout.preamble)
    first_row = head[len(layout.preamble) :].partition(b"\n")[0]
    is_plain = is_plain and not first_row.rstrip().endswith(b",")
    return is_plain and same_header and content.encoding == layout.dialect.encoding


class CsvPart(Part):
    source: Source

    def __init__(self, content: Text, layout: Layout, options: ReadOptions) -> None:
        self._content, self.layout, self.options = content, layout, options
        self.source, self.name, self.size = content.source, content.source.name, content.source.size
        self.names, self.convention, self.remarks = layout.names, layout.convention, layout.remarks
        self.header_line = layout.header_line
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

        lines: list[int | bytes] = [preamble]
        blocks = cutting.cut_rows(pieces(), self.layout.dialect.syntax, block_bytes, tail_bytes)
        held = b""
        try:
            for rows, is_last in blocks:
                data, held = held + rows, b""
                # Notes, however long, must all be in the last chunk.
                if not is_last and len(data) < limits.ROW_BYTES and self._may_end_in_note(data):
                    held = data
                    continue
                self.source.check_file()
                lines.append(data)
                yield CsvChunk(self, peek, data, lines, len(lines) - 1, read - reported, is_last)
                reported = read
        except cutting.RowTooLong:
            raise row_too_long(self.name, _total([*lines, held]) + 1) from None

    def _may_end_in_note(self, data: bytes) -> bool:
        line = (data[-4096:].strip().splitlines() or [b""])[1:][-1:]
        found = records.readable_records(b"".join(line), self.layout.dialect.syntax)
        return any(
            len(x.cells) != self.layout.width and footer.could_be_note(x.cells) for x in found
        )

    @cached_property
    def has_labels(self) -> bool:
        """Whether a column of text or identifiers shows that a row of gaps is only padding."""
        tokens = {text.encode(token).lower() for token in self.options.na}
        for name, cells in zip(self.names, zip(*self.layout.first_rows, strict=True), strict=False):
            filled = [
                cell for cell in map(bytes.strip, cells) if cell and cell.lower() not in tokens
            ]
            if 2 * sum(map(is_word, filled)) > len(filled):
                return True
            if filled and all(cell.isdigit() for cell in filled):
                summary = Summary.of(np.array(filled, dtype=float))
                is_code = any(cell.startswith(b"0") and cell != b"0" for cell in filled)
                if is_code or not name or why_not_a_measurement(name, summary) is Why.IDENTIFIER:
                    return True
        return False


@dataclass
class CsvChunk(Chunk):
    part: CsvPart
    is_peek: bool
    data: bytes
    lines: list[int | bytes]
    """The file's text so far. A worker replaces a chunk's data by its number of lines."""
    number: int
    progress: int
    is_last: bool

    def __post_init__(self) -> None:
        self.size, self.is_first = len(self.data), self.number == 1

    def decode(self) -> Block:
        data, remarks, skipped = self._without_footer()
        # Not a cached_property: before Python 3.12, all instances of one share a lock.
        grid = self.grid = self._find_grid(data)
        skipped = [*self.part.layout.skipped, *skipped]
        is_whole = grid.data is self.data
        self.lines[self.number] = grid.lines if is_whole else cutting.count_lines(self.data)
        rows = len(grid.starts)
        at_once, width = max(_CELLS_A_CUT // max(rows, 1), 1), len(self.part.names)

        @cache
        def lot(first: int) -> pa.Array:
            return grid.cells(range(first, min(first + at_once, width)))

        def cells(position: int) -> pa.Array:
            return lot(position - position % at_once).slice(position % at_once * rows, rows)

        return Block(self, rows, cells, grid.blank_lines, remarks, skipped, grid.cells)

    def make_memo(self) -> tuple[int, Grid | None]:
        """Where the cells lie, which spares a later pass the search."""
        return self.size, self.grid._replace(data=b"") if self.grid.data is self.data else None

    def _find_grid(self, data: bytes) -> Grid:
        size, known = self.memo or (self.size, None)
        if size != self.size:  # or the places would point past the data
            raise self.part.source.changed()
        if isinstance(known, Grid):
            return known._replace(data=self.data)
        part = self.part
        syntax, width, named = part.layout.dialect.syntax, part.layout.width, len(part.names)
        strict, options = Syntax(syntax.delimiter), part.options
        try:
            grid = find_grid(records.unpadded(data, syntax), strict, width)
            grid = grid or find_grid(records.tidy(data, syntax, width), strict, width)
            if (
                grid
                and grid.first_bare_row is not None
                and not (options.skip_empty_rows or self.is_peek or part.has_labels)
            ):
                if not options.as_is:
                    raise records.Malformed(
                        cutting.count_lines(grid.data[: grid.first_bare_row]),
                        "the row has only separators, and may be padding or a row of gaps",
                        "Pass --as-is to keep such rows, or --skip-empty-rows to skip them.",
                    )
                grid = find_grid(grid.data, strict, width, skips_bare_rows=False)
            assert grid
            # Where rows end in a separator, nothing may follow it.
            if width > named and (is_long := np.diff(grid.ends[:, -2:]) > 1).any():
                raise records.wrong_width(_line_at(grid, int(is_long.argmax())), width, named)
        except records.Malformed as fault:
            raise malformed(part.name, self._lines_before, fault) from None
        return grid

    def _without_footer(self) -> tuple[bytes, list[str], list[str]]:
        """The rows; a remark on what follows them; and outlines of what the user said to skip."""
        data, layout, options = self.data, self.part.layout, self.part.options
        syntax, skip = layout.dialect.syntax, options.skip_footer
        if not self.is_last or skip == 0:
            return data, [], []
        if skip:
            end = sum(map(len, data.rstrip(b"\r\n").splitlines(keepends=True)[:-skip]))
            lines = [
                each for each in records.readable_records(data, syntax, end) if not each.is_blank
            ]
            remark = f"{counted(skip, 'line')} skipped at the end"
            return data[:end], [remark], [footer.outline(each.cells) for each in lines]
        outlines = options.skipped_at_fit.outlines if options.skipped_at_fit else ()
        reach = _TAIL_BYTES if outlines else _NOTE_BYTES
        tail = footer.last_records(data, syntax, layout.width, reach)
        start = footer.note_start(data, tail, next(iter(layout.first_rows), [b""] * layout.width))
        if start is not None and self.is_first and not data[:start].strip():
            start = None  # with no row above them, the lines may be the table itself
        if outlines:
            above = [each for each in tail if start is None or each.start < start]
            remembered = footer.remembered_start(above, outlines)
            start = start if remembered is None else remembered
        if start is None:
            return data, [], []
        notes = data[start:].strip()
        extent = (
            f"{counted(len(notes.splitlines()), 'line')}: {quote(text.decode(notes), limit=30)}"
        )
        return data[:start], [f"a note skipped below the table ({extent})"], []

    @cached_property
    def _lines_before(self) -> int:
        return _total(self.lines[: self.number])

    def line_of(self, row: int, rows: int) -> int | None:
        return (
            self._lines_before + (row if rows == self.grid.lines else _line_at(self.grid, row)) + 1
        )

    def lines_from(self, line: int) -> int:
        return self._lines_before + len(self.data.rstrip(b"\r\n").splitlines()) - line + 1


def _total(lines: Iterable[int | bytes]) -> int:
    return sum(each if isinstance(each, int) else cutting.count_lines(each) for each in lines)


def _line_at(grid: Grid, row: int) -> int:
    return cutting.count_lines(grid.data[: grid.starts[row]])
