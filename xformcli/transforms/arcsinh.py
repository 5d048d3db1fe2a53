"""y = asinh((x − loc)/scale): linear near `loc`, and logarithmic in both tails."""

import math
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, number_or_fit, parameter
from xformcli.transforms.shared.likelihood import Differentiable, at_bound, least_scale, most_likely
from xformcli.transforms.sinh_arcsinh import fit_shape


class Arcsinh(Differentiable):
    name = "arcsinh"
    options: ClassVar = {"loc": number_or_fit, "scale": Node.positive}

    loc: float = parameter(Node.number)
    scale: float = parameter(Node.positive)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Arcsinh":
        loc, scale = given.get("loc", 0.0), given.get("scale")
        if loc == "fit":
            # As δ goes to 0, sinh-arcsinh becomes this transform.
            fixed = {"epsilon": 0.0, "delta": 1e-9} | ({"scale": scale} if scale else {})
            shape = fit_shape(summary, fixed, notify)
            return cls(loc=shape.loc, scale=shape.scale)
        farthest = max(abs(summary.min - loc), abs(summary.max - loc))
        if scale or summary.is_constant:
            return cls(loc=loc, scale=scale or farthest or 1.0)

        def family(log_scale: float) -> Arcsinh:
            return cls(loc=loc, scale=math.exp(log_scale) * farthest)

        # Past 10 times the farthest value, a larger scale only makes the output smaller.
        bounds = math.log(max(least_scale(summary) / farthest, 1e-300)), math.log(10)
        best = most_likely(family, summary, bounds, grid=16)
        if best in bounds:
            notify(at_bound("scale"))
        return family(best)

    def forward(self, x: Floats) -> Floats:
        y = x - self.loc
        y /= self.scale
        return np.arcsinh(y, out=y)

    def inverse(self, y: Floats) -> Floats:
        return np.sinh(y) * self.scale + self.loc

    def log_derivative(self, x: Floats) -> Floats:
        return -np.log(np.hypot(self.scale, x - self.loc))
