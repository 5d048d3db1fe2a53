"""Telling measurements from identifiers, flags and codes."""

import math
import re

import numpy as np

from xformcli.core.reasons import Why
from xformcli.summary.column import Summary
from xformcli.summary.points import EXACT_ENDS

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LEAST_SERIAL_ROWS, _MOST_CODES, _LARGEST_CODE = 20, 12, 100
_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])([0-2]\d([0-5]\d){1,2})?)?")
_LEAST_DATES, _NO_DATES = 3, {"0", "99991231", "99999999"}
# These match a name's words, in lower case and joined by spaces.
_UNITS = "subject|subj|participant|respondent|patient|sample|specimen|case|serial|seq|row"
_NUMBERED = "record|obs|observation|sequence|account|order|invoice|customer|employee|id|phone"
_NUMBERED += "|telephone|tel|mobile|card"
_IDENTIFIER = re.compile(
    r"id .*|(.* )?(ids?|uu?id|guid|pid|key|sku|zip|fips|code|zipcode|postcode|phone|idx|ssn|seqn)"
    r"|(.* )?(plz|postal|ean|upc|gtin|isbn|imei)"
    rf"|(.* )?({_UNITS}|{_NUMBERED}) ?(number|num|no|nr|nbr|id)|{_UNITS}"
    r"|index|row ?names|userid|unnamed 0|index level 0|nr"
)
# With the values that each may hold, since "day" can as well name a count of days.
_NAMED_FIELDS = [
    (Why.COORDINATE, r"(.* )?(lat|latitude)( .*)?", -90, 90),
    (Why.COORDINATE, r"(.* )?(lon|lng|longitude)( .*)?|(.* )?long", -180, 360),
    (Why.CALENDAR, r"year|yr", 0, 2300),
    (Why.CALENDAR, r"(.* )?(year|yr).*", 1000, 2300),
    (Why.CALENDAR, r"(.* )?(month|mo|quarter|weekday|dow|day ?of ?week)|(month|mo) .*", 0, 12),
    (Why.CALENDAR, r"(.* )?(day|hour|day ?of ?month|hour ?of ?day)", 0, 31),
    (Why.CALENDAR, r"(.* )?(week|week ?of ?year|minute)", 0, 60),
    (Why.CALENDAR, r"(.* )?(doy|yday|day ?of ?year)", 0, 366),
    (Why.CALENDAR, r"(.* )?(date|datetime|timestamp)( num)?", 1000, math.inf),
]


def why_not_a_measurement(name: str, summary: Summary) -> Why | None:
    if not summary.count:
        return Why.EMPTY
    if summary.whole and (summary.min, summary.max) == (0, 1):
        return Why.FLAG
    if summary.whole and (_IDENTIFIER.fullmatch(_words(name)) or _is_serial(summary)):
        return Why.IDENTIFIER
    return Why.DATES if summary.whole and _is_dates(summary) else None


def why_only_scaled(
    name: str, summary: Summary, by_glob: bool = True, for_models: bool = True
) -> Why | None:
    """Why `auto` should give a column z-scores, whatever its shape."""
    values, words = summary.values, _words(name)
    # A rate, such as "visits per month", is no month.
    if for_models and "per" not in words.split():
        for why, pattern, low, high in _NAMED_FIELDS:
            if low <= summary.min and summary.max <= high and re.fullmatch(pattern, words):
                return why
        if summary.whole and 1800 <= summary.min < summary.max <= 2100:
            return Why.CALENDAR  # years, by whatever name
    if len(values) == 2:
        return Why.TWO_VALUES
    is_small = (
        summary.whole and len(values) <= _MOST_CODES and np.abs(values).max() <= _LARGEST_CODE
    )
    # Codes repeat, and fill their range.
    is_codes = is_small and summary.count >= 2 * len(values) > summary.max - summary.min
    return Why.SMALL_CODES if by_glob and is_codes else None


def _words(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()


def _is_dates(summary: Summary) -> bool:
    """As in 20240131 or 202401, which leap at each new year. The outermost points are exact."""
    ends = [*summary.values[:EXACT_ENDS].tolist(), *summary.values[-EXACT_ENDS:].tolist()]
    dates = {f"{each:.0f}" for each in ends} - _NO_DATES
    return len(dates) >= _LEAST_DATES and all(map(_DATE.fullmatch, dates))


def _is_serial(summary: Summary) -> bool:
    """Every whole number of a range, once each."""
    count = summary.count
    return (
        count >= _LEAST_SERIAL_ROWS
        and summary.max - summary.min == count - 1
        and math.isclose(summary.moments.std**2, (count**2 - 1) / 12, rel_tol=1e-9)
    )
