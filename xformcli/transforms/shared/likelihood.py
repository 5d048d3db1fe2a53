"""Maximum likelihood, for the transforms that have a derivative.

The likelihood is that of a normal with free mean and sd on the output, times the derivative.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Transform

HEAVY_TIE = 0.05
COARSE_POINTS = 512
_IMPOSSIBLE = 1e30

Bounds = tuple[float, float]


class Differentiable(Transform):
    @abstractmethod
    def log_derivative(self, x: Floats) -> Floats: ...

    def log_likelihood(self, summary: Summary) -> float:
        """Nats a row."""
        output = self.forward(summary.values)
        width = float(output[-1] - output[0])
        if not 0 < width < math.inf:
            return -_IMPOSSIBLE
        output /= width
        output -= summary.average(output)
        variance = summary.average(output * output)
        log_std = math.log(width) + math.log(2 * math.pi * math.e * variance) / 2
        return summary.average(self.log_derivative(summary.values)) - log_std


def most_likely(
    family: Callable[[float], Differentiable], summary: Summary, bounds: Bounds, grid: int = 0
) -> float:
    """The best argument for a one-parameter family, scaled so that a change of 1 is large.

    With local optima, `grid` is the number of evenly spaced arguments to try first.
    """
    (low, high), start, step = bounds, 0.0, 1e-4
    coarse = summary.thinned(4 * COARSE_POINTS)

    def loss(argument: float, points: Summary) -> float:
        return -family(argument).log_likelihood(points)

    def with_slope(point: Floats) -> tuple[float, Floats]:
        before, after = (loss(float(point[0]) + offset, coarse) for offset in (-step, step))
        return (before + after) / 2, np.array([(after - before) / (2 * step)])

    if grid:
        trials = np.linspace(low, high, grid)
        at = int(np.argmin([loss(trial, coarse) for trial in trials]))
        low, high = float(trials[max(at - 1, 0)]), float(trials[min(at + 1, grid - 1)])
        start = float(trials[at])
    if low >= high:
        return low
    if math.isnan(low + high):
        raise OverflowError
    best = float(_descend(with_slope, [start], [(low, high)], 1e-11)[1][0])
    if min(best - low, high - best) < step:
        return low if best - low < high - best else high
    # Comparing losses finds half of the digits; Newton steps on all the points find the rest.
    for _ in range(3):
        before, here, after = (loss(best + offset, summary) for offset in (-step, 0, step))
        curvature = before - 2 * here + after
        if not abs(after - before) < 1000 * curvature:
            break
        move = step * (before - after) / (2 * curvature)
        best = min(max(best + move, low), high)
        if abs(move) < step:
            break
    return best


def minimize_from(
    loss: Callable[[Floats, Summary], tuple[float, Floats]],
    summary: Summary,
    starts: Sequence[Sequence[float]],
    bounds: Sequence[Bounds],
) -> Floats:
    """Search from each start on a few points, then polish the best end on many.

    `loss` returns its value and its gradient.
    """
    coarse, fine = summary.thinned(COARSE_POINTS), summary.thinned(4096)
    ends = [_descend(lambda point: loss(point, coarse), start, bounds, 1e-8) for start in starts]
    best = min(ends, key=lambda end: end[0])[1]
    return _descend(lambda point: loss(point, fine), best, bounds, 1e-15)[1]


def _descend(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Sequence[float] | Floats,
    bounds: Sequence[Bounds],
    tolerance: float,
) -> tuple[float, Floats]:
    """The least loss and its place, by BFGS within bounds.

    Importing scipy.optimize would take longer than all the rest of a small fit.
    """
    lows, highs = np.array(bounds).T
    point, curvature = np.clip(start, lows, highs), np.eye(len(bounds))
    value, slope = loss(point)
    if not np.isfinite([value, *slope]).all():
        return _IMPOSSIBLE, point
    for _ in range(300):
        free = np.where(slope > 0, point > lows, point < highs)
        move = np.zeros(len(point))
        move[free] = -np.linalg.lstsq(curvature[free][:, free], slope[free])[0]
        move /= max(np.abs(move).max() / 2, 1)
        while -(slope @ move) > tolerance:
            trial = (point + move).clip(lows, highs)
            new_value, new_slope = loss(trial)
            if new_value < value and np.isfinite([new_value, *new_slope]).all():
                break
            move /= 4
        else:
            break
        moved, turned = trial - point, new_slope - slope
        expected = curvature @ moved
        if moved @ turned > 0:
            curvature += np.outer(turned, turned / (moved @ turned))
            curvature -= np.outer(expected, expected / (moved @ expected))
        else:
            curvature /= 4  # no bowl here, so stride on
        point, value, slope = trial, new_value, new_slope
    return value, point


def at_bound(key: str) -> str:
    return f"{key} is bounded, as the likelihood has no peak within its usable range"


def least_scale(summary: Summary) -> float:
    """A floor for fitted scales: shrinking onto a tied value raises the likelihood without end."""
    gaps = np.diff(summary.values)
    floor = float(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2])
    commonest = int(np.argmax(summary.weights))
    if summary.shares[commonest] >= HEAVY_TIE and summary.weights[commonest] > 1:
        floor = max(floor, summary.distance_quantile(float(summary.values[commonest]), 0.1))
    return floor
