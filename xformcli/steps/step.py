"""A step: a fitted transform, with standardizing and tails around it."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.errors import DataError, XformError
from xformcli.steps.tails import Tails
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, Transform
from xformcli.transforms.shared.linear import Linear
from xformcli.transforms.shared.power import outside_domain
from xformcli.transforms.zscore import ZScore

INVERSE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Step:
    transform: Transform
    standardize: ZScore | None = None
    tails: Tails | None = None
    saturates: bool = False
    """Whether an output too large for float64 becomes the largest float, rather than invalid."""

    def forward(self, x: Floats) -> Floats:
        """Given a symbol for x, this gives the step's formula; and so does `inverse`."""
        with np.errstate(all="ignore"):
            y = self.transform.forward(x)
            y = self.standardize.forward(y) if self.standardize else y
            y = self.tails.extend_forward(x, y) if self.tails else y
        return np.clip(y, -sys.float_info.max, sys.float_info.max, out=y) if self.saturates else y

    def inverse(self, y: Floats) -> Floats:
        with np.errstate(all="ignore"):
            x = self.transform.inverse(self.standardize.inverse(y) if self.standardize else y)
            return self.tails.extend_inverse(y, x) if self.tails else x


def forward(steps: Sequence[Step], x: Floats) -> Floats:
    for position, step in enumerate(steps):
        # A later step must not turn an overflow into a number.
        x = step.forward(np.where(np.isinf(x), np.nan, x) if position else x)
    return x


def inverse(steps: Sequence[Step], y: Floats) -> Floats:
    for position, step in enumerate(reversed(steps)):
        y = step.inverse(np.where(np.isinf(y), np.nan, y) if position else y)
    return y


def fit_step(kind: type[Transform], options: Given, summary: Summary, notify: Notify) -> Step:
    """Fit one step to a summary that holds at least one value, all above the domain's floor."""
    given = {"standardize": False, "tails": "formula", **kind.defaults(options), **options}
    if summary.max >= kind.domain_ceiling(given):
        problem, hint = outside_domain(kind.name, kind.domain_floor(given), summary.max)
        raise DataError(f"the value {summary.max:.12g} {problem}", hint)
    with _within_float64(kind.name):
        step = Step(kind.fit(summary, given, notify))
        if given["standardize"]:
            mean, std = summary.mean_and_std(step.transform.forward(summary.values))
            step = Step(step.transform, ZScore(mean=mean, std=std or 1.0))
        y = _checked_output(step, summary, options.get("standardize") is False, notify)
        if (shape := given["tails"]) != "formula":
            tails = Tails.fit(shape, summary, float(y[0]), float(y[-1]), step.inverse)
            step = Step(step.transform, step.standardize, tails)
    return step


@contextmanager
def _within_float64(name: str) -> Iterator[None]:
    """NumPy's overflows are found in the results; those of `math` are exceptions."""
    try:
        with np.errstate(all="ignore"):
            yield
    except XformError:
        raise
    except (ArithmeticError, ValueError) as error:
        raise DataError(
            f"its values are too extreme for {name} in float64", "Use quantile."
        ) from error


def _checked_output(step: Step, summary: Summary, bare: bool, notify: Notify) -> Floats:
    """Refuse a step that overflows on the fitted values, or from which they cannot be restored.

    `bare` means that the rule turned standardizing off, so a loss of digits can be avoided.
    """
    name, linear = step.transform.name, isinstance(step.transform, Linear)
    x = summary.values[[0, -1]] if linear else summary.values
    y = step.transform.forward(x)
    if step.standardize and math.isfinite(step.standardize.std):
        y = step.standardize.forward(y)
    if not np.isfinite(y).all():
        raise DataError(
            f"{name} overflows on the value {float(x[~np.isfinite(y)][0])!r}",
            "Use arcsinh or quantile, or give milder parameters.",
        )
    if step.transform.merges_values:
        return y
    tolerance = INVERSE_TOLERANCE * (np.abs(x) + summary.moments.std)
    lost = ~(np.abs(step.inverse(y) - x) <= tolerance)
    # Any curve merges some neighbours that differ only in their last digits.
    merged = (x[1:] - x[:-1]) * (y[1:] <= y[:-1])
    if bare:
        lost[1:] |= merged > 1e-4 * tolerance[1:]
    elif not linear and merged.max(initial=0) > 1e-4 * summary.moments.std:
        notify(f"{name} merges some values that differ only in their last digits; zscore would not")
    if lost.any():
        raise DataError(
            f"{name} with these options would merge distinct values near {float(x[lost][0])!r}",
            "Leave standardize on." if bare else "Let xform fit the parameters, or use quantile.",
        )
    return y
