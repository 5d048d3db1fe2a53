"""Where a formula is safe to run.

NumPy answers NaN or infinity where an engine would stop the whole query. A step is monotonic, so
the inputs that have an answer are one interval, and bisection finds its ends to the last bit.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.transforms.shared.formula import Formula, blank, variable

# For a params file that gives no fitted range to start from.
_LIKELY_INPUTS = (0.5, 1e9, 1e150)


def evaluate(term: Any, x: Floats, strictly: bool = False) -> Any:
    """`strictly` gives NaN where any intermediate result is infinite."""
    if not isinstance(term, Formula):
        return term
    if term.function is variable:
        return x
    operands = [evaluate(operand, x, strictly) for operand in term.operands]
    if term.function in (np.interp, np.searchsorted):
        return 0 * operands[0 if term.function is np.interp else 1]  # finite if its input is
    result = term.function(*operands)
    return blank(result, np.isinf(result)) if strictly and result.dtype != bool else result


def guarded(formula: Any, x: Any, inside: Floats) -> tuple[Any, Floats, Floats]:
    """The formula made safe from its least to its greatest valid input, and those two.

    Each array has an item for each fit that the formula stands for.
    """

    def is_safe(values: Floats) -> Any:
        return np.isfinite(evaluate(formula, values, strictly=True))

    for likely in _LIKELY_INPUTS:
        inside = np.where(is_safe(inside), inside, likely)
    farthest = np.outer([-1, 1], np.full(len(inside), sys.float_info.max))
    valid = _last_valid(lambda values: np.isfinite(evaluate(formula, values)), inside, farthest)
    safe = _last_valid(is_safe, inside, valid)
    # Between the two the answer comes by way of an infinity, and so is the formula's limit.
    for end, past in enumerate((x < safe[0], x > safe[1])):
        if (safe[end] != valid[end]).any():
            formula = np.where(past, evaluate(formula, valid[end]), formula)
    return formula, *valid


def _last_valid(is_valid: Callable[[Floats], Any], inside: Floats, outside: Floats) -> Floats:
    good = _flip(np.where(is_valid(outside), outside, inside).view(np.int64))
    bad = _flip(outside.view(np.int64))
    while ((middle := (good >> 1) + (bad >> 1) + (good & bad & 1)) != np.minimum(good, bad)).any():
        holds = is_valid(_flip(middle).view(np.float64))
        good, bad = np.where(holds, middle, good), np.where(holds, bad, middle)
    found: Floats = _flip(good).view(np.float64)
    return found


def _flip(bits: Any) -> Any:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)
