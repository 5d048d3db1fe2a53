"""Finding the delimiter, and the header below any title lines, in the top of a CSV file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from xformcli.core.options import WHITESPACE
from xformcli.formats.csv.cutting import ALIGNED, Syntax
from xformcli.formats.csv.records import Malformed, Record, readable_records
from xformcli.numbers import is_number, is_word

# A tie goes to the earlier: commas are the likeliest to be inside cells.
DELIMITERS = (b"\t", b";", b"|", b",")
_SAMPLE_ROWS, _COMPARED_ROWS, _COMPARED_COLUMNS = 300, 12, 100
_YEAR = re.compile(rb"(1[5-9]|2[01])\d\d")


class Top(NamedTuple):
    syntax: Syntax
    header: Record
    rows: list[Record]

    @property
    def score(self) -> int:
        width = len(self.header.cells)
        matching = sum(_fits(row, width) for row in self.rows)
        return matching - (len(self.rows) - matching)


def find_top(head: bytes, delimiter: bytes | None, find_titles: bool) -> Top | None:
    """The likeliest reading of the first lines; None if they are all blank."""
    if delimiter:
        return _top_with(head, delimiter, find_titles)
    tops = [_top_with(head, each, find_titles) for each in DELIMITERS if each in head]
    tables = [top for top in tops if top and len(top.header.cells) > 1]
    best = max(tables, key=lambda top: top.score, default=None)
    if best and (best.score >= 0 or best.syntax.delimiter != b","):  # a comma may be a title's
        return best
    aligned = _top_of(head, ALIGNED, find_titles)
    if aligned and _is_aligned_table(head, aligned):
        return aligned
    if best:
        return best
    # One column. If its numbers hold commas, the file's delimiter was never a comma.
    alone = _top_with(head, b";", find_titles)
    if alone and b"," in head and not any(is_word(row.cells[0]) for row in alone.rows):
        return alone
    return _top_with(head, b",", find_titles)


def _is_aligned_table(head: bytes, top: Top) -> bool:
    """Rather than one column of phrases."""
    width = len(top.header.cells) + (1 if has_row_names(head, top) else 0)
    rows = [row for row in top.rows if len(row.cells) == width and any(map(is_number, row.cells))]
    is_table = width > 1 and 2 * len(rows) > len(top.rows)
    if is_table and all(is_number(head[row.start : row.end]) for row in rows):
        raise Malformed(
            rows[0].line,
            "the spaces could separate columns, or thousands",
            "Pass -d whitespace for columns, or -d , for one column.",
        )
    return is_table


def has_row_names(head: bytes, top: Top, are_expected: bool | None = None) -> bool:
    """Whether the header is one name short, as R writes it, and no decimal comma splits a cell."""
    rows, is_quoted = top.rows, head.startswith(b'"', top.header.start)
    needs_quotes = (
        top.syntax.delimiter == b","
        or len(top.header.cells) == 1
        or (len(rows) == 1 and are_expected is False)
        or (top.syntax == ALIGNED and not all(row.cells[0].isdigit() for row in rows))
    )
    return (
        (is_quoted or not needs_quotes)
        and {len(row.cells) for row in rows} == {len(top.header.cells) + 1}
        and (are_expected or any(row.cells[-1].strip() for row in rows))
        and len({row.cells[0] for row in rows}) == len(rows)
    )


def _is_accounting(top: Top, head: bytes) -> bool:
    """A spreadsheet's accounting format puts a space on each side of some cells, names included."""
    cells = top.header.cells
    is_even = all(cell in (cell.strip(), b" %s " % cell.strip()) for cell in cells)
    return is_even and top.syntax.delimiter != b"|" and (cells[0][:1] != b" " or b" -   " in head)


def _top_with(head: bytes, delimiter: bytes, find_titles: bool) -> Top | None:
    if delimiter == WHITESPACE.encode():
        return _top_of(head, ALIGNED, find_titles)
    top = _top_of(head, Syntax(delimiter), find_titles)
    if top is None or delimiter == b" ":
        return top
    for record in (top.header, *top.rows[:1]):
        line = head[record.start : record.end].rstrip(b"\r\n")
        if len(record.cells) > 1 and _is_padded(re.sub(rb'"[^"]*"', b"q", line).split(delimiter)):
            padded = _top_of(head, Syntax(delimiter, padded=True), find_titles)
            # Spaces in the rows alone may be the cells' own, unless they hide a quote.
            is_syntax = record is top.header and not _is_accounting(top, head)
            if is_syntax or (padded and padded.score > top.score):
                return padded
    return top


