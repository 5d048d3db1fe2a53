"""Slow tails: past the fitted range, y = y_end ± 0.3·ln(1 + d/(0.3·width)).

d is the distance past the end, and `width` the span in x of the last unit of output.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import plus

RISE = 0.3


class End(NamedTuple):
    x: float
    y: float
    width: float


@dataclass(frozen=True)
class SlowTails:
    low: End
    high: End

    @classmethod
    def fit(
        cls,
        summary: Summary,
        forward: Callable[[Floats], Floats],
        inverse: Callable[[Floats], Floats],
    ) -> "SlowTails":
        x = summary.values[[0, -1]]
        y = forward(x)
        widths = np.abs(x) + (x == 0)
        if y[1] > y[0]:
            # Where the whole output spans less than a unit, its mean slope stands in.
            unit = min(1.0, y[1] - y[0])
            widths = np.abs(x - inverse(y + np.array([unit, -unit]))) / unit
            widths = np.fmax(widths, (x[1] - x[0]) * 1e-12)
        if not (np.isfinite(widths).all() and widths.all()):
            raise OverflowError
        return cls(*(End(*map(float, end)) for end in zip(x, y, widths, strict=True)))

    def formulas(self) -> list[str]:
        return [
            f"for x {side} {end.x:.6g}: y = {end.y:.6g} {sign} "
            f"{RISE}*ln(1 + |{plus('x', -end.x)}|/{RISE * end.width:.6g})"
            for side, sign, end in (("<", "-", self.low), (">", "+", self.high))
        ]

    def extend_forward(self, x: Floats, y: Floats) -> None:
        """Overwrite `y` where `x` is past either end."""
        for beyond, sign, end in ((x < self.low.x, -1, self.low), (x > self.high.x, 1, self.high)):
            if beyond.any():
                end_x, end_y, width = _at(beyond, end)
                # In halves and logs, so that no finite x overflows.
                ratio = np.log(np.abs(x[beyond] / 2 - end_x / 2)) - np.log(RISE * width / 2)
                y[beyond] = end_y + sign * RISE * np.logaddexp(0, ratio)

    def extend_inverse(self, y: Floats, x: Floats) -> None:
        """Overwrite `x` where `y` is past either end."""
        for beyond, sign, end in ((y < self.low.y, -1, self.low), (y > self.high.y, 1, self.high)):
            if beyond.any():
                end_x, end_y, width = _at(beyond, end)
                rise = np.abs(y[beyond] - end_y) / RISE
                x[beyond] = end_x - sign * np.exp(rise + np.log(RISE * width)) * np.expm1(-rise)


def _at(rows: Mask, end: End) -> list[Any]:
    """An end's numbers, which are arrays when each row has its own group's fit."""
    return [np.broadcast_to(number, rows.shape)[rows] for number in end]
