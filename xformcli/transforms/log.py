"""y = ln(x + shift)"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, number_or_fit, parameter, plus
from xformcli.transforms.shared.likelihood import Differentiable, least_scale, most_likely
from xformcli.transforms.shared.power import default_shift, floor_of_shift


@dataclass(frozen=True, eq=False, kw_only=True)
class Log(Differentiable):
    name = "log"
    options: ClassVar = {"shift": number_or_fit}

    shift: float = parameter(Node.number)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Log":
        shift = given.get("shift")
        if shift == "fit" and not summary.is_constant:
            return cls._most_likely(summary)
        return cls(shift=shift if isinstance(shift, float) else default_shift(summary))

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
        return np.log(y, out=y)

    def inverse(self, y: Floats) -> Floats:
        return np.exp(y) - self.shift

    def log_derivative(self, x: Floats) -> Floats:
        return -self.forward(x)

    def formula(self) -> str:
        return f"ln({plus('x', self.shift)})"
