"""Tables in memory: a part to read, and the same kind of table made from the edited blocks."""

from abc import abstractmethod
from collections.abc import Generator, Sequence
from typing import Any

import pyarrow as pa

from xformcli.formats.arrow.columns import ArrowColumns
from xformcli.formats.arrow.pandas_metadata import index_columns
from xformcli.table import ArrowChunk, Chunk, Edits, Field, Part, Table, Wanted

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
