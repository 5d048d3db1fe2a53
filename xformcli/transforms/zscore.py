"""y = (x − mean)/std"""

import math
from typing import ClassVar

from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, parameter
from xformcli.transforms.shared.linear import Linear


class ZScore(Linear):
    name = "zscore"
    options: ClassVar = {"mean": Node.number, "std": Node.positive, "ddof": Node.integer}
    needs_points = False

    mean: float = parameter(Node.number)
    std: float = parameter(Node.positive)
    ddof: int = parameter(Node.integer, 0)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "ZScore":
        ddof, count = given.get("ddof", 0), summary.count
        std = summary.moments.std * math.sqrt(count / max(count - ddof, 1))
        mean = given.get("mean", summary.moments.mean)
        return cls(mean=mean, std=given.get("std", std or 1.0), ddof=ddof)

    @property
    def origin_and_unit(self) -> tuple[float, float]:
        return self.mean, self.std
