"""Telling measurements from identifiers, flags and codes."""

import math
import re

import numpy as np

from xformcli.core.reasons import Why
from xformcli.summary.column import Summary

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_IDENTIFIER_WORDS = {"id", "ids", "uid", "uuid", "guid", "pid", "key", "sku", "zip", "fips"}
_IDENTIFIER_ENDINGS = {"code", "zipcode", "postcode", "phone", "idx"}
_IDENTIFIER_NAMES = {"index", "rownames", "row", "rowid", "userid", "unnamed0", "indexlevel0"}
_LEAST_SERIAL_ROWS, _MOST_CODES, _LARGEST_CODE = 20, 12, 100


def why_not_a_measurement(name: str, summary: Summary) -> Why | None:
    if not summary.count:
        return Why.EMPTY
    if summary.whole and (_is_named_like_an_identifier(name) or _is_serial(summary)):
        return Why.IDENTIFIER
    # Any two rows have two values, so there they must look like a flag's.
    if len(summary.values) == 2 and (summary.count > 2 or summary.values.tolist() == [0, 1]):
        return Why.FLAG
    return None


def why_auto_leaves_it(summary: Summary) -> Why | None:
    if summary.is_constant:
        return Why.CONSTANT
    values = summary.values
    is_small = (
        summary.whole and len(values) <= _MOST_CODES and np.abs(values).max() <= _LARGEST_CODE
    )
    # Codes repeat, and fill their range.
    if is_small and summary.count >= 2 * len(values) and values[-1] - values[0] < 2 * len(values):
        return Why.SMALL_CODES
    return None


def _is_named_like_an_identifier(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    return bool(words) and (
        words[-1] in _IDENTIFIER_WORDS | _IDENTIFIER_ENDINGS
        or words[0] == "id"
        or "".join(words) in _IDENTIFIER_NAMES
    )


def _is_serial(summary: Summary) -> bool:
    """Every whole number of a range, once each."""
    count = summary.count
    return (
        count >= _LEAST_SERIAL_ROWS
        and summary.max - summary.min == count - 1
        and math.isclose(summary.moments.std**2, (count**2 - 1) / 12, rel_tol=1e-9)
    )
