"""Lines around a table that are not its rows."""

import re
from collections.abc import Collection, Sequence

from xformcli.formats.csv.cutting import Syntax, last_row_end
from xformcli.formats.csv.records import Record, readable_records
from xformcli.numbers import is_number
from xformcli.table import telltales
from xformcli.table.text import decode


def outline(cells: Sequence[bytes]) -> str:
    """What a skipped line has in common with its like in a later file, and with no row."""
    texts, numbers = [decode(cell).strip() for cell in cells], list(map(is_number, cells))
    if not any(numbers):
        varies = re.search(rf"{telltales.NOTE}|^(ticker|symbol)$", texts[0])
        return re.sub(r"\d+", "#", texts[0] if varies else ",".join(texts))
    is_total = any(re.search(telltales.TOTAL, each) for each in texts)
    return ",".join(
        "#" if is_total and has else each for each, has in zip(texts, numbers, strict=True)
    )


def is_plain(outlined: str) -> bool:
    """Whether an outline is of a line with numbers that is no total."""
    return any(map(str.isdigit, outlined)) and "#" not in outlined


def last_records(data: bytes, syntax: Syntax, width: int, window: int) -> list[Record]:
    """The last `window` bytes or more, so that two records have the table's width if any do."""
    while True:
        start = last_row_end(data, len(data) - window, syntax) if len(data) > window else 0
        records = list(readable_records(data, syntax, start))
        if not start or sum(len(x.cells) == width and not x.is_blank for x in records) > 1:
            return records if records and records[-1].end == len(data) else []
        window *= 4


def remembered_start(records: Sequence[Record], outlines: Collection[str]) -> int | None:
    """Where the last lines begin that are like those that `fit` skipped."""
    start = None
    for record in reversed(records):
        if not record.is_blank:
            if outline(record.cells) not in outlines:
                break
            start = record.start
    return start


def note_start(data: bytes, records: Sequence[Record], model: Sequence[bytes]) -> int | None:
    """Where notes below the table begin, given one of its rows as a `model`.

    No line with the table's number of cells is a note, nor is one that may be a row cut short.
    """
    rows = [
        at for at, each in enumerate(records) if len(each.cells) == len(model) and not each.is_blank
    ]
    after = rows[-1] + 1 if rows else 0
    notes = [record for record in records[after:] if not record.is_blank]
    if len(model) == 1 or not notes or not all(could_be_note(each.cells) for each in notes):
        return None
    first, last_row = notes[0], records[after - 1].cells if rows else model
    rows_are_spaced = after > 1 and records[after - 2].is_blank
    is_set_apart = (
        records[after].is_blank and not rows_are_spaced and data[first.end - 1] in b"\r\n"
    )
    is_prose = all(cell.startswith(b" ") or not cell for cell in first.cells[1:])
    is_prose = is_prose or bool(re.search(telltales.NOTE, decode(first.cells[0])))
    is_unlike = is_prose and begins_note(first.cells[0], last_row[0])
    return first.start if is_set_apart or is_unlike else None


def could_be_note(cells: Sequence[bytes]) -> bool:
    """A space after a separator shows that it is a sentence's own comma."""
    is_labelled = bool(re.search(telltales.NOTE, decode(cells[0])))
    words = cells[0].split()
    has_figures = 2 * sum(map(is_number, words)) > len(words) or any(
        is_number(cell) and not cell.startswith(b" ") for cell in cells
    )
    return is_labelled or not has_figures


def begins_note(cell: bytes, above: bytes) -> bool:
    """Whether a line's first cell is unlike any that a row would have, going by the one above."""

    def shape(each: bytes) -> tuple[bool, bool, bool]:
        text = decode(each)
        is_marked = re.search(telltales.NOTE, text) or re.match(r"\s*[^\w\s(\"'+$-]|[_-]{3}", text)
        return bool(is_marked), len(text.split()) > 3, bool(re.search(r"[^\W\d]{4}.* ", text))

    is_figure = bool(re.fullmatch(rb"[\d\W]*\d[\dT\W]*", above))
    (is_marked, is_long, has_words), (was_marked, was_long, _) = shape(cell), shape(above)
    return (is_marked and not was_marked) or (is_long and not was_long) or (has_words and is_figure)
