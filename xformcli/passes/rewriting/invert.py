"""`invert` on one block: back to original units."""

import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto

import numpy as np

from xformcli.core.arrays import Floats, Ints, Mask
from xformcli.core.errors import CellError, DataError, UsageError, listing, quote
from xformcli.core.names import Names
from xformcli.numbers import Numbers
from xformcli.params import Column, Params
from xformcli.passes.rewriting.editor import Bound, Editor, find_columns, match_names
from xformcli.plan import named_columns
from xformcli.steps.means import mean_inverse
from xformcli.steps.step import INVERSE_TOLERANCE, forward, inverse
from xformcli.table import Block, BlockFindings, Edits, Field, Findings, Role, Seen, Table

_LEAST_ACTUALS = 30


class Held(Enum):
    """Results that were kept from going further."""

    AT_ZERO = auto()
    IN_RANGE = auto()


def fitted_name(params: Params, name: str) -> str:
    index = Names([name for name, column in params.columns.items() if column.fit.steps])
    if (found := index.find(name)) is None:
        problem = f"--as: the params file has no transform for {quote(name)}"
        raise UsageError(problem, index.hint(name))
    return index.names[found]


class Inverter(Editor):
    def __init__(
        self,
        params: Params,
        table: Table,
        aliases: Mapping[str, str],
        invalid: str | None = None,
        na: tuple[str, ...] = (),
        clip: bool = False,
        residual_sd: float | None = None,
        exclude: Sequence[str] = (),
    ) -> None:
        """`aliases` gives, for a column of the table, the fitted column to invert it as."""
        if not 0 <= (residual_sd or 0) < math.inf:
            raise UsageError(f"the residual sd must be a finite number from 0, not {residual_sd}")
        fitted = [name for name, column in params.columns.items() if column.fit.steps]
        outputs = {name + params.suffix: name for name in fitted}
        excluded = named_columns(exclude, table.index, "-x")
        names = {
            at: outputs[name]
            for name, at in match_names(table, outputs).items()
            if at is not None and at not in excluded
        }
        aliased = find_columns(table, aliases, "--as names")
        names |= {at: fitted_name(params, aliases[alias]) for at, alias in aliased.items()}
        predicted = {names[at] for at in aliased}
        self._actuals = {at for at in names if at not in aliased and names[at] in predicted}
        if not names:
            raise DataError(
                f"{table.name} has none of the transformed columns "
                f"({listing(outputs) or 'there are none'})",
                "To invert a column with another name, pass --as NAME=FITTED.",
            )
        lacking = [name for name in names.values() if not params.columns[name].fit.range]
        if clip and lacking:
            raise UsageError(f"the params file has no range to clip {listing(lacking)} to")
        self._clip, self._residual_sd = clip, residual_sd or 0.0
        # A model's errors belong to its predictions, and not to the features beside them.
        targets = [at for at, name in names.items() if params.columns[name].is_target]
        self._predicted = {*(aliased or targets or names)}
        self._never_negative = {
            at for at in (*aliased, *targets) if params.columns[names[at]].is_nonnegative
        }
        super().__init__(params, table, names, invalid, na, None)
        self.fields = [
            Field(name, position, Role.NUMBERS if position in names else Role.COPY)
            for position, name in enumerate(table.names)
        ]

    def explain_invalid(self, bound: Bound, findings: Findings) -> tuple[str, str]:
        return "is beyond what the inverse can reach", ""

    def edit(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Edits:
        which = self.fits_by_row(block, found)
        values = {
            at: self._invert(bound, numbers[at].values, which[at], found)
            for at, bound in self.bound.items()
        }
        return Edits(block, values)

    def _invert(self, bound: Bound, y: Floats, which: Ints | None, found: BlockFindings) -> Floats:
        at, x = bound.position, bound.fits.run(inverse, y, which)
        low, high = bound.fits.range(which)
        if at in self._actuals and _seems_original(bound.column, y, x):
            flags = f"-x {quote(bound.name)} if so, or an --as of its own if not"
            problem, row = "its values may be in original units already", int(np.isnan(y).argmin())
            raise CellError(problem, f"Pass {flags}.", bound.name, row)
        if self._residual_sd and at in self._predicted:
            self._take_means(bound, y, x, which)
        if ((x >= low) & (x <= high) & np.isfinite(x)).all():
            return x
        invalid = ~(np.isfinite(x) | np.isnan(y)) | np.isinf(y)
        x[invalid] = np.nan
        slack = INVERSE_TOLERANCE * np.maximum(np.abs(low), np.abs(high))
        beyond = np.abs(x / 2 - x.clip(low, high) / 2) > slack
        if (self._clip or self.invalid == "clip") and invalid.any() and bound.column.fit.range:
            is_low = y < bound.fits.run(forward, np.full(x.shape, high), which)
            x[invalid] = np.where(is_low, low, high)[invalid]
        if self._clip:
            found.count(at, Held.IN_RANGE, beyond | invalid)
            return x.clip(low, high)
        found.find_invalid(at, invalid, y)
        if at in self._never_negative:
            found.count(at, Held.AT_ZERO, beyond & (x < 0))
            beyond, x = beyond & (x >= 0), np.maximum(x, 0.0)
        found.count(at, Seen.BEYOND, beyond)
        return x

    def _take_means(self, bound: Bound, y: Floats, x: Floats, which: Ints | None) -> None:
        """Overwrite each valid `x`, which is a median, with its mean."""

        def invert(values: Floats, numbers: Ints) -> Floats:
            return bound.fits.run(inverse, values, None if which is None else numbers)

        rows = np.isfinite(x) & np.isfinite(y)
        fits = np.zeros(np.count_nonzero(rows), np.intp) if which is None else which[rows]
        with np.errstate(all="ignore"):
            ranges = np.array(bound.fits.range(fits))
            x[rows] = mean_inverse(invert, y[rows], fits, self._residual_sd, ranges)


def _seems_original(column: Column, y: Floats, x: Floats) -> bool:
    """Actual values beside their predictions may never have been transformed."""
    (low, high), rows = column.fit.range or (-math.inf, math.inf), ~np.isnan(y)
    y, x = y[rows], x[rows]

    def is_within(values: Floats, widths: float) -> Mask:
        return (values >= low - widths * (high - low)) & (values <= high + widths * (high - low))

    if 2 * np.count_nonzero(is_within(y, 1) & ~is_within(x, 3)) > len(y):
        return True
    if len(y) < _LEAST_ACTUALS or not (column.profile and column.profile.sample):
        return False
    # They lie around the fitted median as they are, and nearly all to one side once inverted.
    (median,) = column.profile.quantiles(0.5)
    is_around = min(np.mean(y <= median), np.mean(y >= median)) > 0.25
    slack = INVERSE_TOLERANCE * max(abs(low), abs(high))
    return bool(
        is_around and min(np.mean(x <= median + slack), np.mean(x >= median - slack)) < 0.05
    )
