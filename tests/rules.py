"""The rules that the contract suite runs: every registered transform, and some of their options."""

import numpy as np
from support import OneColumn

from xformcli.transforms import AUTO, TRANSFORMS

VARIANTS = [
    "quantile:output=normal",
    "arcsinh:loc=fit",
    "log:shift=fit",
    "log:shift=gap",
    "log:shift=near",
    "log:base=10",
    "log:base=1.5",
    "boxcox:lambda=round",
    "log+zscore",
    "winsorize+zscore",
]
RULES = [*TRANSFORMS, AUTO, *VARIANTS]


def first_kind(rule):
    """None for auto."""
    entry = TRANSFORMS.get(rule.split("+")[0].split(":")[0])
    return entry and entry.kind


def merges(rule):
    return bool((kind := first_kind(rule)) and kind.merges_values)


def keeps_units(rule):
    """Whether the output grows as a power of the input's unit, as a root's does."""
    x = np.linspace(1, 2, 50)
    if domain(rule)[1] < np.inf or rule == "auto":
        return False
    small, large = (np.ptp(OneColumn(rule, x * unit)(x * unit)) for unit in (1e8, 1e16))
    return large > 2 * small


def domain(rule):
    kind = first_kind(rule)
    return (kind.domain_floor({}), kind.domain_ceiling({})) if kind else (-np.inf, np.inf)


def in_domain(rule, x):
    """`x`, moved into the domain of a transform that does not fit its own shift."""
    x, (floor, ceiling) = np.asarray(x, dtype=float), domain(rule)
    if ceiling < np.inf:
        return np.abs(x) / (np.abs(x).max() or 1)
    return np.abs(x) if floor > -np.inf else x


def with_tails(rule, shape):
    if rule == "auto":
        return rule
    return "+".join(f"{step}{',' if ':' in step else ':'}tails={shape}" for step in rule.split("+"))
