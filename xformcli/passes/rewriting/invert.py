"""`invert` on one block: back to original units."""

from collections.abc import Mapping

import numpy as np

from xformcli.core.arrays import Floats, Ints
from xformcli.core.errors import DataError, UsageError, listing, quote
from xformcli.core.names import Names
from xformcli.numbers import Numbers, is_number
from xformcli.params import Params
from xformcli.passes.rewriting.editor import Bound, Editor, find_columns, match_names
from xformcli.steps.step import INVERSE_TOLERANCE, forward, inverse
from xformcli.table import Block, BlockFindings, Edits, Field, Findings, Role, Seen, Table
from xformcli.table.text import encode


def split_alias(params: Params, alias: str) -> tuple[str, str]:
    """NAME=FITTED, where either name may hold an equals sign."""
    splits = [(alias[:at], alias[at + 1 :]) for at, char in enumerate(alias) if char == "="]
    if not splits:
        raise UsageError(f"--as takes NAME=FITTED, not {quote(alias)}")
    return next((split for split in splits if split[1] in params.columns), splits[0])


class Inverter(Editor):
    def __init__(
        self,
        params: Params,
        table: Table,
        aliases: Mapping[str, str],
        invalid: str | None = None,
        na: tuple[str, ...] = (),
    ) -> None:
        """`aliases` gives, for a column of the table, the fitted column to invert it as."""
        fitted = [name for name, column in params.columns.items() if column.fit.steps]
        outputs = {name + params.suffix: name for name in fitted}
        names = {
            at: outputs[name] for name, at in match_names(table, outputs).items() if at is not None
        }
        index = Names(fitted)
        for position, alias in find_columns(table, aliases, "--as names").items():
            if (found := index.find(aliases[alias])) is None:
                problem = f"--as: the params file has no transform for {quote(aliases[alias])}"
                raise UsageError(problem, index.hint(aliases[alias]))
            names[position] = fitted[found]
        if not names:
            raise DataError(
                f"{table.name} has none of the transformed columns "
                f"({listing(outputs) or 'there are none'})",
                "To invert a column with another name, pass --as NAME=FITTED.",
            )
        # The fit's own --na tokens are in original units: a transformed 0 or -1 is a real value.
        words = tuple(token for token in params.na if not is_number(encode(token)))
        super().__init__(params, table, names, invalid, (*words, *na), None)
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
        x = bound.fits.run(inverse, y, which)
        low, high = bound.fits.range(which)
        if ((x >= low) & (x <= high) & np.isfinite(x)).all():
            return x
        invalid = ~(np.isfinite(x) | np.isnan(y)) | np.isinf(y)
        found.find_invalid(bound.position, invalid, y)
        x[invalid] = np.nan
        slack = INVERSE_TOLERANCE * np.maximum(np.abs(low), np.abs(high))
        found.count(bound.position, Seen.BEYOND, np.abs(x / 2 - x.clip(low, high) / 2) > slack)
        if self.invalid == "clip" and invalid.any() and bound.column.fit.range:
            lows, highs = np.broadcast_to(low, x.shape), np.broadcast_to(high, x.shape)
            x[invalid] = np.where(y < bound.fits.run(forward, highs.copy(), which), lows, highs)[
                invalid
            ]
        return x
