"""Lines below a table that are not its rows."""

import re
from collections import deque

from xformcli.tables.records import Record, readable_records
from xformcli.tables.rows import Syntax, last_row_end
from xformcli.tables.spelling import is_number

_NOTE_START = re.compile(
    rb"\s*(#|\*|\xc2?\xa9|\(\d+ rows?|(data )?(source|note|quelle|fuente|fonte|footnote)s?\s*:"
    rb"|(generated|exported|downloaded|last updated|copyright|printed|retrieved)\b.*[ :])",
    re.IGNORECASE,
)


def without_last_lines(block: bytes, count: int) -> bytes:
    """Less `count` lines, not counting blank ones at the very end."""
    lines = block.rstrip(b"\r\n").splitlines(keepends=True)
    return b"".join(lines[:-count])


def note_start(block: bytes, syntax: Syntax, width: int) -> int | None:
    """Where a source note below the table begins, if the file's last block ends in one.

    A row that was cut short must never pass for a note, so a note has no numeric cell, and is
    set apart by a blank line or starts the way that notes do.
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
    numbered = is_number(records[-1].cells[0])
    for above, record in zip([records[-1], *tail], tail, strict=False):
        if record.is_blank:
            continue
        is_prose = len(b" ".join(record.cells).split()) > 2
        is_short = len(record.cells) != width
        is_whole = block[offset + record.end - 1] in b"\r\n"
        if (
            (_NOTE_START.match(record.cells[0]) and (is_short or len(record.filled) == 1))
            or (above.is_blank and is_prose and (is_short or len(record.filled) == 1))
            or (above.is_blank and is_short and is_whole and len(record.cells) == 1)
            or (numbered and is_prose and (above.is_blank or len(record.filled) == 1))
        ):
            return offset + record.start
    return None


def _could_be_note(record: Record, width: int) -> bool:
    marked = bool(_NOTE_START.match(record.cells[0])) and len(record.cells) != width
    return marked or not any(map(is_number, record.cells))
