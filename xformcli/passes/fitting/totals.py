"""Refusing a last row that holds the column sums, as spreadsheets often have."""

import re

import numpy as np

from xformcli.core.errors import DataError, quote
from xformcli.numbers import NumberReader, is_number
from xformcli.table import WHOLE_ROWS, Block, BlockFindings, Chunk, Part, Place, Seen, text

_LABEL = re.compile(
    r"\W*((grand|sub|overall|column) ?)?(totals?|sums?|totale|totaal|summe|gesamt\w*|suma|итого)\b"
    r"|\W*all\W*$|.*\btotal\W*$|\W*(合计|合計|总计)",
    re.IGNORECASE,
)
_ROUNDING = 0.005


class TotalLookout:
    wanted = ()

    def look(self, block: Block, found: BlockFindings) -> None:
        if block.chunk.is_last and block.rows and ends_in_a_total(block.chunk):
            found.counts[WHOLE_ROWS, Seen.TOTAL] = 1


def ends_in_a_total(chunk: Chunk) -> str | None:
    """The label of a part's last row, if it says that the row is a total."""
    labels = (text.decode(cell) for cell in chunk.last_line()[:20] if len(cell) < 60)
    return next((label for label in labels if _LABEL.match(label)), None)


def refuse_total_row(part: Part, reader: NumberReader) -> None:
    *_, last_chunk = part.chunks(None)
    if not (label := ends_in_a_total(last_chunk)):
        return
    positions = [at for at, cell in enumerate(last_chunk.last_line()) if is_number(cell)][:50]
    sums, rows = np.zeros(len(positions)), 0
    for chunk in part.chunks(None):
        block = chunk.decode()
        numbers = reader.read(block, positions, False)
        sums += [np.nansum(numbers[position].values) for position in positions]
        rows += block.rows
    last = np.array([numbers[position].values[-1] for position in positions])
    if rows > 2 and ((np.abs(sums - 2 * last) <= _ROUNDING * np.abs(last)) & (last != 0)).any():
        skip = last_chunk.lines_from(last_chunk.line_of(block.rows - 1, block.rows) or 0)
        raise DataError(
            f"{Place.of(block, block.rows - 1, rows - block.rows)}: the last row is labelled "
            f"{quote(label)} and holds the column sums",
            f"Pass --skip-footer {skip} to leave it out, or --skip-footer 0 if it is data.",
        )
