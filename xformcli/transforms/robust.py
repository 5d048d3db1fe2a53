"""y = (x − median)/scale"""

from dataclasses import dataclass
from typing import ClassVar

from xformcli.checked import Node
from xformcli.summary import Summary
from xformcli.transforms.base import Given, Notify, parameter
from xformcli.transforms.linear import Linear


@dataclass(frozen=True, eq=False, kw_only=True)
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
