"""y = ln(x + shift), or its logarithm to another base."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, number_or_fit, parameter
from xformcli.transforms.shared.likelihood import Differentiable, least_scale, most_likely
from xformcli.transforms.shared.power import default_shift, floor_of_shift

_EXACT = {2: np.log2, 10: np.log10}


NAMED_SHIFTS: dict[str, Callable[[Summary], float]] = {
    "gap": lambda summary: (float(summary.values[1]) - summary.min) / 4 - summary.min,
    "near": lambda summary: summary.distance_quantile(summary.min, 0.5) / 10 - summary.min,
}


def _shift(node: Node) -> float | str:
    return str(node.value) if node.value in NAMED_SHIFTS else number_or_fit(node)


def _base(node: Node) -> float:
    """The usual bases are ints, so that fits which differ in them are never run as one."""
    base = math.e if node.value == "e" else node.number()
    if base <= 1:
        node.fail("must be above 1")
    return int(base) if base in _EXACT else base


class Log(Differentiable):
    name = "log"
    options: ClassVar = {"shift": _shift, "base": _base}

    shift: float = parameter(Node.number)
    base: float | None = parameter(_base, None)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Log":
        shift, base = given.get("shift"), given.get("base")
        if shift == "fit" and not summary.is_constant:
            return replace(cls._most_likely(summary), base=base)
        if shift in NAMED_SHIFTS and not summary.is_constant:
            shift = float(NAMED_SHIFTS[shift](summary))
        return cls(shift=shift if isinstance(shift, float) else default_shift(summary), base=base)

    @classmethod
    def _most_likely(cls, summary: Summary) -> "Log":
        def family(log_room: float) -> Log:
            return cls(shift=math.exp(log_room) * summary.spread - summary.min)

        nearest = min(least_scale(summary), summary.distance_quantile(summary.min, 0.1))
        least = math.log(max(nearest, abs(summary.min) * 1e-9) / summary.spread)
        return family(most_likely(family, summary, (least, max(least, 5.0)), grid=12))

    @classmethod
    def domain_floor(cls, given: Given) -> float:
        return floor_of_shift(given)

    def forward(self, x: Floats) -> Floats:
        y = x + self.shift
        if isinstance(self.base, int):
            return _EXACT[self.base](y, out=y)
        return np.log(y, out=y) if self.base is None else np.log(y) / np.log(self.base)

    def inverse(self, y: Floats) -> Floats:
        return (np.exp(y) if self.base is None else np.power(self.base, y)) - self.shift

    def log_derivative(self, x: Floats) -> Floats:
        return -np.log((x + self.shift) * math.log(self.base or math.e))
