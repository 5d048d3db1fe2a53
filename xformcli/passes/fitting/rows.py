"""The rows and values that a fit may learn from, as each of its passes reads them."""

from collections.abc import Iterator, Mapping

import numpy as np

from xformcli.core.arrays import Floats, Mask, in_lots
from xformcli.numbers import NumberReader, Numbers
from xformcli.passes.screening import Screened, screen
from xformcli.plan import Plan
from xformcli.table import COLUMNS_AT_ONCE, WHOLE_ROWS, Block, BlockFindings, Seen, text_gaps


class FittedRows:
    def __init__(self, plan: Plan, reader: NumberReader) -> None:
        choices, self.reader = plan.choices, reader
        self._conditions = plan.conditions
        self.wanted = {*choices, *plan.by, *(each.position for each in plan.conditions)}
        self.numeric = [at for at, choice in choices.items() if not choice.is_text]
        self._text = [at for at, choice in choices.items() if choice.is_text]
        self._floors = {at: choices[at].domain_floor for at in self.numeric}
        self._ceilings = {at: choices[at].domain_ceiling for at in self.numeric}
        self._dropping = {at for at, choice in choices.items() if choice.drops_rows}
        self._blanks_invalid = plan.request.invalid == "missing"

    def read(
        self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings
    ) -> tuple[dict[int, Floats], Screened]:
        """The numeric columns with NaN for invalid values, the rows to keep, and the gaps."""
        values = {position: numbers[position].values for position in self.numeric}
        gaps = {at: text_gaps(block.cells(at), self.reader.missing(at).tokens) for at in self._text}
        invalid: dict[int, Mask] = {}
        for position in self._with_gaps_or_invalid(block, values):
            x = values[position]
            gaps[position] = np.isnan(x)
            if (rows := (x <= self._floors[position]) | (x >= self._ceilings[position])).any():
                invalid[position] = rows
        chosen = self.chosen(block, found)
        if chosen is not None:
            found.count(WHOLE_ROWS, Seen.HELD_OUT, ~chosen)
            gaps, invalid = ({at: each[at] & chosen for at in each} for each in (gaps, invalid))
        screened = screen(values, gaps, invalid, self._dropping, self._blanks_invalid, found)
        if chosen is not None:
            keep = chosen if screened.keep is None else screened.keep & chosen
            screened = screened._replace(keep=keep)
        for position, rows in screened.gaps.items():
            found.count(position, Seen.MISSING, rows)
        blanked = {at: np.where(rows, np.nan, values[at]) for at, rows in invalid.items()}
        return values | blanked, screened

    def chosen(self, block: Block, found: BlockFindings | None = None) -> Mask | None:
        """The rows that meet every condition, or None if there are no conditions."""
        meets = [condition.rows(block, self.reader) for condition in self._conditions]
        if found:
            for condition, rows in zip(self._conditions, meets, strict=True):
                found.count(WHOLE_ROWS, condition, ~rows)
        return np.logical_and.reduce(meets) if meets else None

    def _with_gaps_or_invalid(self, block: Block, values: dict[int, Floats]) -> Iterator[int]:
        at_once = COLUMNS_AT_ONCE if block.is_short else 1
        for some in in_lots(self.numeric if block.rows else [], at_once):
            x = np.array([values[at] for at in some]) if len(some) > 1 else values[some[0]][None]
            for at, low, high in zip(some, x.min(axis=1), x.max(axis=1), strict=True):
                if not (self._floors[at] < low and high < self._ceilings[at]):
                    yield at
