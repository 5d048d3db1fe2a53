"""y = (x − min)/(max − min), with a divisor of 1 where the two are equal."""

from typing import Any, ClassVar

import numpy as np

from xformcli.core.checked import Node
from xformcli.core.errors import DataError, UsageError
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, Transform, parameter
from xformcli.transforms.shared.linear import Linear


class MinMax(Linear):
    name = "minmax"
    options: ClassVar = {"min": Node.number, "max": Node.number}
    needs_points = False

    min: float = parameter(Node.number)
    max: float = parameter(Node.number)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "MinMax":
        low, high = given.get("min", summary.min), given.get("max", summary.max)
        if high < low:
            raise DataError(f"minmax has max {high:g} below min {low:g}", "Give both min and max.")
        return cls(min=low, max=high)

    @classmethod
    def defaults(cls, given: Given) -> Given:
        if given.get("min", -float("inf")) >= given.get("max", float("inf")):
            raise UsageError("minmax.max must be above minmax.min")
        return {}

    @classmethod
    def from_params(cls, node: Node) -> Transform:
        if node["max"].number() < node["min"].number():
            node["max"].fail("must not be below min")
        return super().from_params(node)

    @property
    def origin_and_unit(self) -> tuple[float, Any]:
        return self.min, np.where(self.max == self.min, 1.0, self.max - self.min)[()]
