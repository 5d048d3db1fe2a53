"""Tails: what a step does past the fitted range, in place of its formula.

At a distance d past an end, the output is that end's plus or minus a rise, which depends on
d/width. `width` is the span in x of the last unit of output.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.summary.column import Summary
from xformcli.transforms.shared.formula import Formula, blank

SLOW_RISE = 0.3
LONGEST_LINE = 1e30
_LEAST_HALF_DISTANCE = 1e-320  # its log is finite


class End(NamedTuple):
    x: float
    y: float
    width: float


@dataclass(frozen=True)
class Tails(ABC):
    """Distances are halved throughout, so that none between two finite values overflows."""

    shape: ClassVar[str]
    low: End
    high: End

    @classmethod
    def fit(
        cls,
        summary: Summary,
        forward: Callable[[Floats], Floats],
        inverse: Callable[[Floats], Floats],
    ) -> Self:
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
        return cls(*(End(*map(float, end)) for end in zip(x, y, widths, strict=True)))

    @abstractmethod
    def plain_rise(self, distance: Floats, width: float) -> Floats:
        """The rise for people to read, without the care that float64 needs."""

    @abstractmethod
    def _rise(self, half_distance: Floats, width: float) -> Floats: ...

    @abstractmethod
    def _half_distance(self, rise: Floats, width: float) -> Floats: ...

    def extend_forward(self, x: Floats, y: Floats) -> Floats:
        """`y`, overwritten where `x` is past either end."""
        y = _overwrite(y, x < self.low.x, x, self.low, partial(self._forward, -1))
        return _overwrite(y, x > self.high.x, x, self.high, partial(self._forward, 1))

    def extend_inverse(self, y: Floats, x: Floats) -> Floats:
        """`x`, overwritten where `y` is past either end."""
        x = _overwrite(x, y < self.low.y, y, self.low, partial(self._inverse, -1))
        return _overwrite(x, y > self.high.y, y, self.high, partial(self._inverse, 1))

    def _forward(self, sign: int, x: Floats, end: End) -> Floats:
        half_distance = np.maximum(np.abs(x / 2 - end.x / 2), _LEAST_HALF_DISTANCE)
        return self._rise(half_distance, end.width) * sign + end.y

    def _inverse(self, sign: int, y: Floats, end: End) -> Floats:
        half = self._half_distance(np.abs(y - end.y), end.width) * sign + end.x / 2
        # Rounding must not carry the largest float over the edge.
        most = sys.float_info.max / 2
        return blank(np.clip(half, -most, most), np.abs(half) > most * (1 + 1e-9)) * 2


class SlowTails(Tails):
    """Outliers stay small, and the inverse is exponential."""

    shape = "slow"

    def plain_rise(self, distance: Floats, width: float) -> Floats:
        return SLOW_RISE * np.log1p(distance / (SLOW_RISE * width))

    def _rise(self, half_distance: Floats, width: float) -> Floats:
        ratio = np.log(half_distance) - np.log(SLOW_RISE * width / 2)
        rise: Floats = SLOW_RISE * np.logaddexp(0, ratio)
        return rise

    def _half_distance(self, rise: Floats, width: float) -> Floats:
        rise = rise / SLOW_RISE
        half: Floats = -np.exp(rise + np.log(SLOW_RISE * width / 2)) * np.expm1(-rise)
        return half


class LinearTails(Tails):
    """Past a rise of 1e30 the line goes on as a logarithm, so that no finite x overflows."""

    shape = "linear"

    def plain_rise(self, distance: Floats, width: float) -> Floats:
        return distance / width

    def _rise(self, half_distance: Floats, width: float) -> Floats:
        longest = np.minimum(width * (LONGEST_LINE / 2), sys.float_info.max)
        far = LONGEST_LINE * (1 + np.log(half_distance) - np.log(longest))
        return np.where(half_distance > longest, far, half_distance / width * 2)

    def _half_distance(self, rise: Floats, width: float) -> Floats:
        far = np.exp(rise / LONGEST_LINE + (np.log(width) + math.log(LONGEST_LINE / 2) - 1))
        return np.where(rise > LONGEST_LINE, far, rise / 2 * width)


TAILS: dict[str, type[Tails]] = {kind.shape: kind for kind in (LinearTails, SlowTails)}
TAIL_CHOICES = (*TAILS, "formula")


def _overwrite(
    results: Floats, rows: Mask, values: Floats, end: End, tail: Callable[[Floats, End], Floats]
) -> Floats:
    if isinstance(values, Formula):
        return np.where(rows, tail(values, end), results)
    if rows.any():
        # An end's numbers are arrays when each row has its own group's fit.
        numbers: Any = (np.broadcast_to(number, rows.shape)[rows] for number in end)
        results[rows] = tail(values[rows], End(*numbers))
    return results
