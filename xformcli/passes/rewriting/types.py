"""The pass that finds types for the CSV columns that go on to Parquet as they are."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from xformcli.engine.batches import Rows
from xformcli.engine.block import Block, Reading
from xformcli.engine.runner import Fold, Runner
from xformcli.formats.arrow.column_types import DOUBTFUL, EMPTY, STRING, common_type, type_of
from xformcli.formats.csv.layout import Dialect, ReadOptions
from xformcli.numbers.spelling import COMMA
from xformcli.table.edits import Field, Role
from xformcli.table.table import Table


@dataclass
class _Types:
    found: dict[int, str]

    def merge(self, later: "_Types") -> None:
        for position, kind in later.found.items():
            self.found[position] = common_type(self.found.get(position, EMPTY), kind)

    def settle(self) -> None:
        pass


class _TypesJob(Fold[_Types]):
    phase = "Finding types"
    batch_rows = 1

    def __init__(self, positions: Sequence[int], dialect: Dialect, options: ReadOptions) -> None:
        self.wanted = self._positions = positions
        self.reading, self._decimal_comma = Reading(), dialect.decimal == COMMA
        self._doubts = dialect.doubts_points and not options.decimal

    def types_in(self, block: Block) -> _Types:
        return _Types(
            {
                at: type_of(block.cells(at), self._decimal_comma, self._doubts)
                for at in self._positions
            }
        )

    def read(self, block: Block) -> Rows:
        return Rows(0, notes=[self.types_in(block)])

    def start(self) -> _Types:
        return _Types({})

    def reduce(self, rows: Rows) -> _Types:
        types = self.start()
        for each in rows.notes:
            types.merge(each)
        return types


def find_types(
    table: Table, fields: Iterable[Field], stored: Mapping[int, str], runner: Runner | None
) -> dict[int, str]:
    """The narrowest types, no narrower than `stored`, that hold every cell.

    With no runner, only the first block is read.
    """
    if not (dialect := table.dialect):
        return {}
    kept = [field for field in fields if field.role in (Role.COPY, Role.PATCH)]
    types = _Types(
        {each.source: STRING if each.is_text else stored.get(each.source, EMPTY) for each in kept}
    )

    def job() -> _TypesJob:
        open_columns = [position for position, kind in types.found.items() if kind != STRING]
        return _TypesJob(open_columns, dialect, table.options)

    if (first := job()).wanted:
        member = table.members[0]
        with closing(member.part.chunks(None, peek=runner is not None)) as chunks:
            chunk = next(chunks)
        types.merge(
            first.types_in(Block(member, chunk, member.decode(chunk, first.wanted), first.reading))
        )
        is_whole = chunk.is_last and len(table.members) == 1
        if runner and not is_whole and (rest := job()).wanted:
            types.merge(runner.fold(rest, table.members)[0])
    return {at: STRING if kind == DOUBTFUL else kind for at, kind in types.found.items()}
