"""Checking `auto`'s picks against a target: which bend of each column can a model use best?

The judge is one linear model of all the columns, on a sample of the fitted rows. Each column in
turn takes the bend that most lowers its error, if chance could not explain the gain. A gain is a
fall in n·ln(squared error), which chance seldom takes past 4. Arrays have a row for each column.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from xformcli.analysis.auto import Pick, refit_text, step_text
from xformcli.analysis.trials import CURVED, finish, ignore
from xformcli.core.arrays import Floats
from xformcli.core.errors import DataError
from xformcli.steps.step import forward
from xformcli.summary.column import Summary
from xformcli.transforms import TRANSFORMS
from xformcli.transforms.shared.base import Given
from xformcli.transforms.shared.power import default_shift

_LEAST_ROWS, _MOST_COLUMNS, _MOST_SEARCHED, _MOST_CLASSES = 40, 64, 16, 12
_LEAST_GAIN, _SWEEPS, _RIDGE, _NEGLIGIBLE_ERROR = 4.0, 3, 0.05, 1e-3
_POWERS = (-1.0, -0.5, 0.25, 0.5, 0.75, 1.5, 2.0)
_SOFTENING = {"scale": 2.0} | CURVED


def checked(
    picks: dict[int, Pick],
    summary_of: Callable[[int], Summary],
    features: Mapping[int, Floats],
    targets: Sequence[Any],
) -> dict[int, Pick]:
    """The picks as the targets would have them. `features` has a sample of each column."""
    with np.errstate(all="ignore"):
        outcomes, picks = np.vstack([*map(_outcomes, targets)]), picks.copy()
        if (rows := outcomes.shape[1]) < _LEAST_ROWS or not outcomes.any():
            return picks
        held = _standardized(
            [forward(picks[at].steps, x) if at in picks else x for at, x in features.items()]
        )
        has_outliers = _kurtosis(held) > max(0.5, math.sqrt(24 / rows))
        for place, at in enumerate(features):
            if has_outliers[place] and at in picks:
                picks[at] = _softened(picks[at], summary_of(at))
                held[place] = _standardized([forward(picks[at].steps, features[at])])
        # Where columns are many, only those most related to the target are judged.
        related = np.square(held @ outcomes.T).sum(axis=1)
        kept = np.argsort(-related, kind="stable")[: min(_MOST_COLUMNS, rows // 2)]
        positions, held = np.array([*features])[kept].tolist(), held[kept]
        searched = [place for place in _curved(held, outcomes) if positions[place] in picks]
        bends, choices = {}, {}
        for place in searched[:_MOST_SEARCHED]:
            bends[place], outputs = _bends(summary_of(positions[place]), features[positions[place]])
            choices[place] = _standardized([held[place], *outputs])
        for place, (winner, saved) in _winners(held, choices, outcomes).items():
            at, (label, options) = positions[place], bends[place][winner - 1]
            with suppress(DataError):
                step = finish(label, options, summary := summary_of(at))
                rule = refit_text(label, options, summary)
                evidence = f"{saved:.1%} less squared error than the pick by shape"
                picks[at] = Pick((step,), rule, "it suits the target best", evidence)
    return picks


def _outcomes(target: Any) -> Floats:
    """A row of numbers, or one for each class, with a total variance of 1."""
    counts = Counter(each for each in target.tolist() if each == each and each != "")
    if target.dtype != object and (len(counts) > _MOST_CLASSES or any(x % 1 for x in counts)):
        return _standardized([target])
    labels = [label for label, _ in counts.most_common(_MOST_CLASSES)] or [None]
    classes: Floats = np.array([target == label for label in labels], float)
    classes -= classes.mean(axis=1, keepdims=True)
    return classes / (math.sqrt(classes.var(axis=1).sum()) or 1.0)


def _softened(pick: Pick, summary: Summary) -> Pick:
    """With its outliers pulled in. That would harm a target, but this is a feature."""
    with suppress(DataError):
        step = finish("arcsinh", _SOFTENING, summary.map(pick.steps[0].forward))
        rule = f"{pick.rule}+{step_text('arcsinh', _SOFTENING)}"
        why = f"{pick.why}, and as a feature it has its outliers pulled in"
        return Pick((*pick.steps, step), rule, why, pick.evidence)
    return pick


def _curved(held: Floats, outcomes: Floats) -> list[int]:
    """The places of the columns that a bow or an S-curve would add to, from the clearest on."""
    probes = _standardized([*(held * held), *np.tanh(2 * held)])
    errors = _errors(np.vstack([np.zeros(held.shape[1]), probes]), held, outcomes)
    gains = (held.shape[1] - len(held)) * np.log(errors[0] / errors[1:].reshape(2, -1).min(axis=0))
    return [place for place in np.argsort(-gains).tolist() if gains[place] > _LEAST_GAIN]


def _bends(summary: Summary, x: Floats) -> tuple[list[tuple[str, Given]], list[Floats]]:
    """A ladder of powers, and S-curves that are steepest low, midway or high; and x after each."""
    points = summary.thinned(512)
    shift = default_shift(summary)
    shapes: list[tuple[str, dict[str, Any]]] = [
        ("log", {"shift": each}) for each in (shift, "near")
    ]
    shapes += [("boxcox", {"lambda": each, "shift": shift}) for each in _POWERS]
    for centre in points.quantiles([0.1, 0.5, 0.9]).tolist():
        shapes += [("arcsinh", {"loc": centre, "scale": points.spread / each}) for each in (4, 1)]
    bends, outputs = list[tuple[str, Given]]([("zscore", {})]), [x]
    for label, shape in shapes:
        with suppress(ArithmeticError, ValueError):
            outputs.append(TRANSFORMS[label].kind.fit(points, shape | CURVED, ignore).forward(x))
            bends.append((label, shape | CURVED))
    return bends, outputs


def _winners(
    held: Floats, choices: Mapping[int, Floats], outcomes: Floats
) -> dict[int, tuple[int, float]]:
    """For each column whose first choice loses: the winner, and the share of error saved."""
    (count, rows), winners = held.shape, {}
    for _ in range(_SWEEPS):
        before = held.copy()
        for place, own in choices.items():
            errors = _errors(own, np.delete(held, place, axis=0), outcomes)
            gains = (rows - count) * np.log(errors[0] / errors) - _LEAST_GAIN
            # Models that measure distances prefer the pick by shape, so straying has a price.
            gains -= 0.05 * (rows - np.square(own @ own[0]) / rows)
            # A bend that makes new outliers owes its gain to a few rows. Choice 1 is z-scores.
            kurtosis = _kurtosis(own)
            gains[kurtosis > max(6, *kurtosis[:2])] = 0
            best = int(np.argmax(gains.clip(min=0)))
            held[place], winners[place] = own[best], (best, 1 - errors[best] / errors[0])
        if (held == before).all():
            break
    return {place: winner for place, winner in winners.items() if winner[0]}


def _errors(choices: Floats, others: Floats, outcomes: Floats) -> Floats:
    """For each choice, the squared error of a ridge regression on it and the other columns."""
    both = np.vstack([choices, outcomes])
    gram = others @ others.T + _RIDGE * np.eye(len(others))
    both -= np.linalg.solve(gram, others @ both.T).T @ others
    new, left = both[: len(choices)], both[len(choices) :]
    explained = np.square(new @ left.T).sum(axis=1) / (np.square(new).sum(axis=1) + _RIDGE)
    errors: Floats = np.square(left).sum() + _NEGLIGIBLE_ERROR * outcomes.shape[1] - explained
    return errors


def _kurtosis(standard: Floats) -> Any:
    return np.square(standard * standard).mean(axis=1) - 3


def _standardized(columns: Sequence[Floats]) -> Floats:
    """Each with mean 0 and sd 1, and with 0 for what is not a number."""
    rows = np.array(columns)
    is_gap = ~np.isfinite(rows)
    rows[is_gap] = 0
    rows -= rows.sum(axis=1, keepdims=True) / (~is_gap).sum(axis=1, keepdims=True)
    rows[is_gap] = 0
    rows /= np.abs(rows).max(axis=1, keepdims=True)  # so that no square overflows
    rows /= np.sqrt((rows * rows).mean(axis=1, keepdims=True))
    rows[np.isnan(rows)] = 0
    return rows
