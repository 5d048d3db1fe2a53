"""A look at the first rows, to tell columns of text from columns of numbers."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from xformcli.core.arrays import in_lots
from xformcli.core.errors import quote
from xformcli.core.reasons import Reason, Why
from xformcli.numbers.columns import Notation, read_columns
from xformcli.numbers.reader import first_blocks
from xformcli.numbers.tokens import MissingTokens
from xformcli.table import COLUMNS_AT_ONCE, Table
from xformcli.table.labels import labels
from xformcli.table.text import as_text

_SAMPLE_ROWS = 200
_WITH_UNIT = re.compile(r"\s*[-+]?\d[\d.,]* ?[^\d\s.,:-]{1,5}\s*")


def mostly_text(
    table: Table, positions: Collection[int], na: tuple[str, ...]
) -> dict[int, Reason | None]:
    """Those that are, each with a reason where the user may have expected numbers."""
    spelled = [at for at in positions if table.storage(at).is_text]
    others = {*positions} - {*spelled}
    found: dict[int, Reason | None] = {
        at: None for at in others if not table.storage(at).is_numeric
    }
    if not spelled:
        return found
    notation = Notation(MissingTokens(na))
    block = next(first_blocks(table.parts[0], spelled))
    for some in in_lots(spelled, COLUMNS_AT_ONCE):
        samples = [as_text(block.cells(at)[:_SAMPLE_ROWS]) for at in some]
        for at, numbers in zip(some, read_columns(samples, notation, False), strict=True):
            words = 0 if numbers.unreadable is None else np.count_nonzero(numbers.unreadable)
            if words and words > np.count_nonzero(~np.isnan(numbers.values)):
                found[at] = _units_in(block.cells(at))
    return found


def _units_in(cells: Any) -> Reason | None:
    filled = [label for label in labels(cells[:20]).labels if label]
    with_units = [label for label in filled if _WITH_UNIT.fullmatch(label)]
    return Reason(Why.UNITS, (quote(with_units[0]),)) if 2 * len(with_units) > len(filled) else None
