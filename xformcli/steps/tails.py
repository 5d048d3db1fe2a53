"""Tails: what a step does past the fitted range, in place of its formula.

At a distance d past an end, the output is that end's plus or minus a rise, which depends on
d/width. `width` is the span in x of the last unit of output.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import plus

SLOW_RISE = 0.3
LONGEST_LINE = 1e30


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
    def _rise(self, half_distance: Floats, width: Floats) -> Floats: ...

    @abstractmethod
    def _half_distance(self, rise: Floats, width: Floats) -> Floats: ...

    @abstractmethod
    def _rise_formula(self, end: End) -> str: ...

    def formulas(self) -> list[str]:
        return [
            f"for x {side} {end.x:.6g}: y = {end.y:.6g} {sign} {self._rise_formula(end)}"
            for side, sign, end in (("<", "-", self.low), (">", "+", self.high))
        ]

    def extend_forward(self, x: Floats, y: Floats) -> None:
        """Overwrite `y` where `x` is past either end."""
        for beyond, sign, end in ((x < self.low.x, -1, self.low), (x > self.high.x, 1, self.high)):
            if beyond.any():
                end_x, end_y, width = _at(beyond, end)
                y[beyond] = end_y + sign * self._rise(np.abs(x[beyond] / 2 - end_x / 2), width)

    def extend_inverse(self, y: Floats, x: Floats) -> None:
        """Overwrite `x` where `y` is past either end."""
        for beyond, sign, end in ((y < self.low.y, -1, self.low), (y > self.high.y, 1, self.high)):
            if beyond.any():
                end_x, end_y, width = _at(beyond, end)
                half = end_x / 2 + sign * self._half_distance(np.abs(y[beyond] - end_y), width)
                # Rounding must not carry the largest float over the edge.
                most = sys.float_info.max / 2
                x[beyond] = 2 * np.where(
                    np.abs(half) < most * (1 + 1e-9), half.clip(-most, most), half
                )


class SlowTails(Tails):
    """rise = 0.3·ln(1 + d/(0.3·width)): outliers stay small, and the inverse is exponential."""

    shape = "slow"

    def _rise(self, half_distance: Floats, width: Floats) -> Floats:
        ratio = np.log(half_distance) - np.log(SLOW_RISE * width / 2)
        return SLOW_RISE * np.logaddexp(0, ratio)

    def _half_distance(self, rise: Floats, width: Floats) -> Floats:
        rise = rise / SLOW_RISE
        return -np.exp(rise + np.log(SLOW_RISE * width / 2)) * np.expm1(-rise)

    def _rise_formula(self, end: End) -> str:
        return f"{SLOW_RISE}*ln(1 + |{plus('x', -end.x)}|/{SLOW_RISE * end.width:.6g})"


class LinearTails(Tails):
    """rise = d/width. Past 1e30 it goes on as a logarithm, so that no finite x overflows."""

    shape = "linear"

    def _rise(self, half_distance: Floats, width: Floats) -> Floats:
        line = half_distance / width * 2
        excess = np.log(half_distance) - np.log(width) - math.log(LONGEST_LINE / 2)
        return np.where(line > LONGEST_LINE, LONGEST_LINE * (1 + excess), line)

    def _half_distance(self, rise: Floats, width: Floats) -> Floats:
        far = np.exp(rise / LONGEST_LINE - 1 + np.log(width) + math.log(LONGEST_LINE / 2))
        return np.where(rise > LONGEST_LINE, far, rise / 2 * width)

    def _rise_formula(self, end: End) -> str:
        return f"|{plus('x', -end.x)}|/{end.width:.6g}"


TAILS: dict[str, type[Tails]] = {kind.shape: kind for kind in (LinearTails, SlowTails)}
TAIL_CHOICES = (*TAILS, "formula")


def _at(rows: Mask, end: End) -> list[Any]:
    """An end's numbers, which are arrays when each row has its own group's fit."""
    return [np.broadcast_to(number, rows.shape)[rows] for number in end]
