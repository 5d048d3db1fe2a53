"""The transforms that `auto` tries on a column, and how near to normal each brings it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from xformcli.analysis import shapes
from xformcli.core.arrays import Floats
from xformcli.steps.step import Step, fit_step
from xformcli.summary.column import Summary
from xformcli.transforms import TRANSFORMS
from xformcli.transforms.log import NAMED_SHIFTS
from xformcli.transforms.quantile.scores import normal_quantiles
from xformcli.transforms.shared.base import Given, Transform

LEAST_ROWS = 100
"""To tell modes or a power law, or to take normal scores."""
# Bending a column any nearer to normal than this distance does not help a model.
NEAR_ENOUGH = 0.3
CURVED = {"standardize": True, "tails": "linear"}
# From the simplest on.
OPTIONS: dict[str, Given] = {
    "zscore": {},
    "log": CURVED,
    "boxcox": CURVED,
    "arcsinh": {"loc": "fit"} | CURVED,
    "sinh-arcsinh": CURVED,
    "quantile": {"output": "normal", "smooth": True, "knots": 200} | CURVED,
}
_SEARCH_POINTS = 2048


class Trial(NamedTuple):
    """A formula, fitted with these options to a column's thinned points."""

    options: Given
    transform: Transform
    distance: float


class Trials:
    """The formulas for one column, each fitted when it is first asked for.

    With `is_quick`, a shape is read from quantiles instead of searched for by likelihood.
    """

    def __init__(self, summary: Summary, is_quick: bool = False) -> None:
        self.summary, self.is_quick = summary, is_quick
        self.points = summary.thinned(_SEARCH_POINTS)
        self._tried: dict[str, Trial | None] = {}
        # A normal sample stays within this about 99 times in 100. Under 0.04 nobody sees a gap.
        self.limit = max(2.4 / math.sqrt(summary.count), 0.04)
        # Shape parameters absorb some of the sample's noise, so less of it is allowed for.
        self.fitted_limit = 0.75 * self.limit

    def distance(self, output: Floats) -> float:
        """The root mean square gap, in sd, between an output at the points and normal scores."""
        mean, std = self.points.mean_and_std(output)
        gaps = (output - mean) / (std or 1.0) - self._ideal
        return math.sqrt(self.points.average(gaps * gaps))

    @cached_property
    def _ideal(self) -> Floats:
        scores = normal_quantiles(self.points.ranks)
        scores -= self.points.average(scores)
        return scores / (math.sqrt(self.points.average(scores * scores)) or 1.0)

    @cached_property
    def power_law(self) -> float | None:
        if self.summary.count < LEAST_ROWS or self.is_quick:
            return None
        return shapes.power_law_exponent(self.points, self.fitted_limit)

    def get(self, label: str) -> Trial | None:
        """None where float64 cannot hold the fit."""
        if label not in self._tried:
            self._tried[label] = self._best(label)
        return self._tried[label]

    def _best(self, label: str) -> Trial | None:
        if self.is_quick and label == "sinh-arcsinh":
            return None
        best = self._fit(label, self._rough_shape(label) if self.is_quick else {})
        if label == "log" and best and best.distance > self.limit and (shift := self._shift(best)):
            shifted = self._fit(label, {"shift": shift})
            return shifted if shifted and shifted.distance < best.distance else best
        return best

    def _shift(self, plain: Trial) -> float | str | None:
        """A plain log leaves a power law exponential, and zeros may be rounded small values."""
        if self.power_law:
            return "fit"
        if self.summary.min == 0 and not self.summary.is_constant:
            return NAMED_SHIFTS["gap"](self.summary)
        if self.is_quick and plain.distance > NEAR_ENOUGH:
            return (float(self.points.at_ranks(0.25)) - self.summary.min) / 2 - self.summary.min
        return None

    def _rough_shape(self, label: str) -> Given:
        if label == "boxcox":
            return {"lambda": 0.5 if self.summary.moments.skew > 0 else 3.0}
        if label == "arcsinh":
            low, centre, high = self.points.at_ranks((0.25, 0.5, 0.75)).tolist()
            return {"loc": centre, "scale": (high - low) / 2}
        return {}

    def tail_weights(self) -> tuple[float, float]:
        return shapes.tail_weights(self.points.at_ranks if self.is_quick else self.points.quantiles)

    def _fit(self, label: str, shape: Given) -> Trial | None:
        options = {**OPTIONS[label], **shape}
        try:
            transform = TRANSFORMS[label].kind.fit(self.points, options, ignore)
            distance = self.distance(transform.forward(self.points.values))
        except (ArithmeticError, ValueError):
            return None
        return Trial(options, transform, distance) if math.isfinite(distance) else None


def finish(label: str, options: Given, summary: Summary, found: Transform | None = None) -> Step:
    """The step, with its scale and tails from all the points. `found` spares it the search."""
    kind = TRANSFORMS[label].kind
    if found:
        options = {**options, **found.params}
    step = fit_step(kind, options, summary, ignore)
    return step if step.tails else replace(step, saturates=True)


def ignore(_notice: str) -> None:
    """A bounded parameter needs no notice where the result is measured anyway."""