def _is_padded(cells: Sequence[bytes]) -> bool:
    return all(left.endswith(b" ") or right.startswith(b" ") for left, right in pairwise(cells))


def _top_of(head: bytes, syntax: Syntax, find_titles: bool) -> Top | None:
    every = list(islice(readable_records(head, syntax), _SAMPLE_ROWS))
    records = [record for record in every if not record.is_blank]
    if not records:
        return None
    at = _header_position(records) if find_titles else 0
    return Top(syntax, records[at], records[at + 1 :])


def _fits(row: Record, width: int) -> bool:
    return len(row.cells) == width or (len(row.cells) > width and not any(row.cells[width:]))


def _header_position(records: Sequence[Record]) -> int:
    """The first record, unless it and those after it are titles above a convincing header."""
    cells_by_width = Counter[int]()
    for record in records:
        is_comment = record.cells[0].startswith(b"#")
        cells_by_width[len(record.cells)] += 0 if is_comment else len(record.cells)
    width = cells_by_width.most_common(1)[0][0]
    for at, (above, record) in enumerate(pairwise(records), start=1):
        rows = records[at + 1 : at + 1 + _COMPARED_ROWS]
        set_apart = record.start > above.end and not (rows and rows[0].start > record.end)
        is_full = len(above.cells) in (width, width - 1) and not _is_sentence(above, record)
        if is_full and len(above.filled) > max(2, width // 2):
            break
        if len(above.cells) == width and is_full and _could_name_every_column(above):
            continue
        lesser = all(
            len(title.filled) < len(record.filled)
            or title.cells[0].startswith(b"#")
            or _is_sentence(title, record)
            for title in records[:at]
        )
        if not rows or not _fits(rows[0], len(record.cells)):
            continue
        if len(record.cells) in (width, width - 1) and (lesser or set_apart):
            names_rows = _names_the_numbers(record, rows)
            sparse_titles = lesser and all(len(title.filled) == 1 for title in records[:at])
            if names_rows or (names_rows is None and sparse_titles and (set_apart or width > 2)):
                return at
        if len(record.filled) == width and any(map(is_number, record.cells)):
            break
    return 0


def _is_sentence(title: Record, below: Record) -> bool:
    """Whether its separators are followed by spaces, as those of the line below are not."""
    spaced = [
        all(cell.startswith(b" ") for cell in each.cells[1:] if cell) for each in (title, below)
    ]
    return len(title.filled) > 1 and spaced == [True, False]


def _could_name_every_column(record: Record) -> bool:
    """The first may be an unnamed index. A title's dates and labels have digits or colons."""
    cells = record.cells
    return (
        len(cells) > 1
        and all(cells[1:])
        and not any(re.search(rb":|\d\d|,$", cell) for cell in cells)
    )


def _over_numbers(record: Record, rows: Sequence[Record]) -> list[bytes]:
    """The record's filled cells that stand above columns of numbers."""
    found = []
    for index, cell in enumerate(record.cells[:_COMPARED_COLUMNS]):
        below = [row.cells[index] for row in rows[:_COMPARED_ROWS] if index < len(row.cells)]
        if cell.strip() and any(map(is_number, below)) and not any(map(is_word, below[:3])):
            found.append(cell.strip())
    return found


def _names_the_numbers(record: Record, rows: Sequence[Record]) -> bool | None:
    """Whether the record reads as names for the numbers below it; None if there are none."""
    if not (names := _over_numbers(record, rows)):
        return None
    years = [name for name in names if _YEAR.fullmatch(name)]
    if years and header_is_data(record, rows):
        return False
    all_named = all(is_word(name) or name in years for name in names)
    return all_named and (len(years) < len(names) or (len(years) > 1 and years == sorted(years)))


def header_is_data(record: Record, rows: Sequence[Record]) -> bool:
    """Whether the first line has numbers where names should be, and they are not a series."""
    names = _over_numbers(record, rows)
    if not names or any(map(is_word, names)) or not any(map(is_number, names)):
        return False
    if all(_YEAR.fullmatch(name) for name in names):
        below = _over_numbers(rows[0], rows)
        return all(_YEAR.fullmatch(cell) for cell in below) and bool(below)
    try:
        steps = {round(float(after) - float(before), 6) for before, after in pairwise(names)}
    except ValueError:
        return True
    counts_up = len(steps) <= 1 and min(steps, default=1) > 0
    has_label = is_word(record.cells[0]) or not record.cells[0]
    return not (counts_up and (names[0] == b"0" or len(names) > (1 if has_label else 4)))
