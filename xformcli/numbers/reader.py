"""Reading a table's blocks as numbers, each column of each file by its own notation."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from xformcli.core.arrays import in_lots
from xformcli.numbers import marks
from xformcli.numbers.columns import Notation, Numbers, read_columns
from xformcli.numbers.spelling import Style
from xformcli.numbers.tokens import MissingTokens
from xformcli.table import COLUMNS_AT_ONCE, Block, BlockFindings, Part, Seen, Storage, Table

_PEEKS_INTO_A_PIPE = 256


class NumberReader:
    """It is shared by the workers, and remembers each decimal mark that a file has proved."""

    def __init__(
        self,
        table: Table,
        positions: Collection[int],
        na: tuple[str, ...],
        stored: Mapping[int, Mapping[str, str]] | None = None,
    ) -> None:
        """`stored` has the marks that `fit` found, by position and then by delimiter."""
        self.missing = MissingTokens(na)
        self._given, self._stored = table.options.decimal, stored or {}
        self._proved: dict[tuple[int, int], str | None] = {}
        spelled = [at for at in positions if table.storage(at) in (Storage.CELLS, Storage.STRINGS)]
        self.reads_text = bool(spelled)
        # An output needs the first part's marks, and a pipe can be searched only before it is read.
        for part in table.parts if spelled else ():
            if part is table.parts[0] or not (part.source and part.source.is_shareable):
                self._search(part, spelled, until_proved=False)

    def mark(self, part: Part, position: int) -> str | None:
        """The column's decimal mark in this file, as far as it is known."""
        stored = marks.stored_mark(part.convention, self._stored.get(position, {}))
        return self._notation(part, position).mark or stored

    def _notation(self, part: Part, position: int) -> Notation:
        mark = self._given or self._proved.get((part.placement.number, position))
        is_doubted = marks.doubts_points(part.convention, self._stored.get(position))
        return Notation(self.missing, mark, is_doubted)

    def _read(
        self, block: Block, positions: Iterable[int], find_codes: bool = False
    ) -> dict[int, Numbers]:
        alike: dict[tuple[Any, Notation], list[int]] = defaultdict(list)
        for position in positions:
            kind = getattr(block.cells(position), "type", None)
            alike[kind, self._notation(block.part, position)].append(position)
        numbers: dict[int, Numbers] = {}
        for (_, notation), every in alike.items():
            for some in in_lots(every, COLUMNS_AT_ONCE if block.is_short else 1):
                read = read_columns([block.cells(at) for at in some], notation, find_codes)
                numbers.update(zip(some, read, strict=True))
        return numbers

    def _search(self, part: Part, positions: Collection[int], until_proved: bool) -> None:
        """Look for proof from the top of a file, and read on while a column is ambiguous."""
        for block in first_blocks(part, positions) if not self._given else ():
            read = self._read(block, positions)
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
                return
        self._proved |= {(part.placement.number, at): None for at in positions}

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
                (read[position],) = read_columns([block.cells(position)], notation, find_codes)
        return read


def first_blocks(part: Part, positions: Collection[int]) -> Iterator[Block]:
    """Small blocks from the start of a part; from a pipe, only as many as can be replayed."""
    with closing(part.chunks(positions, peek=True)) as chunks:
        for number, chunk in enumerate(chunks):
            if number == _PEEKS_INTO_A_PIPE and part.source and not part.source.rereadable:
                return
            yield chunk.read()


def note_findings(block: Block, read: Mapping[int, Numbers], found: BlockFindings) -> None:
    convention = block.part.convention
    for position, numbers in read.items():
        for style, row in numbers.styles.items():
            found.first_rows[position, style] = row
        if numbers.unreadable is not None:
            found.find(position, Seen.TEXT, numbers.unreadable)
        if numbers.mark and convention:
            found.counts[position, marks.MarkInUse(convention, numbers.mark)] = block.rows
