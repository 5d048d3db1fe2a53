"""Reading a table's blocks as numbers, each column of each file by its own notation."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

from xformcli.core.arrays import in_lots
from xformcli.numbers import marks
from xformcli.numbers.columns import Notation, Numbers, read_columns, read_text
from xformcli.numbers.spelling import COMMA, POINT, Style
from xformcli.numbers.tokens import MissingTokens, missing_tokens
from xformcli.table import Block, BlockFindings, Findings, Part, Seen, Table

_PEEKS_INTO_A_PIPE = 256


class Foreknown(NamedTuple):
    """What is known of a column before a file is read, from a params file or a rule."""

    na: tuple[str, ...] = ()
    marks: Mapping[str, str] = {}
    """The decimal marks that `fit` found, by delimiter."""
    may_group_thousands: bool = True
    """False for transformed values, which xform writes with no separators."""
    is_accounting: bool = False
    blanks_text: bool = False


_NOTHING_KNOWN = Foreknown()


class NumberReader:
    """It is shared by the workers, and remembers each decimal mark that a file has proved."""

    def __init__(
        self,
        table: Table,
        positions: Collection[int],
        na: tuple[str, ...],
        known: Mapping[int, Foreknown] | None = None,
        tokens_are_typed: bool = False,
    ) -> None:
        """`positions` are to be read as numbers. `na` is as a user typed it; the tokens that are
        `known` come from a params file, unless `tokens_are_typed`.
        """
        self._given, self._known, self.na = table.options.decimal, dict(known or {}), na
        self._proved: dict[tuple[int, int], str | None] = {}
        self._accounting = {at for at, each in self._known.items() if each.is_accounting}
        self._with_commas = marks.keys_with_commas(table.parts)
        spelled = [at for at in positions if table.storage(at).is_text]
        self.reads_text, self._first = bool(spelled), table.parts[0]
        # An output needs the first part's marks, and a pipe can be searched only before it is read.
        for part in table.parts if spelled else ():
            if part is self._first or not (part.source and part.source.is_shareable):
                padded = self._search(part, spelled, until_proved=False)
                self._accounting.update(padded)
        self.na = tuple(self.settled(token, positions) for token in na)
        for at, each in self._known.items() if tokens_are_typed else ():
            self._known[at] = each._replace(
                na=tuple(self.settled(token, [at]) for token in each.na)
            )

    def settled(self, typed: str, positions: Collection[int]) -> str:
        """A number from an option, read as these columns are, and spelled with a decimal point."""
        proved = {self.mark(self._first, at) for at in positions} - {None}
        mark = self._given or (proved.pop() if len(proved) == 1 else None)
        return marks.with_point(typed, mark, marks.doubts_points(self._first.convention))

    def mark(self, part: Part, position: int) -> str | None:
        """The column's decimal mark in this file, as far as it is known."""
        proved = self._given or self._proved.get((part.placement.number, position))
        return proved or marks.stored_mark(part.convention, self._of(position).marks)

    def doubt_points_after(self, findings: Findings) -> bool:
        """Whether decimal commas showed late in a file whose other columns were read as points."""
        used = [what for _, what in findings.counts if isinstance(what, marks.MarkInUse)]
        commas, points = (
            {each.convention.key for each in used if each.mark == mark} for mark in (COMMA, POINT)
        )
        if late := (commas & points) - self._with_commas - {","}:
            self._with_commas |= late
            self._proved = {key: mark for key, mark in self._proved.items() if mark == COMMA}
        return bool(late)

    def own_na(self, position: int) -> tuple[str, ...]:
        return self._of(position).na

    def missing(self, position: int) -> MissingTokens:
        return missing_tokens((*self._of(position).na, *self.na))

    def _of(self, position: int) -> Foreknown:
        return self._known.get(position, _NOTHING_KNOWN)

    def _notation(self, part: Part, position: int) -> Notation:
        convention = part.convention
        is_among_commas = bool(convention and convention.key in self._with_commas)
        return Notation(
            self.missing(position),
            self._given or self._proved.get((part.placement.number, position)),
            is_among_commas or marks.doubts_points(convention, self._of(position).marks),
            position in self._accounting,
        )

    def _read(
        self, block: Block, positions: Iterable[int], find_codes: bool = False
    ) -> dict[int, Numbers]:
        alike: dict[tuple[Any, Notation], list[int]] = defaultdict(list)
        for position in positions:
            kind = None if block.end_to_end else getattr(block.cells(position), "type", None)
            alike[kind, self._notation(block.part, position)].append(position)
        numbers: dict[int, Numbers] = {}
        for (_, notation), every in alike.items():
            for some in in_lots(sorted(every), block.columns_at_once):
                if block.end_to_end:
                    read = read_text(block.end_to_end(some), len(some), notation, find_codes)
                else:
                    read = read_columns([block.cells(at) for at in some], notation, find_codes)
                numbers.update(zip(some, read, strict=True))
        return numbers

    def _search(self, part: Part, positions: Collection[int], until_proved: bool) -> set[int]:
        """Look for proof from the top of a file, and read on while a column is ambiguous.

        Returns the columns in which it met padded amounts.
        """
        padded = set[int]()
        for block in first_blocks(part, positions) if not self._given else ():
            read = self._read(block, positions)
            padded.update(at for at, each in read.items() if Style.PADDED in each.styles)
            for position, numbers in read.items():
                if numbers.mark:
                    self._proved[part.placement.number, position] = numbers.mark
            positions = [
                position
                for position, numbers in read.items()
                if not numbers.mark and (until_proved or Style.AMBIGUOUS in numbers.styles)
            ]
            until_proved = True
            if not positions:
                break
        self._proved |= {(part.placement.number, at): None for at in positions}
        return padded

    def read(self, block: Block, positions: Iterable[int], find_codes: bool) -> dict[int, Numbers]:
        part, read = block.part, self._read(block, positions, find_codes)
        for position, numbers in read.items():
            key, mark = (part.placement.number, position), numbers.mark
            if Style.AMBIGUOUS in numbers.styles:
                if key not in self._proved and part.source and part.source.is_shareable:
                    self._search(part, [position], until_proved=True)
                mark = self.mark(part, position)
            elif mark and not self._given:
                mark = self._proved[key] = self._proved.get(key) or mark
            if mark != numbers.mark:
                notation = self._notation(part, position)._replace(mark=mark)
                (again,) = read_columns([block.cells(position)], notation, find_codes)
                is_trusted = self._proved.get(key) or self._of(position).may_group_thousands
                read[position] = (
                    again if is_trusted or Style.THOUSANDS not in again.styles else numbers
                )
        return read

    def note_findings(
        self, block: Block, read: Mapping[int, Numbers], found: BlockFindings
    ) -> None:
        convention = block.part.convention
        for position, numbers in read.items():
            for style, row in numbers.styles.items():
                found.first_rows[position, style] = row
            if numbers.unreadable is not None:
                note = found.count if self._of(position).blanks_text else found.find
                note(position, Seen.TEXT, numbers.unreadable)
            if numbers.mark and convention:
                found.counts[position, marks.MarkInUse(convention, numbers.mark)] = block.rows


def first_blocks(part: Part, positions: Collection[int]) -> Iterator[Block]:
    """Small blocks from the start of a part; from a pipe, only as many as can be replayed."""
    with closing(part.chunks(positions, peek=True)) as chunks:
        for number, chunk in enumerate(chunks):
            if number == _PEEKS_INTO_A_PIPE and part.source and not part.source.rereadable:
                return
            yield chunk.read()
