"""What a pass found in the rows, merged in order, and the errors that it amounts to."""

import math
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from xformcli.core.errors import DataError, counted, printable, quote
from xformcli.core.names import is_undecoded
from xformcli.engine.block import INVALID, UNREADABLE, Block, Topic
from xformcli.numbers import spelling
from xformcli.numbers.columns import AMBIGUOUS, THOUSANDS
from xformcli.numbers.spelling import COMMA, CURRENCY, POINT
from xformcli.table import text

_ASK_FOR_THE_MARK = "Say which is the decimal mark: --decimal . or --decimal ,"


class Sighting(NamedTuple):
    place: str
    cell: str
    detail: str
    rows_after: int | None
    """How many rows follow it, if it is in the last block of a CSV file."""


@dataclass
class Findings:
    rows: int = 0
    blank_rows: int = 0
    remarks: dict[str, None] = field(default_factory=dict)
    counts: Counter[Topic] = field(default_factory=Counter)
    firsts: dict[int, dict[str, Sighting]] = field(default_factory=dict)
    lowest_invalid: dict[int, float] = field(default_factory=dict)

    def add_block(self, block: Block, rows_before: int) -> None:
        """`rows_before` counts the part's own rows."""
        for (position, what), (row, detail) in block.firsts.items():
            if what not in (seen := self.firsts.setdefault(position, {})):
                rows_after = (
                    block.rows - row - 1 if block.chunk.is_last and rows_before + row > 2 else None
                )
                cell = detail if what == INVALID else block.cell_text(position, row)
                seen[what] = Sighting(place(block, row, rows_before), cell, detail, rows_after)
        remarks = dict.fromkeys([*block.member.part.remarks, *block.decoded.remarks])
        self.merge(
            Findings(
                block.rows,
                block.decoded.blank_rows,
                remarks,
                Counter(block.counts),
                {},
                block.lowest_invalid,
            )
        )

    def merge(self, later: "Findings") -> None:
        self.rows += later.rows
        self.blank_rows += later.blank_rows
        self.remarks |= later.remarks
        self.counts.update(later.counts)
        for position, seen in later.firsts.items():
            ours = self.firsts.setdefault(position, {})
            ours.update((what, each) for what, each in seen.items() if what not in ours)
        for position, value in later.lowest_invalid.items():
            self.lowest_invalid[position] = min(value, self.lowest_invalid.get(position, math.inf))

    def first(self, position: int, what: str) -> Sighting | None:
        return self.firsts.get(position, {}).get(what)

    def text_error(self, position: int, name: str) -> DataError | None:
        """Why a column is not all numbers, if it is not."""
        seen = self.firsts.get(position, {})
        if sighting := seen.get(UNREADABLE):
            if spelling.is_number(text.encode(sighting.cell)):
                problem = "does not have the column's decimal mark"
                return cell_error(sighting, name, problem, _ASK_FOR_THE_MARK)
            return cell_error(sighting, name, "is not a number", _hint_for_text(sighting))
        currencies = [seen[style] for style in seen if style.startswith(CURRENCY)]
        if len(currencies) > 1:
            problem = f"is in another currency than {quote(currencies[0].cell)}"
            return cell_error(currencies[1], name, problem, "Convert the column to one currency.")
        return None

    def mark_error(self, position: int, name: str) -> DataError | None:
        seen = self.firsts.get(position, {})
        if marks := [seen[style] for style in seen if style in (POINT, COMMA)][1:]:
            return cell_error(
                marks[0], name, "does not have the column's decimal mark", _ASK_FOR_THE_MARK
            )
        if sighting := seen.get(AMBIGUOUS):
            problem = "could have a decimal mark or a thousands separator"
            return cell_error(sighting, name, problem, _ASK_FOR_THE_MARK)
        return None

    def invalid_error(self, position: int, name: str, problem: str, hint: str = "") -> DataError:
        sighting, others = self.firsts[position][INVALID], self.counts[position, INVALID] - 1
        if math.isinf(float(sighting.cell)):
            problem, hint = "is infinite", ""
        also = f" (with {counted(others, 'more invalid value')})" if others else ""
        return DataError(
            f"{sighting.place}, column {quote(name)}: "
            f"{sighting.cell.removesuffix('.0')} {problem}{also}",
            f"{hint} --invalid missing blanks such values, and --invalid clip takes the nearest "
            "fitted one.".strip(),
        )

    def reading_remarks(self, positions: Iterable[int]) -> list[str]:
        """All that was detected or skipped, in the file and in the numbers of these columns."""
        remarks = dict(self.remarks)
        for position in positions:
            for style in self.firsts.get(position, {}):
                if style == COMMA:
                    remarks["decimal commas"] = None
                elif style in (THOUSANDS, *spelling.STYLES) or style.startswith(CURRENCY):
                    remarks[printable(style)] = None
        blank = [f"{counted(self.blank_rows, 'empty row')} skipped"] if self.blank_rows else []
        return [*remarks, *blank]


def place(block: Block, row: int, rows_before: int) -> str:
    part = block.member.part
    line = block.chunk.line_of(row, block.rows)
    number = part.first_row + rows_before + row + 1
    return f"{printable(part.name)}, row {number}{f' (line {line})' if line else ''}"


def cell_error(sighting: Sighting, name: str, problem: str, hint: str) -> DataError:
    return DataError(
        f"{sighting.place}, column {quote(name)}: {quote(sighting.cell)} {problem}", hint
    )


def _hint_for_text(sighting: Sighting) -> str:
    if is_undecoded(sighting.cell):
        return "The file is not UTF-8; name its encoding with --encoding."
    token = printable(shlex.quote(sighting.cell)) if len(sighting.cell) <= 30 else "TOKEN"
    hint = f"If it stands for a missing value, pass --na {token}."
    if sighting.rows_after is not None and sighting.rows_after < 3:
        hint += f" If the row is a footer, pass --skip-footer {sighting.rows_after + 1}."
    return hint
