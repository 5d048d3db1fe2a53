"""The line that says what was detected or skipped in reading."""

from collections.abc import Collection, Hashable

from xformcli.core.errors import counted, printable
from xformcli.numbers import COMMA, PERCENT, Style, Unit
from xformcli.numbers.marks import MarkInUse
from xformcli.table import Findings
from xformcli.views.terminal import say

_WORDS: dict[Hashable, str] = {
    Style.THOUSANDS: "thousands separators",
    Style.PARENTHESES: "negatives in parentheses",
    PERCENT: "percentages",
}


def say_how_it_was_read(findings: Findings, positions: Collection[int]) -> None:
    """In the file, and in the numbers of these columns."""
    remarks = list(findings.remarks)
    used = (what for position, what in findings.counts if position in positions)
    if any(isinstance(what, MarkInUse) and what.mark == COMMA for what in used):
        remarks.append("decimal commas")
    for what in dict.fromkeys(what for at in positions for what in findings.firsts.get(at, {})):
        if what in _WORDS:
            remarks.append(_WORDS[what])
        elif isinstance(what, Unit) and what.sign:
            remarks.append(f"the sign {printable(what.sign)}")
    if findings.blank_rows:
        remarks.append(f"{counted(findings.blank_rows, 'empty row')} skipped")
    say([f"Read with {', '.join(remarks)}."] if remarks else [])
