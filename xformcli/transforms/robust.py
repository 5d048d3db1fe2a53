"""y = (x − median)/scale"""

from typing import ClassVar

from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, parameter
from xformcli.transforms.shared.linear import Linear


class Robust(Linear):
    name = "robust"
    options: ClassVar = {"median": Node.number, "scale": Node.positive}

    median: float = parameter(Node.number)
    scale: float = parameter(Node.positive)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Robust":
        median = given.get("median", summary.median)
        return cls(median=median, scale=given.get("scale", summary.spread))

    @property
    def origin_and_unit(self) -> tuple[float, float]:
        return self.median, self.scale
