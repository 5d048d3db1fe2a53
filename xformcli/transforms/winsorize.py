"""y = x held between two of its quantiles. What was merged cannot be told apart again."""

from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.core.errors import UsageError
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, Transform, parameter


class Winsorize(Transform):
    name = "winsorize"
    options: ClassVar = dict.fromkeys(("p", "lower", "upper"), Node.number)
    merges_values = True

    low: float | None = parameter(Node.number, None)
    high: float | None = parameter(Node.number, None)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Winsorize":
        lower, upper = _tail_shares(given)
        low, high = summary.quantiles([lower, 1 - upper]).tolist()
        if low == high and not summary.is_constant:
            notify("winsorize leaves only one value; give it smaller shares")
        return cls(low=low if lower else None, high=high if upper else None)

    @classmethod
    def defaults(cls, given: Given) -> Given:
        if not all(0 <= share < 0.5 for share in _tail_shares(given)):
            hint = "Write winsorize:p=0.01 to merge 1% at each end."
            raise UsageError("winsorize needs a share from 0 to under 0.5 for each tail", hint)
        if given.get("tails", "formula") != "formula":
            raise UsageError("winsorize merges the tails, so it takes no tails option")
        return {}

    def forward(self, x: Floats) -> Floats:
        y = x + 0.0 if self.low is None else np.maximum(x, self.low)
        return y if self.high is None else np.minimum(y, self.high)

    def inverse(self, y: Floats) -> Floats:
        return y + 0.0

    def in_brief(self) -> str:
        return " ".join(f"{key}={value:.4g}" for key, value in self.params.items())


def _tail_shares(given: Given) -> tuple[float, float]:
    """upper=0.99 and upper=0.01 both name the top 1%."""
    both = given.get("p", 0.0 if "lower" in given or "upper" in given else 0.01)
    upper = given.get("upper")
    return given.get("lower", both), both if upper is None else min(upper, 1 - upper)
