"""Lines below a table that are not its rows."""

import re
from collections import deque

from xformcli.formats.csv.cutting import Syntax, last_row_end
from xformcli.formats.csv.records import Record, readable_records
from xformcli.numbers import is_number

_LABELLED = re.compile(
    rb"\s*([#*]+ |\xc2?\xa9|\(\d+ rows?|(data )?(source|note|quelle|fuente|fonte|footnote)s?\s*:"
    rb"|(generated|exported|downloaded|last updated|copyright|printed|retrieved)\b.*(:|\d{4}))",
    re.IGNORECASE,
)
_MARKED = re.compile(rb"\s*[#*]")


def without_last_lines(block: bytes, count: int) -> bytes:
    """Less `count` lines, not counting blank ones at the very end."""
    lines = block.rstrip(b"\r\n").splitlines(keepends=True)
    return b"".join(lines[:-count])


def note_start(block: bytes, syntax: Syntax, width: int) -> int | None:
    """Where a source note below the table begins, if the file's last block ends in one.

    No row may pass for a note, not even one that was cut short or has gaps for all its numbers.
    """
    offset = last_row_end(block, len(block) - 16384, syntax) if len(block) > 16384 else 0
    records = deque(readable_records(block[offset:], syntax), maxlen=60)
    if width == 1 or not records or offset + records[-1].end < len(block):
        return None
    tail: list[Record] = []
    while records and (records[-1].is_blank or _could_be_note(records[-1], width)):
        tail.insert(0, records.pop())
    if not records:
        return None
    last_row = records.pop()
    rows_are_spaced = bool(records) and records[-1].is_blank
    for above, record in zip([last_row, *tail], tail, strict=False):
        is_whole = block[offset + record.end - 1] in b"\r\n"
        set_apart = above.is_blank and not rows_are_spaced
        if not record.is_blank and _begins_note(record, last_row, width, set_apart, is_whole):
            return offset + record.start
    return None


def _is_shaped_like_a_row(record: Record, width: int) -> bool:
    """A space after a separator shows that it is a sentence's own comma."""
    later = record.cells[1:]
    return len(record.cells) == width and any(cell and not cell.startswith(b" ") for cell in later)


def _could_be_note(record: Record, width: int) -> bool:
    first, has_number = record.cells[0], any(map(is_number, record.cells))
    if _is_shaped_like_a_row(record, width):
        return bool(_LABELLED.match(first)) and not has_number
    return bool(_LABELLED.match(first) or _MARKED.match(first)) or not has_number


def _begins_note(
    record: Record, last_row: Record, width: int, set_apart: bool, is_whole: bool
) -> bool:
    first, is_ragged = record.cells[0], len(record.cells) != width
    if any(each.match(last_row.cells[0]) for each in (_LABELLED, _MARKED)):
        return False  # the rows themselves begin as notes do
    if _LABELLED.match(first) or (is_ragged and _MARKED.match(first)):
        return True
    words = len(b" ".join(record.cells).split())
    below_numbers = is_number(last_row.cells[0]) and len(first.split()) > 2
    if is_ragged:
        is_lone = len(record.cells) == 1
        return (set_apart and (words > 2 or (is_lone and is_whole))) or (below_numbers and is_lone)
    return below_numbers or (set_apart and len(first.split()) > 3)
