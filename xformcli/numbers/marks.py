"""Every decision about the decimal mark, in cells and in options, read or written.

A cell such as 1,234 can be read two ways. It is settled by --decimal, or else by another cell of
its column in its own file that only one mark can read, or else by what `fit` stored for a file
with that delimiter. Failing those, it is an error.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from xformcli.core.errors import UsageError, quote
from xformcli.numbers.spelling import COMMA, POINT, is_ambiguous, read_cell, sole_mark
from xformcli.params import EITHER_MARK
from xformcli.table import Convention, Part
from xformcli.table.text import encode

ASK_FOR_THE_MARK = "Say which is the decimal mark: --decimal . or --decimal ,"
COULD_BE_EITHER = "could have a decimal mark or a thousands separator"


class MarkInUse(NamedTuple):
    """A finding: files of this convention have a column with this mark."""

    convention: Convention
    mark: str


def convention_of(
    delimiter: str, first_cells: Iterable[bytes], given: str | None, is_one_column: bool
) -> Convention:
    if given or delimiter == ",":  # there, a quoted "1,2" says nothing of the other columns
        return Convention(delimiter, given, is_one_column)
    proofs = [sole_mark(read_cell(cell)) for cell in first_cells if b"," in cell or b"." in cell]
    points, commas = proofs.count(POINT), proofs.count(COMMA)
    mark = COMMA if commas > points else POINT if points else None
    return Convention(delimiter, mark, is_one_column)


def doubts_points(convention: Convention | None, stored: Mapping[str, str] | None = None) -> bool:
    """Whether 1.234 needs settling, as 1,234 always does. `stored` has marks by delimiter."""
    if convention is None:
        return False
    (delimiter, mark, _), key = convention, convention.key
    if stored and (key in stored or key != ","):
        marks = [stored[key]] if key in stored else stored.values()
        if any(each != POINT for each in marks):
            return True
    return mark == COMMA or (delimiter == ";" and not mark)


def stored_mark(convention: Convention | None, stored: Mapping[str, str]) -> str | None:
    keys = (convention.key, convention.delimiter) if convention else (",",)
    mark = next((stored[key] for key in keys if key in stored), None)
    return None if mark == EITHER_MARK else mark


def marks_to_store(
    used: Collection[MarkInUse], has_thousands: bool, with_commas: Collection[str]
) -> dict[str, str]:
    """A column's marks by delimiter, less the points that no later file could doubt.

    A column of whole numbers proves no mark, which is a doubt among files `with_commas`.
    """
    marks: dict[str, str] = {}
    needed = set()
    for convention, mark in used:
        delimiter = convention.key
        marks[delimiter] = mark if marks.get(delimiter, mark) == mark else EITHER_MARK
        if mark == COMMA or has_thousands or delimiter == ";" or doubts_points(convention):
            needed.add(delimiter)
    unproved = {key: EITHER_MARK for key in with_commas if key not in marks}
    return dict(sorted(({key: marks[key] for key in needed} | unproved).items()))


def keys_with_commas(parts: Iterable[Part]) -> set[str]:
    conventions = filter(None, (part.convention for part in parts))
    return {each.key for each in conventions if each.mark == COMMA}


def output_mark(read: Convention | None, delimiter: str, of_columns: Collection[str]) -> str:
    """For new numbers. The selected columns' own marks outrank the rest of the file's."""
    if read is None or (delimiter == "," and read.delimiter != ","):
        return POINT
    return next(iter(of_columns)) if len(set(of_columns)) == 1 else read.mark or POINT


def typed_number(typed: str, mark: str | None, is_doubted: bool = False) -> float | None:
    """A number in an option, by the rules for a cell. None if it is not a number."""
    spelling = read_cell(encode(typed))
    if not is_ambiguous(spelling):
        return next(iter(spelling.values.values()), None)
    if not mark and (is_doubted or COMMA in typed):
        raise UsageError(f"{quote(typed)} {COULD_BE_EITHER}", ASK_FOR_THE_MARK)
    return spelling.values[mark or POINT]


def with_point(typed: str, mark: str | None, is_doubted: bool) -> str:
    """An option as it was typed, or respelled where a decimal point would misread it."""
    number = typed_number(typed, mark, is_doubted)
    is_changed = is_ambiguous(read_cell(encode(typed))) and number != typed_number(typed, POINT)
    return repr(number) if is_changed else typed
