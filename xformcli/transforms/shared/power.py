"""What the log and the power transforms share: a shift, and expm1(λ·u)/λ on a log scale u."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, parameter
from xformcli.transforms.shared.likelihood import HEAVY_TIE, Bounds, Differentiable, most_likely

# Where exp(λ·u) falls below this, too few digits are left to invert.
LOG_FLATTEST = math.log(1e-6)
_LOG_STEEPEST = 300.0
# Added to λ. It is too small to change any λ but 0, where it makes expm1(λ·u)/λ exactly u.
_NEARLY_ZERO = 2.0**-500
_HALF_CHI_SQUARE = 3.841458820694124 / 2  # 95%, with one degree of freedom
READABLE_POWERS = (-2.0, -1.0, -0.5, 0.0, 1 / 3, 0.5, 1.0, 2.0, 3.0)


class Power(Differentiable):
    lambda_: float = parameter(Node.number)

    @classmethod
    def defaults(cls, given: Given) -> Given:
        return {"standardize": True}

    def lambda_interval(self, summary: Summary) -> Bounds:
        """The 95% profile-likelihood interval, for a λ that was fitted to `summary`."""
        from scipy.optimize import brentq

        def margin(offset: float) -> float:
            return replace(self, lambda_=self.lambda_ + offset).log_likelihood(summary) - least

        def end(side: float) -> float:
            outside = next((each for each in side * np.logspace(-3, 15, 19) if margin(each) < 0), 0)
            return self.lambda_ + float(brentq(margin, 0, outside) if outside else side * math.inf)

        with np.errstate(all="ignore"):
            least = self.log_likelihood(summary) - _HALF_CHI_SQUARE / summary.count
            return end(-1), end(1)


def number_or_round(node: Node) -> float | str:
    return "round" if node.value == "round" else node.number()


def power(u: Floats, exponent: float | Floats) -> Floats:
    if not np.any(exponent):
        return u + 0.0
    exponent = exponent + _NEARLY_ZERO
    y: Floats = u * exponent
    np.expm1(y, out=y)
    y /= exponent
    return y


def inverse_power(y: Floats, exponent: float | Floats) -> Floats:
    if not np.any(exponent):
        return y + 0.0
    exponent = exponent + _NEARLY_ZERO
    u: Floats = np.log1p(y * exponent) / exponent
    return u


def floor_of_shift(given: Given) -> float:
    shift = given.get("shift")
    return -shift if isinstance(shift, float) else -math.inf


def outside_domain(transform: str, floor: float, lowest: float) -> tuple[str, str]:
    """What is wrong with a value outside a transform's domain, and what would take `lowest`."""
    if not math.isfinite(lowest):
        return "is invalid", ""
    if transform == "logit":
        problem = "is outside the domain of logit, which needs values from 0 to its max"
        return problem, "That is 1 unless given, as in logit:max=100 for percentages."
    unit = 10.0 ** math.floor(math.log10(abs(lowest) or 10) - 1)
    shift = (math.floor(-lowest / unit + 1e-6) + 1) * unit
    needed = f"above {floor + 0:.12g}"
    if transform == "sqrt":
        needed = f"of at least {math.nextafter(floor, math.inf) + 0:.12g}"
    return (
        f"is outside the domain of {transform}, which needs values {needed}",
        f"Fitting with {transform.removesuffix('1p')}:shift={shift:.12g} would take it.",
    )


def default_shift(summary: Summary) -> float:
    """0 on positive data; else enough to leave room below the minimum."""
    if summary.min > 0:
        return 0.0
    if summary.is_constant:
        return -2 * summary.min or 1.0
    room = summary.distance_quantile(summary.min, 0.25)
    return -summary.min + max(room, -summary.min * 1e-9)


def headroom(summary: Summary) -> float:
    """How far past the fitted range a power must still invert.

    A column that is mostly one value, such as rare counts, gets the most extreme λ, where the
    curve soon levels off; and its next value may be many times the largest so far.
    """
    sparse = summary.shares.max() >= HEAVY_TIE and summary.weights.max() > 1
    return (summary.max - summary.min) * (10 if sparse and summary.count > 30 else 1)


def exponent_bounds(summary: Summary, below: float, above: float) -> Bounds:
    """The λ for which the curve neither levels off nor overflows, from ln(x/pivot) = −`below`
    to +`above`.

    Near x = 0 an inverse need only be right relative to the sd, not to x. That allows a λ that is
    larger by 1, less an allowance for outliers that lie many sd away.
    """
    below, above = max(below, 1e-300), max(above, 1e-300)
    reach = (summary.max - summary.min) / summary.moments.std if summary.moments.std else 0
    flattest_below = LOG_FLATTEST + math.log(min(max(reach / 2, 1), 1e5))
    low = max(LOG_FLATTEST / above, -_LOG_STEEPEST / below)
    return low, min(1 - flattest_below / below, _LOG_STEEPEST / above)


def fit_exponent(
    family: Callable[[float], Power],
    summary: Summary,
    logs: Floats,
    bounds: Bounds,
    notify: Notify,
    rounded: bool,
) -> float:
    """The most likely λ. The search is over λ times the sd of `logs`, which is of order 1."""
    width = float(logs[-1] - logs[0])
    if not width > 0:
        return 1.0
    unit = width * math.sqrt(summary.average(((logs - summary.average(logs)) / width) ** 2))
    low, high = bounds[0] * unit, bounds[1] * unit
    best = most_likely(lambda scaled: family(scaled / unit), summary, (low, high))
    if rounded:
        least, most = np.clip(family(best / unit).lambda_interval(summary), *bounds)
        if readable := [each for each in READABLE_POWERS if least <= each <= most]:
            return min(readable, key=lambda each: abs(each - best / unit))
        notify("no readable power is within lambda's 95% interval, so lambda is not rounded")
    if best in (low, high):
        notify("lambda is bounded, so that distinct values stay distinct")
    return best / unit
