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
    from scipy.optimize import minimize_scalar

    def loss(argument: float, points: Summary) -> float:
        return -family(argument).log_likelihood(points)

    low, high = bounds
    coarse = summary.thinned(4 * COARSE_POINTS)
    if grid:
        trials = np.linspace(low, high, grid)
        at = int(np.argmin([loss(trial, coarse) for trial in trials]))
        low, high = float(trials[max(at - 1, 0)]), float(trials[min(at + 1, grid - 1)])
    if low >= high:
        return low
    found = minimize_scalar(loss, bounds=(low, high), args=(coarse,), options={"xatol": 1e-6})
    best, step = float(found.x), 1e-4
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
    from scipy.optimize import minimize

    def guarded(point: Floats, points: Summary) -> tuple[float, Floats]:
        value, gradient = loss(point, points)
        if math.isfinite(value) and np.isfinite(gradient).all():
            return value, gradient
        return _IMPOSSIBLE, np.zeros_like(point)

    def search(start: Floats, points: Summary, tolerance: float) -> tuple[float, Floats]:
        options = {"ftol": tolerance, "gtol": 1e-10, "maxiter": 300}
        found = minimize(
            guarded, start, (points,), "L-BFGS-B", jac=True, bounds=bounds, options=options
        )
        return float(found.fun), found.x

    lows, highs = np.array(bounds).T
    coarse = summary.thinned(COARSE_POINTS)
    ends = [search(np.clip(start, lows, highs), coarse, 1e-7) for start in starts]
    return search(min(ends, key=lambda end: end[0])[1], summary.thinned(4096), 1e-15)[1]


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
