"""How a CSV file is written: what the user says, and for the rest what its top shows."""

import codecs
import re
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from io import TextIOWrapper
from typing import IO

import pyarrow as pa

from xformcli.core import limits
from xformcli.core.errors import DataError, printable, quote
from xformcli.core.options import DELIMITER_NAMES, ReadOptions
from xformcli.files import signatures
from xformcli.files.sources import Source
from xformcli.formats.csv.cutting import Syntax, count_lines
from xformcli.formats.csv.header import Top, find_top, header_is_data
from xformcli.formats.csv.records import Malformed, read_records
from xformcli.numbers.marks import convention_of
from xformcli.table import Convention, too_many_columns
from xformcli.table.text import decode

_HEAD_BYTES, _HEAD_LINES = 1 << 16, 8
_SEP_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n|\r|\n")


@dataclass(frozen=True)
class Dialect:
    """What a CSV output keeps of its input."""

    syntax: Syntax = Syntax()
    encoding: str = "utf-8"
    has_bom: bool = False
    newline: bytes = b"\n"
    has_header: bool = True


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    convention: Convention
    names: tuple[str, ...]
    quoted_names: frozenset[bytes]
    width: int
    """Cells in a row: more than the names where each row ends in a separator."""
    preamble: bytes
    """All that comes before the first row."""
    remarks: tuple[str, ...]
    cell_bytes: float
    """The mean size of a cell, near the top."""


class Text:
    """A source's bytes, decompressed, and as UTF-8 if its encoding is known."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        with source.open(peek=True) as raw:
            magic = raw.read(16)
        self.compression = signatures.compression_of(magic)
        if self.compression:
            with source.open(peek=True) as raw:
                magic = self._decompressed(raw).read(8)
        self.encoding = signatures.marked_encoding(magic) or encoding or "utf-8"

    def _decompressed(self, raw: IO[bytes]) -> IO[bytes]:
        return pa.CompressedInputStream(raw, self.compression) if self.compression else raw

    def pieces(self, size: int, peek: bool = False) -> Generator[tuple[bytes, int]]:
        """Pieces of the text, each with how far into the source the reading has come."""
        with self.source.explaining_errors(), self.source.open(peek) as raw:
            stream = self._decompressed(raw)
            if self.encoding == "utf-8":
                while piece := stream.read(size):
                    yield piece, raw.tell()
            else:
                with TextIOWrapper(stream, self.encoding, newline="") as decoded:
                    while characters := decoded.read(size):
                        yield characters.encode(), raw.tell()

    def head(self, lines: int) -> bytes:
        """At least the first few lines and `lines` more, all whole."""
        taken, seen, size = list[bytes](), 0, 0
        with closing(self.pieces(_HEAD_BYTES, peek=True)) as pieces:
            for piece, _ in pieces:
                if not taken:
                    signatures.refuse_other_kinds(self.source.name, piece)
                taken.append(piece)
                seen, size = seen + count_lines(piece), size + len(piece)
                if size > limits.ROW_BYTES * (seen + 1):
                    raise row_too_long(self.source.name, seen + 1)
                enough = seen > lines + _HEAD_LINES or (seen > lines and size > limits.ROW_BYTES)
                if enough and size >= _HEAD_BYTES:
                    head = b"".join(taken)
                    return head[: max(head.rfind(b"\n"), head.rfind(b"\r", 0, -1)) + 1]
        return b"".join(taken)


def row_too_long(name: str, line: int) -> DataError:
    return DataError(
        f"{printable(name)}, line {line}: the row is longer than the limit of "
        f"{limits.ROW_BYTES >> 20} MB",
        "Look for a quote that opens on this line and is never closed.",
    )


def malformed(name: str, lines_before: int, fault: Malformed) -> DataError:
    line = lines_before + fault.line + 1
    return DataError(f"{printable(name)}, line {line}: {fault.problem}", fault.hint)


def find_layout(text: Text, head: bytes, options: ReadOptions) -> Layout:
    name = text.source.name
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    has_bom = bool(start)
    start += sum(map(len, head[start:].splitlines(keepends=True)[: options.skip or 0]))
    delimiter = options.delimiter.encode() if options.delimiter else None
    if sep_line := _SEP_LINE.match(head, start):
        delimiter, start = delimiter or sep_line[1], sep_line.end()
    body = head[start:]
    top = find_top(body, delimiter, find_titles=options.skip is None and not options.no_header)
    if top is None:
        try:
            list(read_records(body, Syntax(delimiter or b",")))
        except Malformed as fault:
            raise malformed(name, count_lines(head[:start]), fault) from None
        raise DataError(f"{printable(name)} is empty: it has no header line")
    names = _names(name, top, options)
    first_row = top.header if options.no_header else next(iter(top.rows), top.header)
    width = len(names)
    if not any(first_row.cells[width:]) and len(first_row.cells) == width + 1:
        width += all(len(row.cells) != width for row in top.rows)
    elif len(first_row.cells) == width - 1 and not names[-1]:
        names, width = names[:-1], width - 1
    line_end = _LINE_END.search(body, max(top.header.end - 2, top.header.start))
    dialect = Dialect(
        top.syntax,
        text.encoding,
        has_bom,
        line_end[0] if line_end else b"\n",
        not options.no_header,
    )
    skipped = count_lines(head[: start + top.header.start])
    preamble = head[: start + (top.header.start if options.no_header else top.header.end)]
    first_rows = top.rows[: max(2, 2000 // len(top.header.cells))]
    cells = {cell for row in first_rows for cell in row.cells}
    convention = convention_of(decode(top.syntax.delimiter), cells, options.decimal)
    remarks = _remarks(text, dialect, len(names), skipped, trailing=width > len(names))
    in_quotes = re.findall(rb'"((?:[^"]|"")*+)"', body[top.header.start : top.header.end])
    quoted = frozenset(name.replace(b'""', b'"') for name in in_quotes)
    sample = top.rows or [top.header]
    cell_bytes = (sample[-1].end - sample[0].start) / len(sample) / width
    return Layout(dialect, convention, names, quoted, width, preamble, remarks, cell_bytes)


def _names(file_name: str, top: Top, options: ReadOptions) -> tuple[str, ...]:
    cells = top.header.cells
    if len(cells) > limits.COLUMNS:
        raise too_many_columns(file_name, len(cells))
    if options.no_header:
        return tuple(f"column{number}" for number in range(1, len(cells) + 1))
    if options.skip is None and header_is_data(top.header, top.rows):
        line = quote(decode(top.syntax.delimiter.join(cells)), limit=50)
        raise DataError(
            f"{printable(file_name)} seems to have no header: its first line is {line}",
            "Pass --no-header, or --skip 0 if those really are the column names.",
        )
    return tuple(map(decode, cells))


def _remarks(
    text: Text, dialect: Dialect, columns: int, skipped: int, trailing: bool
) -> tuple[str, ...]:
    delimiter = decode(dialect.syntax.delimiter)
    called = next((name for name, each in DELIMITER_NAMES.items() if each == delimiter), None)
    remarks = {
        f"{text.compression} compression": text.compression,
        f"{text.encoding.upper()} encoding": text.encoding != "utf-8",
        f"{called or quote(delimiter)} separators": delimiter != "," and columns > 1,
        "spaces around separators": dialect.syntax.padded,
        "a trailing separator": trailing,
        f"{skipped} line{'s' * (skipped > 1)} skipped above the header": skipped,
    }
    return tuple(remark for remark, holds in remarks.items() if holds)
