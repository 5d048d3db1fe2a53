"""y = √(x + shift). A negative output inverts as 0 does."""

import math
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, Transform, parameter
from xformcli.transforms.shared.power import default_shift, floor_of_shift


class Sqrt(Transform):
    name = "sqrt"
    options: ClassVar = {"shift": Node.number}

    shift: float = parameter(Node.number)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Sqrt":
        return cls(shift=given.get("shift", 0.0 if summary.min >= 0 else default_shift(summary)))

    @classmethod
    def domain_floor(cls, given: Given) -> float:
        return math.nextafter(floor_of_shift(given), -math.inf)

    def forward(self, x: Floats) -> Floats:
        return np.sqrt(x + self.shift)

    def inverse(self, y: Floats) -> Floats:
        return np.square(np.maximum(y, 0.0)) - self.shift
