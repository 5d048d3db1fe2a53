"""y = the mid-rank of x, or its normal score, interpolated linearly between knots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from xformcli.core import limits
from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.core.errors import UsageError
from xformcli.summary.column import Summary
from xformcli.transforms.quantile.bins import Bins, unreachable_rank
from xformcli.transforms.quantile.knots import Polylines, choose_knots
from xformcli.transforms.quantile.scores import normal_quantiles, smooth_scores
from xformcli.transforms.shared.base import Given, Notify, Transform, parameter
from xformcli.transforms.shared.formula import blank, shown_as

# Keeps a column's parameters under 100 KB.
MOST_KNOTS = 2000


def _output(node: Node) -> str:
    return node.choice(("uniform", "normal"))


class Quantile(Transform):
    name = "quantile"
    options: ClassVar = {
        "output": _output,
        "bins": lambda node: node.integer(2, limits.BINS),
        "smooth": Node.flag,
        "knots": lambda node: node.integer(8, 100_000),
    }

    output: str = parameter(_output)
    x: Floats = parameter(Node.increasing)
    y: Floats = parameter(Node.increasing)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> Transform:
        if "bins" in given:
            return Bins.fit(summary, given, notify)
        output, most = given.get("output", "uniform"), given.get("knots", MOST_KNOTS)
        x, y, importance = summary.values, summary.ranks, np.ones(len(summary.values))
        if given.get("smooth"):
            y = smooth_scores(summary)
        elif output == "normal":
            y = normal_quantiles(summary.ranks)
            # An error matters as much as it moves the rank, with a floor for the far tails.
            importance = np.exp(-y * y / 2) + 0.01
        chosen = choose_knots(x, y, importance, most)
        return cls(output=output, x=x[chosen], y=y[chosen])

    @classmethod
    def defaults(cls, given: Given) -> Given:
        normal = given.get("output") == "normal"
        if "bins" in given and (normal or given.get("tails", "formula") != "formula"):
            raise UsageError("quantile bins go with neither output=normal nor tails")
        if given.get("smooth") and not normal:
            raise UsageError("quantile.smooth needs output=normal")
        return {"tails": "linear"} if normal else {}

    @classmethod
    def from_params(cls, node: Node) -> Transform:
        if "bins" in node.entries():
            return Bins.from_params(node)
        node["y"].numbers(length=len(node["x"].numbers()))
        return super().from_params(node)

    @cached_property
    def _map(self) -> "QuantileMap":
        return QuantileMap(self.output, _Lines([self]), 0)

    def forward(self, x: Floats) -> Floats:
        return self._map.forward(x)

    def inverse(self, y: Floats) -> Floats:
        return self._map.inverse(y)

    @staticmethod
    def stack(alike: Sequence["Quantile"]) -> "QuantileMap":
        return QuantileMap(alike[0].output, _Lines(alike), np.arange(len(alike)))


class _Lines:
    def __init__(self, fits: Sequence[Quantile]) -> None:
        self._xs, self._ys = [fit.x for fit in fits], [fit.y for fit in fits]

    @cached_property
    def forward(self) -> Polylines:
        return Polylines(self._xs, self._ys)

    @cached_property
    def inverse(self) -> Polylines:
        return Polylines(self._ys, self._xs)


@dataclass(frozen=True, eq=False)
class QuantileMap:
    """Evaluates one fit, or with an array for `which` a fit for each row."""

    output: str
    lines: _Lines
    which: Any

    def forward(self, x: Floats) -> Floats:
        if self.output == "normal":
            return self._extended(self.lines.forward, x)
        y = self.lines.forward(x, self.which)
        low, high, *_ = self.lines.forward.ends(self.which)
        y[x < low], y[x > high] = 0.0, 1.0
        return y

    def inverse(self, y: Floats) -> Floats:
        if self.output == "normal":
            return self._extended(self.lines.inverse, y)
        return blank(self.lines.inverse(y, self.which), unreachable_rank(y))

    def _extended(self, lines: Polylines, x: Floats) -> Floats:
        """Past the ends, at the mean slope; or at a slope of 1 from a single knot."""
        y = lines(x, self.which)
        low, high, bottom, top = lines.ends(self.which)
        if not ((x < low) | (x > high)).any():
            return y
        rise, run = (np.where(low == high, 1.0, span) for span in (top - bottom, high - low))
        return shown_as(y + (x - np.clip(x, low, high)) * (rise / run), lambda: y)
