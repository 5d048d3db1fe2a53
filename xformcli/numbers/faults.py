"""The errors that findings about cells amount to."""

import shlex

from xformcli.core.errors import DataError, printable, quote
from xformcli.core.names import is_undecoded
from xformcli.numbers.marks import ASK_FOR_THE_MARK, COULD_BE_EITHER
from xformcli.numbers.spelling import PERCENT, Style, Unit, is_number
from xformcli.table import Findings, Seen, Sighting
from xformcli.table.text import encode


def text_error(findings: Findings, position: int, name: str) -> DataError | None:
    """Why a column is not all numbers, if it is not."""
    seen = findings.firsts.get(position, {})
    if sighting := seen.get(Seen.TEXT):
        if is_number(encode(sighting.cell)):
            return sighting.error(name, "does not have the column's decimal mark", ASK_FOR_THE_MARK)
        return sighting.error(name, "is not a number", _hint_for_text(sighting))
    currencies = [seen[each] for each in seen if isinstance(each, Unit) and each != PERCENT]
    if len(currencies) > 1:
        problem = f"is in another currency than {quote(currencies[0].cell)}"
        return currencies[1].error(name, problem, "Convert the column to one currency.")
    return None


def mark_error(findings: Findings, position: int, name: str) -> DataError | None:
    sighting = findings.first(position, Style.AMBIGUOUS)
    return sighting.error(name, COULD_BE_EITHER, ASK_FOR_THE_MARK) if sighting else None


def _hint_for_text(sighting: Sighting) -> str:
    if is_undecoded(sighting.cell):
        return "The file is not UTF-8; name its encoding with --encoding."
    token = printable(shlex.quote(sighting.cell)) if len(sighting.cell) <= 30 else "TOKEN"
    hint = f"If it stands for a missing value, pass --na {token}."
    if sighting.rows_after is not None and sighting.rows_after < 3:
        hint += f" If the row is a footer, pass --skip-footer {sighting.rows_after + 1}."
    return hint
