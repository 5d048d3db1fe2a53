"""Refusing a last row that holds the column sums, as spreadsheets often have."""

import re

import numpy as np

from xformcli.core.errors import DataError, quote
from xformcli.engine.block import Block, Reading
from xformcli.engine.findings import place
from xformcli.numbers.spelling import is_number
from xformcli.table import text
from xformcli.table.parts import Chunk
from xformcli.table.table import Member

_LABEL = re.compile(
    r"\W*((grand|sub|overall|column) ?)?(totals?|sums?|totale|totaal|summe|gesamt\w*|suma|итого)\b"
    r"|\W*all\W*$|.*\btotal\W*$|\W*(合计|合計|总计)",
    re.IGNORECASE,
)
_ROUNDING = 0.005


def ends_in_a_total(chunk: Chunk) -> str | None:
    """The label of a part's last row, if it says that the row is a total."""
    labels = (text.decode(cell) for cell in chunk.last_line()[:20] if len(cell) < 60)
    return next((label for label in labels if _LABEL.match(label)), None)


def refuse_total_row(member: Member, reading: Reading) -> None:
    *_, last_chunk = member.part.chunks(None)
    if not (label := ends_in_a_total(last_chunk)):
        return
    own = [at for at, cell in enumerate(last_chunk.last_line()) if is_number(cell)][:50]
    positions = [member.order.index(at) for at in own] if member.order else own
    sums, rows = np.zeros(len(positions)), 0
    for chunk in member.part.chunks(None):
        block = Block(member, chunk, member.decode(chunk, positions), reading)
        sums += [np.nansum(block.numbers(position)) for position in positions]
        rows += block.rows
    last = np.array([block.numbers(position)[-1] for position in positions])
    if rows > 2 and ((np.abs(sums - 2 * last) <= _ROUNDING * np.abs(last)) & (last != 0)).any():
        skip = last_chunk.lines_from(last_chunk.line_of(block.rows - 1, block.rows) or 0)
        raise DataError(
            f"{place(block, block.rows - 1, rows - block.rows)}: the last row is labelled "
            f"{quote(label)} and holds the column sums",
            f"Pass --skip-footer {skip} to leave it out, or --skip-footer 0 if it is data.",
        )
