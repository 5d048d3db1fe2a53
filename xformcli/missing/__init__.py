"""The registry of strategies for missing values. Those with more to them have a file too."""

from xformcli.missing.base import Strategy

KEEP = Strategy("keep", "missing stays missing (the default)")
DROP = Strategy("drop", "remove the row", serves_text=True)
DROP_COLUMN = Strategy("drop-column", "remove the column", serves_text=True)
MEAN = Strategy(
    "mean",
    "fill with the mean",
    lambda seen: seen.summary.moments.mean if seen.summary.count else None,
)
MEDIAN = Strategy(
    "median",
    "fill with the median",
    lambda seen: seen.summary.median if seen.summary.count else None,
    needs_points=True,
)
CONSTANT = Strategy(
    "constant",
    "fill with V, given as constant:value=V",
    lambda seen: seen.given,
    serves_text=True,
    takes_value=True,
)
MODE = Strategy(
    "mode",
    "fill with the commonest value",
    lambda seen: min(seen.tally, key=lambda value: (-seen.tally[value], value), default=None),
    serves_text=True,
    needs_tally=True,
)
REGRESSION = Strategy("regression", "predict from the row's other selected columns")
AUTO = Strategy(
    "auto", "drop the column or the rows, or predict, by the share missing", needs_points=True
)

STRATEGIES = {
    each.name: each
    for each in (KEEP, DROP, DROP_COLUMN, MEAN, MEDIAN, MODE, CONSTANT, REGRESSION, AUTO)
}
