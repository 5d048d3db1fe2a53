"""What a column's fitted values look like once they are transformed, from its summary alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.params import Column
from xformcli.passes.rewriting.fits import ColumnFits
from xformcli.plan import Survey
from xformcli.steps import step as steps
from xformcli.summary.column import Summary
from xformcli.summary.moments import Moments, merge_moments
from xformcli.transforms.shared.linear import Linear


def summary_after(column: Column, survey: Survey, position: int) -> Summary:
    groups = [each for each in survey.groups if (position, each) in survey.summaries]
    parts = [survey.summaries[position, each] for each in groups]
    parts = parts or [survey.summary(position)]
    fits = ColumnFits(column, {group: at for at, group in enumerate(groups)})

    def forward(x: Floats, counts: Any) -> Floats:
        which = fits.for_groups(np.repeat(np.arange(len(parts)), counts))
        return fits.run(steps.forward, x, which)

    x = np.concatenate([part.values for part in parts])
    y = forward(x, [len(part.values) for part in parts])
    after = Summary.of_weighted(y, np.concatenate([part.weights for part in parts]))
    if not all(
        isinstance(step.transform, Linear)
        for fit in (column.fit, *column.groups.values())
        for step in fit.steps
    ):
        return after
    # The points may be only a sample, but the moments are exact.
    moments = np.array([part.moments for part in parts])
    means = forward(moments[:, 1], 1)
    moments[:, 2] = forward(moments[:, 1] + moments[:, 2], 1) - means
    moments[:, 1] = means
    return replace(after, moments=Moments(*merge_moments(moments).tolist()))
