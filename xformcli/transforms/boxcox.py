"""y = (((x + shift)/pivot)^λ − 1)/λ, after Box and Cox (1964).

The pivot is the geometric mean. It changes the textbook formula only by a scale and an offset,
which standardizing removes, and it keeps every digit of large values with a small spread.
"""

import math
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared import power
from xformcli.transforms.shared.base import Given, Notify, parameter
from xformcli.transforms.shared.formula import blank


class BoxCox(power.Power):
    name = "boxcox"
    options: ClassVar = {"lambda": power.number_or_round, "shift": Node.number}

    shift: float = parameter(Node.number)
    pivot: float = parameter(Node.positive, 1.0)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "BoxCox":
        shift = given["shift"] if "shift" in given else power.default_shift(summary)
        pivot = math.exp(summary.average(np.log(summary.values + shift)))
        if summary.is_constant:
            pivot = summary.min + shift
        exponent = given.get("lambda")
        if not isinstance(exponent, float):
            room, lowest = power.headroom(summary), summary.min + shift
            bounds = power.exponent_bounds(
                summary,
                below=math.log(pivot) - math.log(lowest) - math.log(max(1 - room / lowest, 0.5)),
                above=math.log(summary.max + shift + room) - math.log(pivot),
            )
            exponent = power.fit_exponent(
                lambda trial: cls(lambda_=trial, shift=shift, pivot=pivot),
                summary,
                np.log((summary.values + shift) / pivot),
                bounds,
                notify,
                rounded=exponent == "round",
            )
        return cls(lambda_=exponent, shift=shift, pivot=pivot if given["standardize"] else 1.0)

    @classmethod
    def domain_floor(cls, given: Given) -> float:
        return power.floor_of_shift(given)

    def _logs(self, x: Floats) -> Floats:
        logs = x + self.shift
        logs /= self.pivot
        return np.log(logs, out=logs)

    def forward(self, x: Floats) -> Floats:
        logs = self._logs(x)
        # 0 is outside the domain for every λ.
        return power.power(blank(logs, logs == -np.inf), self.lambda_)

    def inverse(self, y: Floats) -> Floats:
        return np.exp(power.inverse_power(y, self.lambda_)) * self.pivot - self.shift

    def log_derivative(self, x: Floats) -> Floats:
        return (self.lambda_ - 1) * self._logs(x) - math.log(self.pivot)
