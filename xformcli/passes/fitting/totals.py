"""Labelled rows in a text file: noting them in the survey, and refusing those that are totals."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xformcli.core.arrays import Floats, Mask
from xformcli.core.errors import DataError, printable, quote
from xformcli.formats.csv.footer import is_plain
from xformcli.numbers import mostly_text
from xformcli.passes.fitting import suspects
from xformcli.passes.fitting.rows import FittedRows
from xformcli.table import WHOLE_ROWS, Block, BlockFindings, Findings, Seen, Table, telltales
from xformcli.table.text import cell_text, encode

_ANY_LABEL = f"{telltales.TOTAL}|{telltales.NOTE.removeprefix('(?i)')}"
_LABEL_COLUMNS, _MOST_TOTALS, _ROUNDING = 3, 200, 0.005
_ROUNDED_FROM = 20
"""A total of rounded rows may be out by one, which in smaller figures would be chance."""


class _Total(NamedTuple):
    label: str
    values: Floats
    sums_before: Floats
    """Of the table's other rows before it, and last their number."""
    part: int
    error: DataError


class _Skipped(NamedTuple):
    """A finding: how many of the lines that a file was told to skip are like any other row."""

    rows: int
    file: str


class RowLookout:
    def __init__(self, table: Table, rows: FittedRows, na: Sequence[str]) -> None:
        self._table, self._rows, self._na = table, rows, na
        seen = range(min(len(table.parts[0].names), suspects.COLUMNS_SEEN))
        text = mostly_text(table, seen, tuple(na))
        self._labels = sorted({0, *text})
        self._numeric = [at for at in seen if at not in text]

    def look(self, block: Block, found: BlockFindings) -> None:
        chosen = self._rows.chosen(block)
        if block.chunk.is_first and block.part.placement.number:
            suspects.check_top(block, self._table, self._na)
        if block.chunk.is_last and self._table.options.skip_footer is None:
            suspects.check_foot(block, chosen)
        if block.chunk.is_last and block.skipped:
            skipped = _Skipped(sum(map(is_plain, block.skipped)), block.part.name)
            found.counts[WHOLE_ROWS, skipped] = 1
        # A label stands further right only in a row whose first cell is empty.
        for position in self._labels[: None if block.cells(0).null_count else _LABEL_COLUMNS]:
            name = encode(self._table.names[position]).strip()
            rows = suspects.labelled_rows(block, position, _ANY_LABEL, name)
            for row in (rows if chosen is None else rows[chosen[rows]])[:20].tolist():
                suspects.check_labelled(block, row)
                found.counts[WHOLE_ROWS, Seen.TOTAL] = 1

    def refuse(self, findings: Findings) -> None:
        skipped = sorted(what for _, what in findings.counts if isinstance(what, _Skipped))
        if skipped and skipped[0].rows < skipped[-1].rows:
            raise DataError(
                f"{printable(skipped[-1].file)}: a line to skip looks like a row, where "
                f"{printable(skipped[0].file)} has units, a total or a note",
                "--header-rows and --skip-footer cut every file. Leave such rows out with "
                "--fit-where, or pass --as-is to cut them all.",
            )
        if findings.counts[WHOLE_ROWS, Seen.TOTAL]:
            self._refuse_totals()

    def _refuse_totals(self) -> None:
        """A pass of its own. A row is a total if it is labelled so and others add up to it."""
        totals, edges = list[_Total](), [np.zeros(len(self._numeric) + 1)]
        for part in self._table.parts:
            edges.append(edges[-1])
            for chunk in part.chunks(None):
                totals += self._add_up(chunk.read(), edges, _MOST_TOTALS - len(totals))
        verdicts = [_adds_up(at, totals, edges) for at in range(len(totals))]
        # Among many rows with such a label, as in a category named "all", a few add up by chance.
        likely = Counter(each.label for each, holds in zip(totals, verdicts, strict=True) if holds)
        labelled = Counter(each.label for each in totals)
        for total in totals:
            is_likely = 2 * likely[total.label] >= labelled[total.label]
            if is_likely or re.search(telltales.CERTAIN_TOTAL, total.label):
                raise total.error

    def _add_up(self, block: Block, edges: list[Floats], room: int) -> list[_Total]:
        """Add the block's other rows to the last of the `edges`, and return its labelled ones."""
        read = self._rows.reader.read(block, self._numeric, False)
        values = np.column_stack([*(read[at].values for at in self._numeric), np.ones(block.rows)])
        values, chosen = np.nan_to_num(values, posinf=0, neginf=0), self._rows.chosen(block)
        values *= 1 if chosen is None else chosen[:, None]
        columns = {row: at for at in self._labels for row in self._totals_in(block, at)}
        rows = [row for row in sorted(columns) if values[row, -1]]
        own, values[rows] = values[rows, :-1], 0
        sums, edges[-1] = edges[-1] + values.cumsum(axis=0), edges[-1] + values.sum(axis=0)
        totals = []
        for row, figures in zip(rows[:room], own, strict=False):
            label = cell_text(block.cells(columns[row]), row)
            error = self._error(block, row, columns[row], label)
            totals.append(_Total(label, figures, sums[row], len(edges) - 2, error))
        return totals

    def _totals_in(self, block: Block, position: int) -> list[int]:
        rows: list[int] = suspects.labelled_rows(block, position, telltales.TOTAL).tolist()
        is_data = block.chunk.is_last and self._table.options.skip_footer == 0
        return [row for row in rows if not (is_data and row == block.rows - 1)]

    def _error(self, block: Block, row: int, position: int, label: str) -> DataError:
        chunk, line = block.chunk, block.chunk.line_of(row, block.rows) or 0
        condition = printable(shlex.quote(f"{self._table.names[position]}!={label.strip()}"))
        hint = f"Pass --fit-where {condition} to fit without such rows"
        if chunk.is_first and row == 0 and not self._table.options.no_header:
            hint = f"Pass --header-rows {line - block.part.header_line + 1} to skip it"
        elif chunk.is_last and row == block.rows - 1:
            hint = f"Pass --skip-footer {chunk.lines_from(line)} to skip it"
        return suspects.odd_row(
            block, row, f"the row is labelled {quote(label)}, and holds the totals of others", hint
        )


