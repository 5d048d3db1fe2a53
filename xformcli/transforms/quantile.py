"""y = the mid-rank of x, or its normal score, interpolated linearly between knots."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from xformcli import limits
from xformcli.arrays import Floats
from xformcli.checked import Node
from xformcli.errors import UsageError
from xformcli.summary import Summary
from xformcli.transforms.base import Given, Notify, Transform, parameter
from xformcli.transforms.bins import Bins, unreachable_rank
from xformcli.transforms.knots import Polyline, choose_knots
from xformcli.transforms.scores import normal_quantiles, smooth_scores

# Keeps a column's parameters under 100 KB.
MOST_KNOTS = 2000


def _output(node: Node) -> str:
    return node.choice(("uniform", "normal"))


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantile(Transform):
    name = "quantile"
    options: ClassVar = {
        "output": _output,
        "bins": lambda node: node.integer(2, limits.BINS),
        "smooth": Node.flag,
        "knots": lambda node: node.integer(8, 100_000),
    }
    broadcasts = False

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
        if "bins" in given and (normal or given.get("tails") == "slow"):
            raise UsageError("quantile bins go with neither output=normal nor tails=slow")
        if given.get("smooth") and not normal:
            raise UsageError("quantile.smooth needs output=normal")
        return {"tails": "slow"} if normal else {}

    @classmethod
    def from_params(cls, node: Node) -> Transform:
        if "bins" in node.entries():
            return Bins.from_params(node)
        node["y"].numbers(length=len(node["x"].numbers()))
        return super().from_params(node)

    @cached_property
    def _lines(self) -> tuple[Polyline, Polyline]:
        return Polyline(self.x, self.y), Polyline(self.y, self.x)

    @property
    def _mean_slope(self) -> float:
        return float((self.y[-1] - self.y[0]) / (self.x[-1] - self.x[0])) if len(self.x) > 1 else 1

    def forward(self, x: Floats) -> Floats:
        y = self._lines[0](x)
        for beyond, end, rank in ((x < self.x[0], 0, 0.0), (x > self.x[-1], -1, 1.0)):
            if self.output == "uniform":
                y[beyond] = rank
            else:
                y[beyond] += (x[beyond] - self.x[end]) * self._mean_slope
        return y

    def inverse(self, y: Floats) -> Floats:
        x = self._lines[1](y)
        if self.output == "uniform":
            return np.where(unreachable_rank(y), np.nan, x)
        x += (y - y.clip(self.y[0], self.y[-1])) / self._mean_slope
        return x

    def formula(self) -> str:
        kind = "normal score" if self.output == "normal" else "mid-rank"
        ends = (f"({self.x[end]:.6g}, {self.y[end]:.6g})" for end in (0, -1))
        return f"the {kind} of x, on {len(self.x):,} knots from {' to '.join(ends)}"
