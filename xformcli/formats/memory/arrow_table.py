"""Tables in memory: a part to read, and the same kind of table made from the edited blocks."""

from abc import abstractmethod
from collections.abc import Generator, Sequence
from typing import Any

import pyarrow as pa

from xformcli.formats.arrow.columns import ArrowColumns
from xformcli.table.edits import Edited, Field
from xformcli.table.parts import BatchChunk, Chunk, Part, Wanted
from xformcli.table.table import Table

BLOCK_ROWS = 1 << 16


class MemoryPart(Part):
    name = "the table"
    schema: pa.Schema
    types: tuple[pa.DataType, ...]
    rows: int

    @abstractmethod
    def assemble(
        self, fields: Sequence[Field], blocks: Sequence[Edited], same_rows: bool
    ) -> Any: ...


class ArrowPart(MemoryPart):
    def __init__(self, table: pa.Table) -> None:
        self._table, self.rows = table, table.num_rows
        self.schema, self.names = table.schema, table.schema.names
        self.types = tuple(table.schema.types)

    def chunks(self, wanted: Wanted, peek: bool = False) -> Generator[Chunk]:
        batches = self._table.to_batches(BLOCK_ROWS) if self.rows else []
        for batch in batches or [pa.RecordBatch.from_pylist([], self.schema)]:
            yield BatchChunk(batch, range(len(self.names)), 0, 0)

    def assemble(self, fields: Sequence[Field], blocks: Sequence[Edited], same_rows: bool) -> Any:
        columns = ArrowColumns(fields, Table.of(self), {}, same_rows)
        return pa.Table.from_batches(map(columns.batch, blocks), columns.schema_for(self.schema))
