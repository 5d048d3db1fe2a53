"""y = floor(rank·N)/(N − 1): the `bins=N` form of the quantile transform."""

from functools import cached_property

import numpy as np

from xformcli.core import limits
from xformcli.core.arrays import Floats, Mask
from xformcli.core.checked import Node
from xformcli.core.errors import counted
from xformcli.summary.column import Summary
from xformcli.transforms.quantile.knots import Locator
from xformcli.transforms.shared.base import Given, Notify, Transform, parameter
from xformcli.transforms.shared.formula import blank

FEW_ROWS_A_BIN = 10


def unreachable_rank(y: Floats) -> Mask:
    """Outside [0, 1] by more than the rounding of a later step's inverse."""
    return np.abs(y - 0.5) > 0.5 + 1e-9


class Bins(Transform):
    name = "quantile"
    merges_values = True

    bins: int = parameter(lambda node: node.integer(2, limits.BINS))
    edges: Floats = parameter(Node.ascending)
    """The least value of each bin after the first."""
    medians: Floats = parameter(Node.ascending)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Bins":
        bins, values, count = given["bins"], summary.values, summary.count
        if count < FEW_ROWS_A_BIN * bins:
            notify(f"{counted(count, 'row')} in {bins:,} bins is fewer than 10 rows a bin")
        ends = np.cumsum(summary.weights)
        # Whole numbers throughout, so that a rank on a boundary falls on the right side.
        bin_of_point = (2 * ends - summary.weights) * bins // (2 * ends[-1])
        firsts = np.searchsorted(bin_of_point, np.arange(bins + 1))
        inner = firsts[1:-1]
        above_last_bin = np.nextafter(np.r_[-np.inf, values][inner], np.inf)
        edges = np.interp(np.arange(1, bins) / bins, summary.ranks, values)
        edges = np.maximum(np.minimum(edges, np.r_[values, np.inf][inner]), above_last_bin)

        rows_before = np.r_[0, ends][firsts]
        used = np.flatnonzero(np.diff(firsts))
        middle_rows = (rows_before[used] + rows_before[used + 1] - 1) / 2
        medians = np.interp(
            np.arange(bins), used, summary.quantiles(middle_rows / max(count - 1, 1))
        )
        return cls(bins=bins, edges=np.maximum.accumulate(edges), medians=np.sort(medians))

    @classmethod
    def from_params(cls, node: Node) -> Transform:
        bins = node["bins"].integer(2, limits.BINS)
        node["edges"].numbers(length=bins - 1)
        node["medians"].numbers(length=bins)
        return super().from_params(node)

    @cached_property
    def _locate(self) -> Locator:
        return Locator(self.edges)

    def forward(self, x: Floats) -> Floats:
        return blank(self._locate(x) / (self.bins - 1), np.isnan(x))

    def inverse(self, y: Floats) -> Floats:
        x = np.interp(y, np.arange(self.bins) / (self.bins - 1), self.medians)
        return blank(x, unreachable_rank(y))

    def in_brief(self) -> str:
        return f"bins={self.bins}"
