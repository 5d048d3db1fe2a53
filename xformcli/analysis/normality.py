"""How far a column is from normal."""

import math

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.summary.column import Summary
from xformcli.transforms.quantile.scores import normal_quantiles


class NormalityGauge:
    """Measures transforms of one column against the normal scores of its mid-ranks."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._ideal = self._standardized(normal_quantiles(summary.ranks))

    def _standardized(self, at_points: Floats) -> Floats:
        width = at_points[-1] - at_points[0]
        if not width:
            return np.zeros(len(at_points))
        centred = (at_points - self._summary.average(at_points)) / width
        standardized: Floats = centred / math.sqrt(self._summary.average(centred * centred))
        return standardized

    def distance(self, output: Floats) -> float:
        """The root mean square gap, in sd, between the output at the points and the ideal."""
        return math.sqrt(self._summary.average((self._standardized(output) - self._ideal) ** 2))
