"""Numbers such as -999, which stand for a missing value."""

import re
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from xformcli.summary.column import Summary

# What instruments and surveys write: -999, -9999.9, -9.99, -7999, -9900, 9999998, -8888, -32768,
# and the fill values of NetCDF and GIS.
_NINES = re.compile(
    r"-?(?=(\D*9){3})9+(\.9+|\.25|[78])?|-[1-8]9{3,}|-9{2,}0*|-(8{3,}|7{3,}|3276[78])"
    r"|-(?P<digit>[1-6])(?P=digit){3,}|-?(9\.9692\d*e\+36|1e\+(20|3[056])|3\.4028\d*e\+38)"
)
_LESS_TELLING = r"-?9(\.9)?|-?9[89](\.9)?|99[78]|-[1-9]0+|8{3,}|7{3,}|32767|65535"
_PICKED = re.compile(f"{_NINES.pattern}|{_LESS_TELLING}")
_FREQUENT, _FREQUENT_SHARE, _MOST_AT_AN_END = 3, 0.002, 3


class Code(NamedTuple):
    text: str
    is_certain: bool


def missing_codes(summary: Summary) -> list[Code]:
    """Extremes that stand apart from the other values, and that people would pick."""
    if len(summary.values) < 3:
        return []
    return [*_at_one_end(summary, slice(None)), *_at_one_end(summary, slice(None, None, -1))]


def _at_one_end(summary: Summary, inward: slice) -> list[Code]:
    values, weights = summary.values[inward], summary.weights[inward]
    ends = values[: min(_MOST_AT_AN_END, len(values) - 2)].tolist()
    picked = list(takewhile(_PICKED.fullmatch, map(_spelled, ends)))
    is_lone_negative = ends[0] < 0 <= float(values[1]) and ends[0].is_integer()
    for count in range(len(picked) or is_lone_negative, 0, -1):
        codes, rest, is_picked = list(map(_spelled, ends[:count])), values[count:], bool(picked)
        are_nines = all(_NINES.fullmatch(each) for each in codes)
        only_negative = values[count - 1] < 0 <= rest[0]
        gap, width = abs(rest[0] / 2 - values[count - 1] / 2), abs(rest[-1] / 2 - rest[0] / 2)
        # How far the next few values reach shows what an ordinary gap is at this end.
        stretch = abs(rest[min(len(rest) // 4 + 1, 11)] / 2 - rest[0] / 2)
        rows = float(np.sum(weights[:count]))
        is_frequent = rows >= max(_FREQUENT, 0 if are_nines else _FREQUENT_SHARE * summary.count)
        if values[0] < 0 and are_nines:
            is_far = gap > width or (only_negative and gap > 5 * stretch)
        elif values[0] <= -200 and is_picked:
            is_far = gap > 3 * width or (only_negative and gap > 20 * stretch)
        else:
            is_far = are_nines and count == 1 and values[0] > 1000 and gap > 5 * width
        is_telling = are_nines or only_negative
        is_apart = gap > (
            stretch if is_telling and is_picked else 5 * stretch if is_telling else 2 * width
        )
        if (is_frequent and is_apart) or is_far:
            # A fourth decimal keeps --na -9.999 from being read as thousands.
            typed = [re.sub(r"(\.\d{3})$", r"\g<1>0", each) for each in codes]
            return [Code(each, bool(is_frequent and is_far)) for each in typed]
    return []


def _spelled(value: float) -> str:
    """As --na needs it. A fraction gets seven digits, since a float32 has no more."""
    if value.is_integer():
        return repr(value).removesuffix(".0")
    return f"{value:.7g}"
