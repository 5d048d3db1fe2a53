"""A look at the first rows, to settle decimal marks and to spot columns of text."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from xformcli.core.errors import quote
from xformcli.engine.block import Block, Reading
from xformcli.numbers.columns import AMBIGUOUS, MissingTokens, Numbers, is_numeric, read_numbers
from xformcli.numbers.spelling import COMMA, POINT
from xformcli.table import text
from xformcli.table.table import Table

_SAMPLE_ROWS = 200
_PEEKS_INTO_A_PIPE = 256
_WITH_UNIT = re.compile(r"\s*[-+]?\d[\d.,]* ?[^\d\s.,:-]{1,5}\s*")


class Probe(NamedTuple):
    reading: Reading
    mostly_text: dict[int, str | None]
    """With a reason where the user may have expected numbers."""


def _first_blocks(table: Table, positions: Collection[int]) -> Iterator[Block]:
    """Small blocks from the start of the table; from a pipe, only as many as can be replayed."""
    for member in table.members:
        source = member.part.source
        with closing(member.part.chunks(member.own(positions), peek=True)) as chunks:
            for number, chunk in enumerate(chunks):
                if number == _PEEKS_INTO_A_PIPE and source and not source.rereadable:
                    return
                yield Block(member, chunk, member.decode(chunk, positions), Reading())


def probe(
    table: Table,
    positions: Collection[int],
    na: tuple[str, ...],
    stored_marks: Mapping[int, str] | None = None,
) -> Probe:
    """A column whose numbers could be read either way is read on until one proves the mark.

    Failing that, the mark that `fit` found serves.
    """
    missing, dialect = MissingTokens(na), table.dialect
    doubt_points = bool(dialect and dialect.doubts_points)
    mostly_text: dict[int, str | None] = {}
    unsettled = set(positions)
    if table.schema is not None:
        kinds = {position: table.schema.field(position).type for position in positions}
        unsettled = {position for position, kind in kinds.items() if not is_numeric(kind)}
    marks: dict[int, str] = {}
    ambiguous: set[int] = set()
    plain: set[int] = set()
    blocks = _first_blocks(table, unsettled) if unsettled else iter(())
    for number, block in enumerate(blocks):
        for position in sorted(unsettled if number == 0 else ambiguous):
            cells = block.cells(position)
            sample = cells[:_SAMPLE_ROWS] if number == 0 else cells
            is_nested = cells.type.num_fields
            numbers = None if is_nested else read_numbers(sample, missing, None, doubt_points)
            if numbers is None or (number == 0 and _is_mostly_text(numbers)):
                mostly_text[position] = _units_in(cells)
                continue
            if len(sample) < len(cells):
                numbers = read_numbers(cells, missing, None, doubt_points)
            styles = numbers.styles
            if numbers.unreadable is None and styles.keys() <= {POINT} and number == 0:
                plain.add(position)
            if proved := [mark for mark in (POINT, COMMA) if mark in styles]:
                marks[position] = proved[0]
                ambiguous.discard(position)
            elif AMBIGUOUS in styles and not table.options.decimal:
                ambiguous.add(position)
        if not ambiguous:
            break
    marks |= {at: mark for at, mark in (stored_marks or {}).items() if at in ambiguous}
    if table.options.decimal:
        marks = dict.fromkeys(positions, table.options.decimal)
    # Floats no longer show how they were written, so the mark must be certain.
    plain = {at for at in plain if marks.get(at) == POINT} if dialect else set()
    return Probe(Reading(missing, marks, doubt_points, frozenset(plain)), mostly_text)


def _is_mostly_text(sample: Numbers) -> bool:
    if sample.unreadable is None:
        return False
    return bool(np.count_nonzero(sample.unreadable) > np.count_nonzero(~np.isnan(sample.values)))


def _units_in(cells: Any) -> str | None:
    if not text.is_text(cells.type):
        return None
    filled = [label for label in text.labels(cells[:20])[1] if label]
    with_units = [label for label in filled if _WITH_UNIT.fullmatch(label)]
    return (
        f"numbers with units, such as {quote(with_units[0])}"
        if 2 * len(with_units) > len(filled)
        else None
    )
