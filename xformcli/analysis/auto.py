"""`auto`: a transform for a column, chosen by its shape."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from xformcli.analysis import shapes
from xformcli.analysis.trials import LEAST_ROWS, NEAR_ENOUGH, OPTIONS, Trials, finish
from xformcli.core.errors import DataError
from xformcli.core.reasons import Why
from xformcli.steps.step import Step
from xformcli.steps.tails import WIDE
from xformcli.summary.column import Summary
from xformcli.transforms.log import NAMED_SHIFTS
from xformcli.transforms.shared.base import Given
from xformcli.transforms.shared.power import default_shift

_KNOTS = OPTIONS["quantile"]["knots"]
_FOR_SKEW, _FOR_TAILS = ("log", "boxcox"), ("arcsinh", "sinh-arcsinh")
_MILD_SKEW, _MILD_KURTOSIS, _HEAVY_TAIL = 0.75, 1.5, 1.2


class Pick(NamedTuple):
    steps: tuple[Step, ...]
    rule: str
    """The same choice as `-t` takes it."""
    why: str
    evidence: str = ""

    @property
    def label(self) -> str:
        return self.steps[0].transform.name

    @property
    def reason(self) -> str:
        return f"{self.why} ({self.evidence})" if self.evidence else self.why


class Candidate(NamedTuple):
    label: str
    step: Step
    distance: float


class _Option(NamedTuple):
    """A transform that would do. With no `why`, the result is left to tell."""

    label: str
    why: str = ""
    evidence: str = ""


def step_text(name: str, options: Given) -> str:
    listed = ",".join(f"{key}={value}" for key, value in options.items()).lower()
    return f"{name}:{listed}" if listed else name


def refit_text(name: str, options: Given, summary: Summary) -> str:
    """A pick as a rule for other data, and so with no number in this column's units."""
    options, first = dict(options), ""
    if isinstance(options.get("shift"), float):
        if (shift := options.pop("shift")) != default_shift(summary):
            options["shift"] = "gap" if shift == NAMED_SHIFTS["gap"](summary) else "fit"
    elif isinstance(loc := options.get("loc"), float):
        # No fit would find the same bend again, so its place is kept, in standard deviations.
        first, mean, std = "zscore+", summary.moments.mean, summary.moments.std or 1.0
        options |= {"loc": f"{(loc - mean) / std:.12g}", "scale": f"{options['scale'] / std:.12g}"}
    return first + step_text(name, options)


def candidates(summary: Summary) -> list[Candidate]:
    trials, found = Trials(summary), []
    for label in OPTIONS:
        with np.errstate(all="ignore"), suppress(DataError):
            step = _fitted(label, trials, _KNOTS)[0]
            distance = trials.distance(step.forward(trials.points.values))
            found.append(Candidate(label, step, distance))
    return found


def pick(
    summary: Summary,
    why_only_scaled: Why | None = None,
    goal: str = "model",
    knots: int = _KNOTS,
    is_quick: bool = False,
) -> Pick:
    """With `is_quick`, for one of many groups, shapes are fitted roughly and go unexplained."""
    trials = Trials(summary, is_quick and goal == "model")
    suitable = _for_models(trials) if goal == "model" else _within(trials, _strict_limits(trials))
    if summary.is_constant or why_only_scaled:
        why = why_only_scaled.value if why_only_scaled else "it is constant"
        suitable = iter([_Option("zscore", why)])
    with np.errstate(all="ignore"):
        for label, why, evidence in suitable:
            with suppress(DataError):
                step, options = _fitted(label, trials, knots, goal)
                if is_quick:
                    return Pick((step,), "", "")
                rule, why = refit_text(label, options, summary), why or _effect(step, trials)
                return Pick((step,), rule, why, evidence)
    raise DataError(
        "its values span more than float64 can transform", "Look for a misplaced value."
    )


def _fitted(label: str, trials: Trials, knots: int, goal: str = "model") -> tuple[Step, Given]:
    options, found = OPTIONS[label], None
    if label == "quantile":
        options = {**options, "knots": min(knots, _KNOTS), "smooth": not trials.is_quick}
    elif label != "zscore":
        if not (trial := trials.get(label)):
            raise DataError(f"{label} cannot be fitted")
        options, found, _ = trial
    if goal == "normal" and "tails" in options:
        # At the usual slope, one new value far past the range would spoil a column's normality.
        options = {**options, "tails": WIDE}
    return finish(label, options, trials.summary, found), options


