"""y = ln(1 + x), with every digit of a small x."""

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, Transform


class Log1p(Transform):
    name = "log1p"

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Log1p":
        return cls()

    @classmethod
    def domain_floor(cls, given: Given) -> float:
        return -1.0

    def forward(self, x: Floats) -> Floats:
        return np.log1p(x)

    def inverse(self, y: Floats) -> Floats:
        return np.expm1(y)
