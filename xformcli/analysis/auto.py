"""`auto`: the simplest transform that makes a column normal enough."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xformcli.analysis import shapes
from xformcli.analysis.normality import NormalityGauge
from xformcli.core.errors import DataError
from xformcli.steps.step import Step, fit_step
from xformcli.summary.column import Summary
from xformcli.transforms import TRANSFORMS
from xformcli.transforms.shared.base import Given

LEAST_ROWS_FOR_SCORES = 100
_SEARCH_POINTS, _KNOTS = 2048, 200
_CURVED = {"standardize": True, "tails": "slow"}
# From the simplest on.
_OPTIONS: dict[str, Given] = {
    "zscore": {},
    "log": _CURVED,
    "boxcox": _CURVED,
    "arcsinh": _CURVED | {"loc": "fit"},
    "sinh-arcsinh": _CURVED,
    "quantile": _CURVED | {"output": "normal", "smooth": True},
}
_WHY = {
    "zscore": "it is close to normal",
    "log": "its log is close to normal",
    "boxcox": "a power removes its skew",
    "arcsinh": "it has two heavy tails",
    "sinh-arcsinh": "it has two heavy tails, and arcsinh falls short",
    "quantile": "no simple formula suits its shape",
}


class Candidate(NamedTuple):
    label: str
    step: Step
    distance: float


class Pick(NamedTuple):
    candidate: Candidate
    why: str
    evidence: str = ""

    @property
    def reason(self) -> str:
        return f"{self.why} ({self.evidence})" if self.evidence else self.why


class _Trials:
    """The candidates for one column, each fitted when it is first asked for."""

    def __init__(self, summary: Summary, knots: int) -> None:
        self._summary, self._knots = summary, min(knots, _KNOTS)
        self.points = summary.thinned(_SEARCH_POINTS)
        self._gauge = NormalityGauge(self.points)
        self._tried: dict[str, Candidate | None] = {}
        # A normal sample stays within this about 99 times in 100. Under 0.04 nobody sees a gap.
        self.limit = max(2.4 / math.sqrt(summary.count), 0.04)
        # Shape parameters absorb some of the sample's noise, so less of it is allowed for.
        self.fitted_limit = 0.75 * self.limit

    @cached_property
    def power_law(self) -> float | None:
        if self._summary.count < LEAST_ROWS_FOR_SCORES:
            return None
        return shapes.power_law_exponent(self.points, self.fitted_limit)

    def get(self, label: str) -> Candidate | None:
        """None where float64 cannot hold the fit."""
        if label not in self._tried:
            try:
                self._tried[label] = self._fit(label)
            except DataError:
                self._tried[label] = None
        return self._tried[label]

    def _fit(self, label: str) -> Candidate:
        kind, options = TRANSFORMS[label].kind, dict(_OPTIONS[label])
        if label == "quantile":
            options["knots"] = self._knots
        step = fit_step(
            kind, options, self._summary if label == "quantile" else self.points, _ignore
        )
        candidate = self._scored(label, step)
        if label != "log" or candidate.distance <= self.limit:
            return candidate
        # A plain log leaves a power law exponential, and zeros may be rounded small values.
        if self.power_law:
            options["shift"] = "fit"
        elif self._summary.min == 0:
            options["shift"] = float(self._summary.values[1]) / 4
        else:
            return candidate
        shifted = self._scored(label, fit_step(kind, options, self.points, _ignore))
        return min(candidate, shifted, key=lambda each: each.distance)

    def _scored(self, label: str, step: Step) -> Candidate:
        return Candidate(label, step, self._gauge.distance(step.forward(self.points.values)))

    def finished(self, candidate: Candidate) -> Candidate:
        """With its scale and tails taken from all the points."""
        label, step = candidate.label, candidate.step
        if label == "zscore":
            step = replace(step, saturates=True)
        elif label != "quantile" and self.points is not self._summary:
            kind = type(step.transform)
            found = {
                key: value for key, value in step.transform.params.items() if key in kind.options
            }
            step = fit_step(kind, _CURVED | found, self._summary, _ignore)
        return candidate._replace(step=step)


def _ignore(_notice: str) -> None:
    """A bounded parameter needs no notice where the result is measured anyway."""


def candidates(summary: Summary) -> list[Candidate]:
    trials = _Trials(summary, _KNOTS)
    with np.errstate(all="ignore"):
        return [candidate for label in _OPTIONS if (candidate := trials.get(label))]


def pick(summary: Summary, knots: int = _KNOTS) -> Pick:
    trials = _Trials(summary, knots)
    with np.errstate(all="ignore"):
        for found in _suitable(summary, trials):
            try:
                return found._replace(candidate=trials.finished(found.candidate))
            except DataError:
                continue
    raise DataError(
        "its values span more than float64 can transform", "Look for a misplaced value."
    )


def _suitable(summary: Summary, trials: _Trials) -> Iterator[Pick]:
    """The candidates that would do, from the best choice on."""
    if summary.is_constant and (only := trials.get("zscore")):
        yield Pick(only, "it is constant")
    nearest = math.inf
    for label, limit in _limits(summary, trials):
        if not (candidate := trials.get(label)):
            continue
        nearest = min(nearest, candidate.distance)
        if candidate.distance <= limit:
            yield Pick(
                candidate, _WHY[label], f"distance {candidate.distance:.3f}, within {limit:.3f}"
            )
        elif label == "log" and (exponent := trials.power_law):
            yield Pick(candidate, "it follows a power law", f"tail exponent {exponent:.2g}")
    if summary.count >= LEAST_ROWS_FOR_SCORES and (scores := trials.get("quantile")):
        yield Pick(scores, _WHY["quantile"], f"the nearest tried has distance {nearest:.3f}")
    formulas = [each for label in _OPTIONS if label != "quantile" and (each := trials.get(label))]
    for each in formulas:
        if each.distance <= 1.1 * min(other.distance for other in formulas):
            why = "it is the simplest good formula, and rows are too few for normal scores"
            yield Pick(each, why, f"distance {each.distance:.3f}")


def _limits(summary: Summary, trials: _Trials) -> Iterator[tuple[str, float]]:
    """The formulas worth fitting to this shape, and the distance that each must meet."""
    yield "zscore", trials.limit
    if summary.moments.skew > 0:
        yield "log", trials.limit
    fitted_limit = trials.fitted_limit
    lighter, heavier = shapes.tail_weights(trials.points)
    if lighter < 1.5:
        yield "boxcox", fitted_limit
    if lighter > 0.9 and heavier > 1.1:
        yield "arcsinh", fitted_limit
        yield "sinh-arcsinh", trials.limit if lighter > 1.1 else fitted_limit
    # No formula straightens tails like Cauchy's, but one that does most of it is worth having.
    if lighter > 1.8 and (plain := trials.get("zscore")):
        yield "sinh-arcsinh", 0.12 * plain.distance
