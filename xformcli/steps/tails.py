"""Tails: what a step does past the fitted range, in place of its formula.

At a distance d past an end, linear tails rise by d/width, where `width` is the span in x of the
last unit of output. After 1e30 they go on as a logarithm, so that no finite x overflows. Slow tails
rise by 0.3·ln(1 + d/(0.3·width)): outliers stay small, and the inverse is exponential.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.summary.column import Summary
from xformcli.transforms.shared.formula import Formula, blank, shown_as

SLOW, WIDE = "slow", "wide"
TAIL_SHAPES = ("linear", SLOW)
TAIL_CHOICES = (*TAIL_SHAPES, WIDE, "formula")
_SLOW_RISE, _LONGEST_LINE = 0.3, 1e30
_LEAST_HALF_DISTANCE = 1e-320  # its log is finite

Curve = Callable[[Floats], Floats]


class End(NamedTuple):
    x: float
    y: float
    width: float


@dataclass(frozen=True)
class Tails:
    """Distances are halved throughout, so that none between two finite values overflows."""

    shape: str
    low: End
    high: End

    @classmethod
    def fit(
        cls, shape: str, summary: Summary, bottom: float, top: float, inverse: Curve
    ) -> "Tails":
        """`bottom` and `top` are the outputs at the ends."""
        low, high = summary.min, summary.max
        widths = [abs(low) or 1.0, abs(high) or 1.0]
        if top > bottom:
            # Where the whole output spans less than a unit, its mean slope stands in.
            unit, least = min(1.0, top - bottom), (high - low) * 1e-12
            above, below = inverse(np.array([bottom + unit, top - unit])).tolist()
            widths = [max(least, abs(gap) / unit) for gap in (low - above, high - below)]
        if not all(0 < width < math.inf for width in widths):
            raise OverflowError
        if shape == WIDE:
            shape, std = "linear", summary.moments.std
            widths = [min(max(2 * width, std), sys.float_info.max) for width in widths]
        return cls(shape, End(low, bottom, widths[0]), End(high, top, widths[1]))

    def extend_forward(self, x: Floats, y: Floats) -> Floats:
        """`y`, overwritten where `x` is past either end."""
        y = _overwrite(y, x < self.low.x, x, self.low, partial(self.forward_past, -1))
        return _overwrite(y, x > self.high.x, x, self.high, partial(self.forward_past, 1))

    def extend_inverse(self, y: Floats, x: Floats) -> Floats:
        """`x`, overwritten where `y` is past either end."""
        x = _overwrite(x, y < self.low.y, y, self.low, partial(self._inverse_past, -1))
        return _overwrite(x, y > self.high.y, y, self.high, partial(self._inverse_past, 1))

    def forward_past(self, sign: int, x: Floats, end: End) -> Floats:
        half, width = np.maximum(np.abs(x / 2 - end.x / 2), _LEAST_HALF_DISTANCE), end.width
        if self.shape == SLOW:
            unit = _SLOW_RISE * width
            logs = np.logaddexp(0, np.log(half) - np.log(unit / 2))
            rise = _SLOW_RISE * shown_as(logs, lambda: np.log1p(abs(x - end.x) / unit))
        else:
            longest = np.minimum(width * (_LONGEST_LINE / 2), sys.float_info.max)
            far = _LONGEST_LINE * (1 + np.log(half) - np.log(longest))
            rise = np.where(half > longest, far, half / width * 2)
            rise = shown_as(rise, lambda: abs(x - end.x) / width)
        return end.y + rise if sign > 0 else end.y - rise

    def _inverse_past(self, sign: int, y: Floats, end: End) -> Floats:
        rise, width = np.abs(y - end.y), end.width
        if self.shape == SLOW:
            logs = rise / _SLOW_RISE
            half = -np.exp(logs + np.log(_SLOW_RISE * width / 2)) * np.expm1(-logs)
        else:
            far = np.exp(rise / _LONGEST_LINE + (np.log(width) + math.log(_LONGEST_LINE / 2) - 1))
            half = np.where(rise > _LONGEST_LINE, far, rise / 2 * width)
        # Rounding must not carry the largest float over the edge.
        half, most = half * sign + end.x / 2, sys.float_info.max / 2
        return blank(np.clip(half, -most, most), np.abs(half) > most * (1 + 1e-9)) * 2


def _overwrite(
    results: Floats, rows: Mask, values: Floats, end: End, tail: Callable[[Floats, End], Floats]
) -> Floats:
    if isinstance(values, Formula):
        results[rows] = tail(values, end)
    elif rows.any():
        # An end's numbers are arrays when each row has its own group's fit.
        numbers: Any = (np.broadcast_to(number, rows.shape)[rows] for number in end)
        results[rows] = tail(values[rows], End(*numbers))
    return results
