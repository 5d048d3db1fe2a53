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
    def fit(cls, shape: str, summary: Summary, forward: Curve, inverse: Curve) -> "Tails":
        x = summary.values[[0, -1]]
        y = forward(x)
        widths = np.where(x == 0, 1.0, np.abs(x))
        if y[1] > y[0]:
            # Where the whole output spans less than a unit, its mean slope stands in.
            unit = min(1.0, y[1] - y[0])
            widths = np.abs(x - inverse(y + np.array([unit, -unit]))) / unit
            widths = np.fmax(widths, (x[1] - x[0]) * 1e-12)
        if not (np.isfinite(widths).all() and widths.all()):
            raise OverflowError
        if shape == WIDE:
            shape, widths = "linear", (2 * widths).clip(summary.moments.std, sys.float_info.max)
        return cls(shape, *(End(*map(float, end)) for end in zip(x, y, widths, strict=True)))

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