def _adds_up(at: int, totals: Sequence[_Total], edges: Sequence[Floats]) -> bool:
    """Whether a labelled row holds the sums of the rows above it or below it, or of them all."""
    total, part = totals[at], [each for each in totals if each.part == totals[at].part]
    marks = [edges[total.part], *(each.sums_before for each in part), edges[total.part + 1]]
    place = next(number for number, each in enumerate(part, start=1) if each is total)
    above, below = marks[place] - marks[place - 1], marks[place + 1] - marks[place]
    is_named = bool(re.search(r"(?i)\w\W+(sub-?)?total\W*$", total.label))
    least = 0 if is_named else 1
    stretches = [
        each for each in (above, below, marks[-1] - marks[0], edges[-1]) if each[-1] > least
    ]
    is_mean = any(_agree(total.values, each[:-1] / each[-1], 0.75) for each in stretches)
    if re.search(r"(?i)^\W*(mean|average)", total.label):
        return is_mean
    alike = np.sum([each.values for each in totals if each.label == total.label], axis=0)
    # A bare "Total" at one end may cover rows that are not listed, or columns that do not add.
    if re.fullmatch(r"(?i)\W*totals?\W*", total.label) and not (above[-1] and below[-1]):
        covers = (total.values >= (1 - _ROUNDING) * edges[-1][:-1]) & (edges[-1][:-1] > 0)
        if is_mean or (covers.any() and edges[-1][-1] > 1):
            return True
    pairs = [*((total.values, each) for each in stretches), (alike, edges[-1])]
    slack = np.abs(total.values) >= _ROUNDED_FROM if is_named else 0
    return any(_agree(values, sums[:-1], 0.3, slack) for values, sums in pairs)


def _agree(values: Floats, sums: Floats, share: float, slack: Mask | int = 0) -> bool:
    """In at least this share of the columns that the row fills."""
    is_near = np.abs(values - sums) <= np.maximum(_ROUNDING * np.abs(values), slack)
    agree = (is_near | (sums.round(1) == values))[values != 0]
    return bool(agree.any() and agree.mean() >= share)
