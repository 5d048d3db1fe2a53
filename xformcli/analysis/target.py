"""Checking `auto`'s picks against a target: which bend of each column can a model use best?

The judge is one linear model of all the columns, on a sample of the fitted rows. Each column in
turn takes the bend that most lowers its error, if chance could not explain the gain.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from xformcli.analysis.auto import Pick, step_text
from xformcli.analysis.candidates import CURVED, finish, ignore
from xformcli.core.arrays import Floats
from xformcli.core.errors import DataError
from xformcli.steps.step import forward
from xformcli.summary.column import Summary
from xformcli.transforms import TRANSFORMS
from xformcli.transforms.shared.base import Given
from xformcli.transforms.shared.power import default_shift

_LEAST_ROWS, _MOST_COLUMNS, _MOST_CLASSES, _SWEEPS = 40, 64, 12, 3
_RIDGE, _NEGLIGIBLE_ERROR = 0.05, 1e-3
_POWERS = (-1.0, -0.5, 0.25, 0.5, 2.0)
_SOFTENING = {"scale": 2.0} | CURVED
Bend = tuple[str, Given]


def checked(
    picks: Mapping[int, Pick],
    summary_of: Callable[[int], Summary],
    features: Mapping[int, Floats],
    targets: Sequence[Any],
) -> Mapping[int, Pick]:
    """The picks as the targets would have them. `features` has a sample of each column."""
    with np.errstate(all="ignore"):
        outcomes = np.vstack([_outcomes(target) for target in targets]).T
        if len(outcomes) < _LEAST_ROWS or not outcomes.any():
            return picks
        picks = {at: _softened(pick, summary_of(at)) for at, pick in picks.items()}
        outputs = {**features, **{at: forward(picks[at].steps, features[at]) for at in picks}}
        # Where columns are many, only those most related to the target are judged.
        related = ((_standardized([*outputs.values()]) @ outcomes) ** 2).sum(axis=1)
        most = min(_MOST_COLUMNS, len(outcomes) // 2)
        judged = sorted(np.array([*outputs])[np.argsort(-related, kind="stable")[:most]].tolist())
        bends = {at: _bends(summary_of(at), features[at]) if at in picks else [] for at in judged}
        choices = [_standardized([outputs[at], *(y for _, y in bends[at])]) for at in judged]
        for place, winner, gain in _winners(choices, outcomes):
            at = judged[place]
            (label, options), _ = bends[at][winner - 1]
            with suppress(DataError):
                step = finish(label, options, summary_of(at))
                evidence = f"{gain:.1%} less squared error than the pick by shape"
                picks[at] = Pick(
                    (step,), step_text(label, options), "it suits the target best", evidence
                )
    return picks


def _outcomes(target: Any) -> Floats:
    """A row of numbers, or one for each class, with a total variance of 1."""
    counts = Counter(each for each in target.tolist() if each == each and each != "")
    is_codes = target.dtype == object or (
        len(counts) <= _MOST_CLASSES and all(map(float.is_integer, counts))
    )
    if not (is_codes and counts):
        return _standardized([target if counts else np.zeros(len(target))])
    classes: Floats = np.array(
        [target == label for label, _ in counts.most_common(_MOST_CLASSES)], float
    )
    classes -= classes.mean(axis=1, keepdims=True)
    return classes / (math.sqrt(classes.var(axis=1).sum()) or 1.0)


def _softened(pick: Pick, summary: Summary) -> Pick:
    """Outliers that a pick leaves are pulled in. That would harm a target, but not a feature."""
    after = summary.map(pick.steps[0].forward)
    with suppress(DataError):
        if after.moments.kurtosis > max(0.5, 2 * math.sqrt(24 / summary.count)):
            steps = (*pick.steps, finish("arcsinh", _SOFTENING, after))
            rule = f"{pick.rule}+{step_text('arcsinh', _SOFTENING)}"
            why = f"{pick.why}, and as a feature it has its outliers pulled in"
            return Pick(steps, rule, why, pick.evidence)
    return pick


def _bends(summary: Summary, x: Floats) -> list[tuple[Bend, Floats]]:
    """A ladder of powers, and S-curves that are steepest low, midway or high; each done to x."""
    points, tried = summary.thinned(512), list[tuple[Bend, Floats]]()
    shift, gap = default_shift(points), points.distance_quantile(points.min, 0.5) / 10
    shapes: list[Bend] = [("log", {"shift": shift}), ("log", {"shift": gap - points.min})]
    shapes += [("boxcox", {"lambda": each, "shift": shift}) for each in _POWERS]
    for centre in points.quantiles([0.1, 0.5, 0.9]).tolist():
        shapes += [("arcsinh", {"loc": centre, "scale": points.spread / each}) for each in (4, 1)]
    for label, options in (("zscore", {}), *((label, {**own, **CURVED}) for label, own in shapes)):
        with suppress(ArithmeticError, ValueError):
            transform = TRANSFORMS[label].kind.fit(points, options, ignore)
            tried.append(((label, options), transform.forward(x)))
    return tried


def _standardized(columns: Sequence[Floats]) -> Floats:
    """A row for each, with mean 0 and sd 1, and with 0 for what is not a number."""
    rows = np.array(columns)
    is_gap = ~np.isfinite(rows)
    rows[is_gap] = 0
    rows -= rows.sum(axis=1, keepdims=True) / (~is_gap).sum(axis=1, keepdims=True)
    rows[is_gap] = 0
    rows /= np.abs(rows).max(axis=1, keepdims=True)  # so that no square overflows
    rows /= np.sqrt((rows * rows).mean(axis=1, keepdims=True))
    rows[np.isnan(rows)] = 0
    return rows


def _hurdles(own: Floats) -> Floats:
    """What each of a column's choices must gain, as a fall in n·ln(error), to beat the first."""
    rows = own.shape[1]
    # Models that measure distances prefer the pick by shape, so straying from it has a price.
    hurdles: Floats = 4 + 0.05 * (rows - (own @ own[0]) ** 2 / rows)
    # A bend that makes new outliers owes its gain to a few rows. The second choice is z-scores.
    fourths = np.square(own * own).mean(axis=1)
    hurdles[fourths > max(9, *fourths[:2])] = np.inf
    hurdles[0] = 0
    return hurdles


