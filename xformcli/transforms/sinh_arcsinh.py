"""y = sinh(ε + δ·asinh((x − loc)/scale))/δ, after Jones and Pewsey (2009).

ε removes skew. δ below 1 pulls heavy tails in, and above 1 stretches light ones.
"""

import math
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, parameter
from xformcli.transforms.shared.likelihood import (
    Differentiable,
    at_bound,
    least_scale,
    minimize_from,
)

_KEYS = ("loc", "scale", "epsilon", "delta")
_LEAST_DELTA, _MOST_DELTA, _MOST_EPSILON = 0.01, 4.0, 4.0


class SinhArcsinh(Differentiable):
    name = "sinh-arcsinh"
    options: ClassVar = {
        "loc": Node.number,
        "scale": Node.positive,
        "epsilon": Node.number,
        "delta": Node.positive,
    }

    loc: float = parameter(Node.number)
    scale: float = parameter(Node.positive)
    epsilon: float = parameter(Node.number)
    delta: float = parameter(Node.positive)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "SinhArcsinh":
        return fit_shape(summary, {key: given[key] for key in _KEYS if key in given}, notify)

    @classmethod
    def defaults(cls, given: Given) -> Given:
        return {"standardize": True, "tails": "linear"}

    def _angle(self, x: Floats) -> Floats:
        angle = x - self.loc
        angle /= self.scale
        np.arcsinh(angle, out=angle)
        angle *= self.delta
        angle += self.epsilon
        return angle

    def forward(self, x: Floats) -> Floats:
        y = self._angle(x)
        np.sinh(y, out=y)
        y /= self.delta
        return y

    def inverse(self, y: Floats) -> Floats:
        inner = (np.arcsinh(y * self.delta) - self.epsilon) / self.delta
        return np.sinh(inner) * self.scale + self.loc

    def log_derivative(self, x: Floats) -> Floats:
        return np.log(np.cosh(self._angle(x)) / np.hypot(self.scale, x - self.loc))


def fit_shape(summary: Summary, fixed: Given, notify: Notify) -> SinhArcsinh:
    """The most likely transform that has the `fixed` parameters."""
    if summary.is_constant or len(fixed) == len(_KEYS):
        return SinhArcsinh(
            **{"loc": summary.min, "scale": 1.0, "epsilon": 0.0, "delta": 1.0, **fixed}
        )
    # The search runs in units of the data's own spread, over (loc, ln scale, ε, ln δ).
    centre, unit = summary.median, summary.spread
    standard = summary.map(lambda x: (x - centre) / unit)
    least = math.log(max(least_scale(summary) / unit, 1e-12))
    limits = {
        "loc": (standard.min - 3, standard.max + 3),
        "scale": (least, max(least, 0.0) + 4),
        "epsilon": (-_MOST_EPSILON, _MOST_EPSILON),
        "delta": (math.log(_LEAST_DELTA), math.log(_MOST_DELTA)),
    }
    for key, value in fixed.items():
        moved = {"loc": (value - centre) / unit, "scale": value / unit}.get(key, float(value))
        limits[key] = (math.log(moved) if key in ("scale", "delta") else moved,) * 2
    lower, upper = standard.quantiles([0.02, 0.98])
    starts = [(0, -1, 0, -1.5)]
    if "delta" not in fixed:
        skewed = (lower, -2, 1, -1.5) if upper > -lower else (upper, -2, -1, -1.5)
        starts += [(0, 0, 0, 0.2), skewed]
    best = minimize_from(_loss, standard, starts, list(limits.values()))
    loc, log_scale, epsilon, log_delta = map(float, best)
    found = {
        "loc": centre + loc * unit,
        "scale": math.exp(log_scale) * unit,
        "epsilon": epsilon,
        "delta": math.exp(log_delta),
    }
    for (key, bounds), value in zip(limits.items(), best, strict=True):
        if key not in fixed and value in bounds:
            notify(at_bound(key))
    return SinhArcsinh(**{**found, **fixed})


def _loss(point: Floats, summary: Summary) -> tuple[float, Floats]:
    """Minus the log-likelihood, up to a constant, and its gradient."""
    loc, log_scale, epsilon, log_delta = point
    scale, delta, shares = math.exp(log_scale), math.exp(log_delta), summary.shares
    z = (summary.values - loc) / scale
    inner = np.arcsinh(z)
    angle = epsilon + delta * inner
    sinh, cosh, root = np.sinh(angle), np.cosh(angle), np.cosh(inner)
    centred = sinh - (shares * sinh).sum()
    variance = (shares * centred * centred).sum()
    value = np.log(variance) / 2 - log_delta + log_scale - (shares * np.log(cosh / root)).sum()
    by_angle = shares * (centred * cosh / variance - sinh / cosh)
    by_z = (by_angle * delta + shares * z / root) / root
    gradient = (
        -by_z.sum() / scale,
        1 - (by_z * z).sum(),
        by_angle.sum(),
        delta * (by_angle * inner).sum() - 1,
    )
    return float(value), np.array(gradient)
