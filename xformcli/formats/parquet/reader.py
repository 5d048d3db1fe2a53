"""Reading Parquet in batches of bounded size."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from copy import copy

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from xformcli.core import limits
from xformcli.core.errors import DataError, printable
from xformcli.core.options import ReadOptions
from xformcli.files.sources import Source
from xformcli.formats.arrow.pandas_metadata import index_columns
from xformcli.table import ArrowChunk, Chunk, Part, Wanted, buffers, too_many_columns

PART_BYTES = 1 << 30
BATCH_BYTES = 8 << 20
_LEAST_ROWS, _PEEK_ROWS = 512, 1024
_NANOSECOND_REACH_IN_MS = 2**63 // 10**6


def open_parts(source: Source, options: ReadOptions, first: Part | None) -> Sequence[Part]:
    return ParquetPart(source.spooled()).split()


class ParquetPart(Part):
    source: Source

    def __init__(self, source: Source) -> None:
        self.source, self.name, self.size = source, source.name, source.size
        self._int96_unit = "ns"
        with self._open() as file:
            metadata, schema = file.metadata, file.schema_arrow
            int96 = [column.path for column in file.schema if column.physical_type == "INT96"]
        if len(schema) > limits.COLUMNS:
            raise too_many_columns(self.name, len(schema))
        if int96 and self._overflows_nanoseconds(int96):
            self._int96_unit = "us"
            with self._open() as file:
                schema = file.schema_arrow
        stored = {**(metadata.metadata or {}), **(schema.metadata or {})}
        stored.pop(b"ARROW:schema", None)
        self.schema, self.names = schema.with_metadata(stored) if stored else schema, schema.names
        self.index_names = index_columns(self.schema)
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        self._group_sizes = [(group.num_rows, group.total_byte_size) for group in groups]
        self._groups = range(len(groups))

    @contextmanager
    def _open(self, unit: str | None = None, columns: int = 1) -> Iterator[pq.ParquetFile]:
        with self.source.explaining_errors(), self.source.open_for_arrow() as stream:
            yield pq.ParquetFile(
                stream,
                # Without these two, the whole file is held in memory.
                pre_buffer=False,
                buffer_size=max(min(1 << 20, (32 << 20) // columns), 4096),
                coerce_int96_timestamp_unit=unit or self._int96_unit,
                page_checksum_verification=True,
            )

    def _overflows_nanoseconds(self, paths: list[str]) -> bool:
        with self._open("ms") as file:
            return any(
                (
                    np.abs(buffers.view(stamps.drop_null(), np.int64)) >= _NANOSECOND_REACH_IN_MS
                ).any()
                for batch in file.iter_batches(columns=paths)
                for stamps in _timestamp_leaves(batch.columns)
            )

    def split(self) -> list["ParquetPart"]:
        """Ranges of row groups of about `PART_BYTES`, which a cluster can share out."""
        starts, held = [0], 0
        for index, (_, size) in enumerate(self._group_sizes):
            if held >= PART_BYTES:
                starts.append(index)
                held = 0
            held += size
        parts = [copy(self) for _ in starts]
        for part, start, stop in zip(parts, starts, [*starts[1:], len(self._groups)], strict=True):
            part._groups = range(start, stop)
            part.first_row = sum(rows for rows, _ in self._group_sizes[:start])
            part.size = (self.size or 0) * max(stop - start, 1) // max(len(self._groups), 1)
        return parts

    def own_chunks(self, wanted: Wanted, peek: bool) -> Generator[Chunk]:
        names = self.names
        positions = range(len(names)) if wanted is None else sorted(wanted) or [0]
        # Arrow selects by name, and takes a name with a dot for a nested path.
        selectable = len(set(names)) == len(names) and not any(
            "." in name and name.split(".")[0] in names for name in names
        )
        columns = [names[at] for at in positions] if wanted is not None and selectable else None
        positions = positions if columns else range(len(names))
        sizes = [self._group_sizes[index] for index in self._groups]
        rows = sum(count for count, _ in sizes)
        row_bytes = max(sum(size for _, size in sizes) // max(rows, 1), 8 * len(names), 1)
        batch_rows = max(
            BATCH_BYTES // row_bytes, min(_LEAST_ROWS, 8 * BATCH_BYTES // row_bytes), 1
        )
        if peek:
            batch_rows = min(batch_rows, _PEEK_ROWS)
        if not rows:
            fields = [self.schema.field(at) for at in positions]
            empty = [pa.nulls(0, field.type) for field in fields]
            yield ArrowChunk(
                self, pa.record_batch(empty, schema=pa.schema(fields)), positions, 0, 0
            )
            return
        seen = 0
        with self._open(columns=len(positions)) as file:
            for batch in file.iter_batches(batch_rows, self._groups, columns, use_threads=False):
                progress = (self.size or 0) * len(batch) // rows
                yield ArrowChunk(self, batch, positions, progress, batch.get_total_buffer_size())
                seen += len(batch)
        if seen != rows:
            raise DataError(
                f"{printable(self.name)} is damaged: it holds {seen:,} of {rows:,} rows"
            )


def _timestamp_leaves(arrays: list[pa.Array]) -> Iterator[pa.Array]:
    for array in arrays:
        if pa.types.is_timestamp(array.type):
            yield array
        elif pa.types.is_struct(array.type):
            yield from _timestamp_leaves(array.flatten())
        elif array.type.num_fields:
            yield from _timestamp_leaves([array.values])
