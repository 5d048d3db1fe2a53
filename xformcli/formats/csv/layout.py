"""How a CSV file is written: what the user says, and for the rest what its top shows."""

import codecs
import re
from dataclasses import dataclass
from itertools import islice, takewhile

from xformcli.core import limits
from xformcli.core.errors import DataError, counted, printable, quote
from xformcli.core.options import DELIMITER_NAMES, ReadOptions
from xformcli.formats.csv.content import Text
from xformcli.formats.csv.cutting import Syntax, count_lines
from xformcli.formats.csv.footer import outline
from xformcli.formats.csv.header import Top, find_top, has_row_names, header_is_data
from xformcli.formats.csv.records import Malformed, Record, read_records, readable_records
from xformcli.numbers.marks import convention_of
from xformcli.table import Convention, too_many_columns
from xformcli.table.text import decode, encode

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
    header_line: int
    skipped: tuple[str, ...]
    """Outlines of the lines under the header that are not rows."""
    first_rows: list[list[bytes]]
    remarks: tuple[str, ...]
    cell_bytes: float
    """The mean size of a cell, near the top."""


def malformed(name: str, lines_before: int, fault: Malformed) -> DataError:
    line = lines_before + fault.line + 1
    return DataError(f"{printable(name)}, line {line}: {fault.problem}", fault.hint)


def find_layout(text: Text, head: bytes, options: ReadOptions) -> Layout:
    name, has_bom = text.source.name, head.startswith(codecs.BOM_UTF8)
    start, top = _find_top(name, head, len(codecs.BOM_UTF8) if has_bom else 0, options)
    body, header = head[start:], top.header
    names, width = _names(name, top, options), len(header.cells)
    if options.no_header:  # a blank line may be a row of gaps, even the first
        under, rows_start = [], 0
    else:
        under = _under_header(body, top, options)
        rows_start = under[-1].end if under else header.end
    top = top._replace(rows=[row for row in (header, *top.rows) if row.start >= rows_start])
    sample = top.rows or [header]
    if has_row_names(
        body, top, options.skipped_at_fit.row_names if options.skipped_at_fit else None
    ):
        names, width = ("", *names), width + 1
    elif len(sample[0].cells) == width + 1 and not sample[0].cells[-1]:
        width += 0 if any(len(row.cells) == width for row in top.rows) else 1
    elif len(sample[0].cells) == width - 1 and not names[-1]:
        names, width = names[:-1], width - 1
    line_end = _LINE_END.search(body, max(header.end - 2, header.start))
    newline = line_end[0] if line_end else b"\n"
    dialect = Dialect(top.syntax, text.encoding, has_bom, newline, not options.no_header)
    above = count_lines(head[: start + min(header.start, rows_start)])
    cells = {cell for row in top.rows[: max(2, 2000 // width)] for cell in row.cells}
    in_quotes = re.findall(rb'"((?:[^"]|"")*+)"', body[header.start : header.end])
    return Layout(
        dialect,
        convention_of(decode(top.syntax.delimiter), cells, options.decimal, width == 1),
        names,
        frozenset(each.replace(b'""', b'"') for each in in_quotes),
        width,
        head[: start + rows_start],
        above + 1,
        tuple(outline(each.cells) for each in under if not each.is_blank),
        [
            row.cells
            for row in top.rows[: max(2, min(30, 2000 // width))]
            if len(row.cells) == width
        ],
        _remarks(text, dialect, len(names), above, len(under), trailing=width > len(names)),
        (sample[-1].end - sample[0].start) / len(sample) / width,
    )


def _find_top(name: str, head: bytes, start: int, options: ReadOptions) -> tuple[int, Top]:
    """The header and the first rows, and the position in `head` from which theirs count."""
    start += sum(map(len, head[start:].splitlines(keepends=True)[: options.skip or 0]))
    delimiter = options.delimiter.encode() if options.delimiter else None
    if sep_line := _SEP_LINE.match(head, start):
        delimiter, start = delimiter or sep_line[1], sep_line.end()
    is_sought = options.skip is None and not options.no_header
    if is_sought and options.skipped_at_fit and (known := options.skipped_at_fit.header):
        names = rb"\W+".join(re.escape(encode(each.strip())) for each in known if each.strip())
        if again := re.compile(rb"(?m)^[^\w\n]*%s[^\w\n]*$" % names).search(head, start):
            start, is_sought = again.start(), False
    try:
        if top := find_top(head[start:], delimiter, is_sought):
            return start, top
        list(read_records(head, Syntax((delimiter or b",")[:1]), start))
    except Malformed as fault:
        raise malformed(name, count_lines(head[:start]), fault) from None
    raise DataError(f"{printable(name)} is empty: it has no header line")


def _under_header(body: bytes, top: Top, options: ReadOptions) -> list[Record]:
    """The lines to skip: as many as the user says, or else any like those that `fit` skipped."""
    following = readable_records(body, top.syntax, top.header.end)
    if options.header_rows:
        return list(islice(following, options.header_rows - 1))
    outlines = options.skipped_at_fit.outlines if options.skipped_at_fit else ()
    return list(takewhile(lambda row: outline(row.cells) in outlines, top.rows if outlines else ()))


def _names(file_name: str, top: Top, options: ReadOptions) -> tuple[str, ...]:
    cells = top.header.cells
    if len(cells) > limits.COLUMNS:
        raise too_many_columns(file_name, len(cells))
    if options.no_header:
        return tuple(f"column{number}" for number in range(1, len(cells) + 1))
    names = tuple(map(decode, cells))
    is_known = options.skipped_at_fit and options.skipped_at_fit.header == names
    if (
        options.skip is None
        and not (options.header_rows or is_known)
        and header_is_data(top.header, top.rows)
    ):
        line = quote(decode(top.syntax.delimiter.join(cells)), limit=50)
        raise DataError(
            f"{printable(file_name)} seems to have no header: its first line is {line}",
            "Pass --no-header, or --skip 0 if those really are the column names.",
        )
    return names


def _remarks(
    text: Text, dialect: Dialect, columns: int, above: int, under: int, trailing: bool
) -> tuple[str, ...]:
    delimiter = decode(dialect.syntax.delimiter)
    called = next((name for name, each in DELIMITER_NAMES.items() if each == delimiter), None)
    remarks = {
        f"{text.compression} compression": text.compression,
        f"{text.encoding.upper()} encoding": text.encoding != "utf-8",
        f"{called or quote(delimiter)} separators": delimiter != "," and columns > 1,
        "spaces around separators": dialect.syntax.padded and delimiter != " ",
        "a trailing separator": trailing,
        f"{counted(above, 'line')} skipped above the header": above,
        f"{counted(under, 'line')} skipped under the header": under,
    }
    return tuple(remark for remark, holds in remarks.items() if holds)
