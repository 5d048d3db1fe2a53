"""Choosing a strategy for each column from its share of gaps."""

from collections.abc import Mapping

from xformcli.missing import DROP_COLUMN, MEDIAN, REGRESSION
from xformcli.missing.base import Strategy

MOSTLY_MISSING, DROPPABLE_ROWS = 0.5, 0.05


def choose_strategies(gaps: Mapping[int, int], rows: int) -> dict[int, Strategy]:
    """`median` marks the columns whose gaps are so rare that `fit` drops their rows."""
    chosen, droppable = {}, DROPPABLE_ROWS * rows
    for column in sorted(gaps, key=gaps.__getitem__):
        if gaps[column] > MOSTLY_MISSING * rows:
            chosen[column] = DROP_COLUMN
        elif gaps[column] <= droppable:
            chosen[column] = MEDIAN
            droppable -= gaps[column]
        else:
            chosen[column] = REGRESSION
    return chosen
