"""The errors that findings about cells amount to."""

import shlex
from itertools import combinations

from xformcli.core.errors import DataError, printable, quote
from xformcli.core.names import is_undecoded
from xformcli.numbers.marks import ASK_FOR_THE_MARK, COULD_BE_EITHER
from xformcli.numbers.spelling import BARE, PERCENT, Style, Unit, is_number
from xformcli.table import Findings, Seen, Sighting
from xformcli.table.text import encode


def text_error(findings: Findings, position: int, name: str) -> DataError | None:
    """Why a column is not all numbers, if it is not."""
    if sighting := findings.first(position, Style.OTHER_MARK):
        return sighting.error(name, "does not have the column's decimal mark", ASK_FOR_THE_MARK)
    sighting = findings.first(position, Seen.TEXT)
    return sighting.error(name, "is not a number", _hint_for_text(sighting)) if sighting else None


def notation_error(
    findings: Findings, position: int, name: str, fitted_sign: str | None = None
) -> DataError | None:
    """Why a column's numbers cannot be trusted: a decimal mark in doubt, or units that differ."""
    if sighting := findings.first(position, Style.AMBIGUOUS):
        return sighting.error(name, COULD_BE_EITHER, ASK_FOR_THE_MARK)
    seen = findings.firsts.get(position, {})
    units = sorted(
        (each for each in seen if isinstance(each, Unit)), key=lambda each: seen[each].place.row
    )
    for before, unit in combinations(units, 2):
        if _differ(before, unit):
            problem = f"is in other units than {quote(seen[before].cell)}"
            return seen[unit].error(
                name, problem, "Write the whole column in one unit, or leave it out with -x."
            )
    for unit in units:
        if fitted_sign is not None and _differ(Unit(fitted_sign), unit):
            had = f"the sign {printable(fitted_sign)}" if fitted_sign else "no sign"
            problem = f"is in other units than the fitted values, which had {had}"
            return seen[unit].error(name, problem, "Write the column as it was, or fit again.")
    return None


def _differ(first: Unit, second: Unit) -> bool:
    """Amounts often leave their currency sign out. A percent sign changes the value."""
    return first != second and (PERCENT in (first, second) or BARE not in (first, second))


def _hint_for_text(sighting: Sighting) -> str:
    if is_undecoded(sighting.cell):
        return "The file is not UTF-8; name its encoding with --encoding."
    if sighting.cell.lstrip().startswith(tuple("<>≤≥")) and is_number(
        encode(sighting.cell.lstrip("<>≤≥= "))
    ):
        return (
            "It is censored, not missing: blanking such values would bias the fit. Replace each "
            "with a number first, such as half of a lower limit of detection."
        )
    token = printable(shlex.quote(sighting.cell)) if len(sighting.cell) <= 30 else "TOKEN"
    hint = f"If it stands for a missing value, pass --na {token}."
    if sighting.rows_after is not None and sighting.rows_after < 3:
        hint += f" If the row is a footer, pass --skip-footer {sighting.rows_after + 1}."
    return hint
