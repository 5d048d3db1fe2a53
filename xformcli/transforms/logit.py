"""y = ln(x/(max − x)), for proportions.

Within `room` of either end, the distance d to that end counts as (d + room)/2, so that the ends
themselves have finite outputs. Outputs beyond those invert to the ends.
"""

import math
from typing import ClassVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary
from xformcli.transforms.shared.base import Given, Notify, Transform, parameter
from xformcli.transforms.shared.formula import blank

# As shares of `max`: the most room where the fitted values reach an end, and where they do not.
_MOST_ROOM, _SPARE_ROOM = 0.25, 1e-6


class Logit(Transform):
    name = "logit"
    options: ClassVar = {"max": Node.positive}

    max: float = parameter(Node.positive)
    room: float = parameter(Node.positive)

    @classmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Logit":
        top = given.get("max", 1.0)
        distances = np.minimum(summary.values, top - summary.values)
        most = top * (_SPARE_ROOM if distances.all() else _MOST_ROOM)
        room = float(distances[distances > 0].min(initial=most))
        return cls(max=top, room=max(room, 1e-320))  # half of it must not round to 0

    @classmethod
    def domain_floor(cls, given: Given) -> float:
        return math.nextafter(0, -1)

    @classmethod
    def domain_ceiling(cls, given: Given) -> float:
        return math.nextafter(given.get("max", 1.0), math.inf)

    def forward(self, x: Floats) -> Floats:
        part, rest = (np.log(np.maximum(d, (d + self.room) / 2)) for d in (x, self.max - x))
        return blank(part - rest, (x < 0) | (x > self.max))

    def inverse(self, y: Floats) -> Floats:
        odds = np.exp(-np.abs(y))
        # A shade over half of the room, so that the ends come back exactly despite rounding.
        in_room = (odds * self.max - self.room * (0.5 + 1e-12)) / (odds + 0.5)
        distance = np.maximum(np.minimum(odds * self.max / (odds + 1), in_room), 0.0)
        x: Floats = np.where(y < 0, distance, self.max - distance)
        return x
