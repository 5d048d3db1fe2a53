"""Finding types for the CSV columns that pass through, in case they go to Parquet."""

from collections.abc import Collection, Mapping
from functools import reduce

from xformcli.engine import Batch, Fold, Runner, Sums
from xformcli.formats.arrow.column_types import common_type, type_of
from xformcli.numbers import NumberReader, Numbers, first_blocks
from xformcli.numbers.tokens import MissingTokens
from xformcli.params import CellType
from xformcli.table import Block, BlockFindings, Findings, Table
from xformcli.table import compute as pc

_ALWAYS_SEARCHED_BYTES = 32 << 20


class TypeLookout:
    """It counts each block's type for each column, as a finding."""

    def __init__(
        self,
        table: Table,
        positions: Collection[int],
        are_needed: bool = True,
        tokens: Mapping[int, MissingTokens] | None = None,
    ) -> None:
        """Unless the types `are_needed`, those of a large table's first rows will do.

        A column's `tokens` will not be written, so they have no say in its type.
        """
        self._tokens = tokens or {}
        self._mark_is_given, self.are_needed = bool(table.options.decimal), are_needed
        self.at_top: dict[int, CellType] = {}
        if positions:
            block = next(first_blocks(table.parts[0], positions))
            self.at_top = {at: self._type_of(block, at) for at in positions}
        # Text stays text whatever follows, so those columns need no more reading.
        self.wanted = [at for at in positions if self.at_top[at] is not CellType.STRING]
        if not are_needed and sum(part.size or 0 for part in table.parts) > _ALWAYS_SEARCHED_BYTES:
            self.wanted = []

    def _type_of(self, block: Block, position: int) -> CellType:
        assert block.part.convention
        cells = block.cells(position)
        if tokens := self._tokens.get(position):
            cells = cells.filter(pc.invert(pc.is_in(cells, tokens.common_cells)))
        return type_of(cells, block.part.convention, self._mark_is_given)

    def look(self, block: Block, found: BlockFindings) -> None:
        for position in self.wanted:
            found.counts[position, self._type_of(block, position)] = 1

    def types(self, findings: Findings) -> dict[int, CellType]:
        return {
            at: reduce(common_type, (each for each in CellType if findings.counts[at, each]), top)
            for at, top in self.at_top.items()
        }


class _TypesJob(Fold[Sums]):
    phase = "Finding types"
    batch_rows = 1

    def __init__(self, lookout: TypeLookout, reader: NumberReader) -> None:
        self._lookout, self.wanted, self.reader = lookout, lookout.wanted, reader

    def read(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Batch:
        self._lookout.look(block, found)
        return Batch(0)

    def start(self) -> Sums:
        return Sums()

    def reduce(self, batch: Batch) -> Sums:
        return Sums()


def find_types(
    table: Table, lookout: TypeLookout, reader: NumberReader, runner: Runner
) -> dict[int, CellType]:
    """In a pass of its own: the narrowest types that hold every cell."""
    findings = Findings()
    if lookout.wanted:
        _, findings = runner.fold(_TypesJob(lookout, reader), table.parts)
    return lookout.types(findings)