def _winners(choices: list[Floats], outcomes: Floats) -> Iterator[tuple[int, int, float]]:
    """For each column whose first choice loses: its place, the winner, and the error saved."""
    rows, count = len(outcomes), len(choices)
    held = np.array([own[0] for own in choices])
    gram, moments = held @ held.T + _RIDGE * np.eye(count), held @ outcomes
    total = (outcomes**2).sum() * (1 + _NEGLIGIBLE_ERROR)
    hurdles = list(map(_hurdles, choices))
    winners, gains = [0] * count, [0.0] * count
    for _ in range(_SWEEPS):
        before = winners.copy()
        for place, own in enumerate(choices):
            others, size = np.arange(count) != place, len(own)
            crossed, own_moments = held @ own.T, own @ outcomes
            # The other columns explain part of each choice and of each outcome. The rest counts.
            known = np.hstack([crossed, moments])[others]
            explained = known.T @ np.linalg.solve(gram[others][:, others], known)
            added = ((own_moments - explained[:size, size:]) ** 2).sum(axis=1)
            added /= rows + _RIDGE - explained.diagonal()[:size]
            errors = total - explained.diagonal()[size:].sum() - added
            merits = (rows - count) * np.log(errors[0] / errors) - hurdles[place]
            best = winners[place] = int(np.argmax(merits))
            gains[place] = 1 - errors[best] / errors[0]
            held[place], moments[place] = own[best], own_moments[best]
            gram[place, others] = gram[others, place] = crossed[others, best]
        if winners == before:
            break
    return ((place, best, gains[place]) for place, best in enumerate(winners) if best)
