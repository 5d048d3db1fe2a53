"""ψ(x) = expm1(k·u)/k, with u = sign(x)·ln(1 + |x|), and k = λ from 0 up and λ − 2 below 0.

After Yeo and Johnson (2000). The output is (ψ(x) − ψ(pivot))/exp(k·u at the pivot): a pivot
inside one-signed data keeps its digits, and a pivot of 0 gives ψ itself.
"""

import math
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared import power
from xformcli.transforms.shared.base import Given, Notify, parameter
from xformcli.transforms.shared.formula import Formula, shown_as
from xformcli.transforms.shared.likelihood import Bounds


class YeoJohnson(power.Power):
    name = "yeojohnson"
    options: ClassVar = {"lambda": power.number_or_round}

    pivot: float = parameter(Node.number, 0.0)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "YeoJohnson":
        logs = _signed_log(summary.values)
        one_signed = summary.min >= 0 or summary.max <= 0
        pivot = float(_signed_exp(summary.average(logs))) if one_signed else 0.0
        exponent = given.get("lambda")
        if not isinstance(exponent, float):
            exponent = power.fit_exponent(
                lambda trial: cls(lambda_=trial, pivot=pivot),
                summary,
                logs,
                _bounds(summary, pivot),
                notify,
                rounded=exponent == "round",
            )
        return cls(lambda_=exponent, pivot=pivot if given["standardize"] else 0.0)

    def _exponent(self, u: Floats) -> Floats | float:
        is_negative = u < 0
        return self.lambda_ - np.where(is_negative, 2.0, 0.0) if is_negative.any() else self.lambda_

    def _frame(self) -> tuple[Floats, Floats, Floats]:
        """u at the pivot; the output at x = 0; and the factor that takes ψ to the output."""
        origin = _signed_log(np.atleast_1d(self.pivot))
        exponent = self._exponent(origin)
        return origin, power.power(-origin, exponent), np.exp(-exponent * origin)

    def forward(self, x: Floats) -> Floats:
        if isinstance(x, Formula):
            return self._formula(x)
        exponent = self._exponent(x)
        if not np.any(self.pivot):
            return power.power(_signed_log(x), exponent)
        # u(x) − u(pivot), in a form that keeps the digits of a small difference.
        gap = x - self.pivot
        y = power.power(_signed_log(gap / (1 + np.minimum(np.abs(x), abs(self.pivot)))), exponent)
        if (across := (x < 0) != (self.pivot < 0)).any():
            _, at_zero, factor = self._frame()
            beyond_zero = np.where(x == 0, 0, factor * power.power(_signed_log(x), exponent))
            y = np.where(across, at_zero + beyond_zero, y)
        return y

    def inverse(self, y: Floats) -> Floats:
        if isinstance(y, Formula):
            return self._inverse_formula(y)
        origin, at_zero, factor = self._frame()
        exponent, side = self._exponent(y - at_zero), np.where(origin < 0, -1, 1)
        step = np.expm1(side * power.inverse_power(y, exponent))
        x: Floats = self.pivot + (side + self.pivot) * step
        if (across := (y < at_zero) != (origin < 0)).any():
            x = np.where(
                across, _signed_exp(power.inverse_power((y - at_zero) / factor, exponent)), x
            )
        return x

    def log_derivative(self, x: Floats) -> Floats:
        u, origin = _signed_log(x), _signed_log(np.atleast_1d(self.pivot))
        return self._exponent(u) * u - self._exponent(origin) * origin - np.abs(u)

    def _sides(self) -> list[tuple[int, float, float, float, float]]:
        """Below 0 and from 0 up: the sign, the power, the |x| that the power is measured from,
        the output there, and the factor on the power. A formula states the two sides apart,
        where arrays take both in one pass."""
        _, at_zero, factor = (each.item() for each in self._frame())
        return [
            (sign, k, abs(self.pivot), 0.0, 1.0)
            if sign * self.pivot >= 0
            else (sign, k, 0.0, at_zero, factor)
            for sign, k in ((-1, 2 - self.lambda_), (1, self.lambda_))
        ]

    def _formula(self, x: Floats) -> Floats:
        below, above = (
            power.power(_log_ratio(x if sign > 0 else -x, start), k) * (sign * factor) + level
            for sign, k, start, level, factor in self._sides()
        )
        return np.where(x < 0, below, above)

    def _inverse_formula(self, y: Floats) -> Floats:
        below, above = (
            np.expm1(power.inverse_power((y - level) / (sign * factor), k)) * (sign * (1 + start))
            + sign * start
            for sign, k, start, level, factor in self._sides()
        )
        return np.where(y < self._frame()[1].item(), below, above)


def _log_ratio(size: Floats, start: float) -> Floats:
    if not start:
        return np.log1p(size)
    down, up = np.log1p((start - size) / (1 + size)), np.log1p((size - start) / (1 + start))
    return shown_as(np.where(size < start, -down, up), lambda: np.log((1 + size) / (1 + start)))


def _signed_log(x: Floats) -> Floats:
    u: Floats = np.abs(x)
    np.log1p(u, out=u)
    return np.copysign(u, x, out=u)


def _signed_exp(u: Floats | float) -> Floats:
    x: Floats = np.copysign(np.expm1(np.abs(u)), u)
    return x


def _bounds(summary: Summary, pivot: float) -> Bounds:
    """The λ that keep every value invertible. Below 0, ψ mirrors the upper side with 2 − λ."""
    room, origin = power.headroom(summary), math.log1p(abs(pivot))

    def one_side(nearest: float, farthest: float) -> Bounds:
        inner = math.log1p(max(nearest - room, nearest / 2, 0))
        return power.exponent_bounds(summary, origin - inner, math.log1p(farthest + room) - origin)

    low, high = -math.inf, math.inf
    if summary.max > 0 or summary.min == 0:
        low, high = one_side(summary.min, summary.max)
    if summary.min < 0:
        mirrored_low, mirrored_high = one_side(-summary.max, -summary.min)
        low, high = max(low, 2 - mirrored_high), min(high, 2 - mirrored_low)
    return (low, high) if low < high else (1.0, 1.0)
