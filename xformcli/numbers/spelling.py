"""The one function from a cell's bytes to a number, for every way that people write one."""

import math
import re
import unicodedata
from enum import Enum, auto
from typing import NamedTuple

from xformcli.table.text import decode, encode

POINT, COMMA = ".", ","
MISSING_WORDS = frozenset(
    [b"", b"na", b"n/a", b"#n/a", b"#na", b"<na>", b"nan", b"null", b"none", b"-", b".", b"?"]
)

# The single bytes are the same signs in the Windows code pages and Latin-1.
_SPACE = rb"(?:[ \t]|\xc2?\xa0|\xe2\x80[\x89\xaf])"
_MINUS = rb"(?:-|\xe2\x88\x92|\xe2\x80[\x92\x93]|\x96)"
_CURRENCY = rb"(?:(?:US|[ACRS]|NZ|HK)?\$|\xc2?[\xa3\xa5]|\x80|\xe2\x82[\xa0-\xbf])"
_SIGN = rb"(?:\+|%s)" % _MINUS
_CELL = re.compile(
    rb"%(space)s*+(?P<before>(?:(?:%(sign)s|\(|%(currency)s)%(space)s*+){0,3})"
    rb"(?P<digits>[.,]?\d(?:[\d.,]|(?:%(space)s|'|\xe2\x80\x99|\x92)(?=\d))*+)"
    rb"(?:[eE](?P<exponent>%(sign)s?\d{1,4}))?"
    rb"(?P<after>-?(?:%(space)s*+(?:%%|\)|%(currency)s)){0,2})%(space)s*+"
    % {b"space": _SPACE, b"sign": _SIGN, b"currency": _CURRENCY}
)
_SIGNS = re.compile(rb"(%s)|(%s)|([+()%%])" % (_MINUS, _CURRENCY))
_ACCOUNTING_DASH = re.compile(
    rb"(%(currency)s)%(space)s*%(minus)s|%(minus)s%(space)s*(%(currency)s)"
    % {b"space": _SPACE, b"minus": _MINUS, b"currency": _CURRENCY}
)
_FULL_WIDTH = b"\xef\xbc"
_NOT_DIGITS = re.compile(rb"\D")
_INFINITY = re.compile(rb"[+-]?inf(inity)?", re.IGNORECASE)


def _digits_pattern(mark: bytes, other: bytes) -> re.Pattern[bytes]:
    # Groups of three, or of two and then three as in India.
    grouped = (
        rb"[1-9]\d{0,2}(?P<group>[%s]|[^\d.,]+)(?:(?:\d{3}(?P=group))*|(?:\d\d(?P=group))+)\d{3}"
    )
    return re.compile(rb"(?P<whole>\d*|%s)(?:[%s](?P<fraction>\d*))?" % (grouped % other, mark))


_DIGITS = {POINT: _digits_pattern(b".", b","), COMMA: _digits_pattern(b",", b".")}


class Style(Enum):
    """Something about how a cell is written."""

    PARENTHESES = auto()
    THOUSANDS = auto()
    AMBIGUOUS = auto()
    """Its separator could be a decimal mark or could group thousands, and nothing says which."""
    OTHER_MARK = auto()
    """It is a number, but only with the decimal mark that its column does not have."""
    PADDED = auto()
    LEADING_ZEROS = auto()
    LONG_DIGITS = auto()


class Unit(NamedTuple):
    sign: str
    """A currency's, the percent sign, or nothing for a bare number other than zero."""


PERCENT, BARE = Unit("%"), Unit("")


class Spelling(NamedTuple):
    values: dict[str, float]
    """The cell's value under each decimal mark that can read it; empty for text."""
    styles: tuple[Style | Unit, ...] = ()


def read_cell(cell: bytes) -> Spelling:
    if _FULL_WIDTH in cell:
        cell = encode(unicodedata.normalize("NFKC", decode(cell)))
    bare = cell.strip()
    if bare.lower() in MISSING_WORDS:
        return Spelling({POINT: math.nan, COMMA: math.nan})
    if dash := _ACCOUNTING_DASH.fullmatch(bare):
        return Spelling({POINT: 0.0, COMMA: 0.0}, (_currency(dash[1] or dash[2]),))
    if not (match := _CELL.fullmatch(bare)):
        infinite = _INFINITY.fullmatch(bare)
        return Spelling(dict.fromkeys(_DIGITS, float(bare)) if infinite else {})
    found = _SIGNS.findall(match["before"] + match["after"])
    currencies = [_currency(currency) for _, currency, _ in found if currency]
    marks = b"".join(b"-" if minus else other for minus, _, other in found)
    percent = b"%" in marks
    sign = marks.replace(b"%", b"")
    if sign not in (b"", b"+", b"-", b"()") or len(currencies) + marks.count(b"%") > 1:
        return Spelling({})
    exponent = int(re.sub(_MINUS, b"-", match["exponent"] or b"0")) - (2 if percent else 0)
    values = {}
    for mark, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(match["digits"]):
            whole = _NOT_DIGITS.sub(b"", parts["whole"])
            value = float(b"%s.%s0e%d" % (whole, parts["fraction"] or b"", exponent))
            values[mark] = -value if sign in (b"-", b"()") else value
    units = [PERCENT] if percent else currencies
    return Spelling(values, (*units, Style.PARENTHESES) if sign == b"()" else tuple(units))


def _currency(sign: bytes) -> Unit:
    """One spelling for each, whatever the file's encoding."""
    return Unit(sign.decode("cp1252" if len(sign) == 1 else "utf-8").removeprefix("US"))


def is_number(cell: bytes) -> bool:
    return any(not math.isnan(value) for value in read_cell(cell).values.values())


def is_word(cell: bytes) -> bool:
    """Neither a number nor a spelling of missing."""
    return not read_cell(cell).values


def sole_mark(spelling: Spelling) -> str | None:
    """The decimal mark that a cell proves, if only one can read it."""
    return next(iter(spelling.values)) if len(spelling.values) == 1 else None


def is_ambiguous(spelling: Spelling) -> bool:
    values = spelling.values
    return len(values) == 2 and abs(values[POINT] - values[COMMA]) > 0
