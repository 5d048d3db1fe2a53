"""Tables in memory: a part to read, and the same kind of table made from the edited blocks."""

from abc import abstractmethod
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from xformcli.core.errors import DataError, quote
from xformcli.formats.arrow.columns import ArrowColumns
from xformcli.formats.arrow.pandas_metadata import index_columns
from xformcli.table import ArrowChunk, Chunk, Edits, Field, Part, Table, Wanted, buffers, text

BLOCK_ROWS = 1 << 16


class MemoryPart(Part):
    """It is its own writer: edits are kept as they come, and assembled at the end."""

    name = "the table"
    wanted: Wanted = None
    types: tuple[pa.DataType, ...]
    rows: int

    def encode(self, edits: Edits) -> Edits:
        return edits

    @abstractmethod
    def assemble(
        self, fields: Sequence[Field], blocks: Sequence[Edits], same_rows: bool
    ) -> Any: ...


class ArrowPart(MemoryPart):
    def __init__(self, table: pa.Table) -> None:
        self._table, self.rows = table, table.num_rows
        self.schema, self.names = table.schema, table.schema.names
        self.types, self.index_names = tuple(table.schema.types), index_columns(table.schema)

    def own_chunks(self, wanted: Wanted, peek: bool) -> Generator[Chunk]:
        batches = self._table.to_batches(BLOCK_ROWS) if self.rows else []
        for batch in batches or [pa.RecordBatch.from_pylist([], self.schema)]:
            yield ArrowChunk(self, batch, range(len(self.names)), 0, 0)

    def assemble(self, fields: Sequence[Field], blocks: Sequence[Edits], same_rows: bool) -> Any:
        columns = ArrowColumns(fields, Table.of(self), {}, same_rows)
        return pa.Table.from_batches(map(columns.batch, blocks), columns.schema_for(self.schema))


class PolarsPart(ArrowPart):
    def __init__(self, frame: Any) -> None:
        self._frame, self._kinds = frame, list(frame.schema.values())
        for name, kind in frame.schema.items():
            if kind.base_type().__name__ in ("Object", "Int128", "UInt128"):
                problem = f"column {quote(name)} is {kind}, which Arrow cannot hold"
                raise DataError(problem, "Cast it, or leave it out.")
        super().__init__(frame.to_arrow())

    def assemble(self, fields: Sequence[Field], blocks: Sequence[Edits], same_rows: bool) -> Any:
        result = type(self._frame)(super().assemble(fields, blocks, same_rows))
        # A filled enum comes back as a categorical, which it need be only for a new value.
        enums = {
            field.name: kind
            for field in fields
            if field.is_text and (kind := self._kinds[field.source]).base_type().__name__ == "Enum"
            if {*(field.fills or ())} <= {*kind.categories}
        }
        return result.cast(enums)


def row_part(row: Mapping[Any, Any]) -> ArrowPart:
    def column(cell: Any) -> pa.Array:
        try:
            return pa.array([cell], from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):
            return buffers.from_cells([text.encode(str(cell))])

    return ArrowPart(pa.table([*map(column, row.values())], [*map(str, row)]))