def _effect(step: Step, trials: Trials) -> str:
    """What a formula did, in words that are true of the skew and kurtosis shown beside them."""
    label, before = step.transform.name, trials.summary.moments
    after = trials.summary.map(step.forward).moments
    is_normal = abs(after.skew) < 0.3 and abs(after.kurtosis) < 0.75
    if is_normal and label in ("zscore", "log"):
        return "it is close to normal" if label == "zscore" else "its log is close to normal"
    if label in _FOR_TAILS and max(after.kurtosis, 0) < before.kurtosis:
        is_two = trials.tail_weights()[0] > _HEAVY_TAIL
        return "it has two heavy tails" if is_two else "it has outliers to pull in"
    if label in _FOR_SKEW and abs(after.skew) < 0.95 * abs(before.skew):
        is_removed = abs(after.skew) < min(0.3, abs(before.skew) / 3)
        subject = "a log" if label == "log" else "a power"
        return f"{subject} {'removes' if is_removed else 'reduces'} its skew"
    return "it is the simplest formula that comes near its normal scores"


def _for_models(trials: Trials) -> Iterator[_Option]:
    """Bend a column only as far as helps: not at all, or else by a formula, or else by ranks."""
    count, _, _, skew, kurtosis = trials.summary.moments
    if count >= LEAST_ROWS and shapes.has_two_modes(trials.points):
        yield _Option("quantile", "it has two separate modes")
    # In a small sample of a normal, skew strays by √(6/n) and kurtosis by twice that.
    noise = math.sqrt(6 / count)
    if abs(skew) < max(_MILD_SKEW, 2.5 * noise) and kurtosis < max(_MILD_KURTOSIS, 7 * noise):
        yield _Option("zscore", "its shape is mild", f"skew {skew:.2f}, kurtosis {kurtosis:.2f}")
    labels = [*(_FOR_SKEW if skew > 0 else ["boxcox"]), *_FOR_TAILS]
    if trials.tail_weights()[0] > _HEAVY_TAIL:
        labels.sort(key=_FOR_SKEW.__contains__)
    yield from _within(trials, ((label, NEAR_ENOUGH) for label in (*labels, "zscore")))


def _within(trials: Trials, limits: Iterator[tuple[str, float]]) -> Iterator[_Option]:
    """The formulas that meet their limits; then normal scores; then the best of the rest."""
    nearest = math.inf
    for label, limit in limits:
        if not (trial := trials.get(label)):
            continue
        nearest = min(nearest, trial.distance)
        if label == "log" and trial.distance > trials.limit and (exponent := trials.power_law):
            yield _Option(label, "it follows a power law", f"tail exponent {exponent:.2g}")
        elif trial.distance <= limit:
            yield _Option(label, evidence=f"distance {trial.distance:.3f}, within {limit:.3f}")
    if trials.summary.count >= LEAST_ROWS:
        why = "no simple formula suits its shape"
        yield _Option("quantile", why, f"the nearest tried has distance {nearest:.3f}")
    formulas = {
        label: trial.distance
        for label in OPTIONS
        if label != "quantile" and (trial := trials.get(label))
    }
    for label, distance in formulas.items():
        if distance <= 1.1 * min(formulas.values()):
            why = "it is the simplest good formula, and rows are too few for normal scores"
            yield _Option(label, why, f"distance {distance:.3f}")


def _strict_limits(trials: Trials) -> Iterator[tuple[str, float]]:
    """The formulas worth fitting to this shape, and the distance that each must meet."""
    yield "zscore", trials.limit
    if trials.summary.moments.skew > 0:
        yield "log", trials.limit
    fitted_limit = trials.fitted_limit
    lighter, heavier = trials.tail_weights()
    if lighter < 1.5:
        yield "boxcox", fitted_limit
    if lighter > 0.9 and heavier > 1.1:
        yield "arcsinh", fitted_limit
        yield "sinh-arcsinh", trials.limit if lighter > 1.1 else fitted_limit
    # No formula straightens tails like Cauchy's, but one that does most of it is worth having.
    if lighter > 1.8 and (plain := trials.get("zscore")):
        yield "sinh-arcsinh", 0.12 * plain.distance
