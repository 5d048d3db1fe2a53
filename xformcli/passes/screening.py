"""Which values are invalid and which rows are dropped, for every pass alike."""

import math
from collections.abc import Collection, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.core.errors import DataError, counted, quote
from xformcli.table import WHOLE_ROWS, BlockFindings, Findings, Seen


class Screened(NamedTuple):
    keep: Mask | None
    """The rows that are not dropped, or None for all."""
    gaps: Mapping[int, Mask]
    """With the invalid values that are blanked. A column that has none is left out."""


def screen(
    values: Mapping[int, Floats],
    gaps: Mapping[int, Mask],
    invalid: Mapping[int, Mask],
    dropping: Collection[int],
    blanks_invalid: bool,
    found: BlockFindings,
) -> Screened:
    """An invalid value counts only if no gap drops its row. Once blanked, it is a gap itself."""

    def kept(missing: Mapping[int, Mask]) -> Mask | None:
        drops = [rows for position, rows in missing.items() if position in dropping]
        return ~reduce(np.logical_or, drops) if drops else None

    keep = kept(gaps)
    for position, rows in invalid.items():
        found.find_invalid(position, rows if keep is None else rows & keep, values[position])
    if blanks_invalid and invalid:
        gaps = {**gaps, **{at: rows | gaps.get(at, False) for at, rows in invalid.items()}}
        keep = kept(gaps)
    if keep is not None:
        found.count(WHOLE_ROWS, Seen.DROPPED, ~keep)
    return Screened(keep, gaps)


def invalid_error(
    findings: Findings, position: int, name: str, problem: str, hint: str
) -> DataError:
    value, others = findings.invalid[position][0], findings.counts[position, Seen.INVALID] - 1
    if math.isinf(value):
        problem, hint = "is infinite", ""
    also = f" (with {counted(others, 'more invalid value')})" if others else ""
    return DataError(
        f"{findings.firsts[position][Seen.INVALID].place}, column {quote(name)}: "
        f"{repr(value).removesuffix('.0')} {problem}{also}",
        f"{hint} --invalid missing blanks such values, and --invalid clip takes the nearest "
        "fitted one.".strip(),
    )
