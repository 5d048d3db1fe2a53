"""Reading Parquet: some columns in batches of bounded size, or any bytes as they are stored."""

import io
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from xformcli.core import limits
from xformcli.core.errors import DataError, printable
from xformcli.core.options import ReadOptions
from xformcli.files.sources import Source
from xformcli.formats.arrow.pandas_metadata import index_columns, with_range_as_column
from xformcli.formats.parquet import footer
from xformcli.formats.parquet.batches import leaves_of, read_group
from xformcli.formats.parquet.footer import SCHEMA, Struct
from xformcli.formats.parquet.metadata import ARROW_SCHEMA, SPARK_SCHEMA
from xformcli.table import ArrowChunk, Chunk, Part, Wanted, buffers, too_many_columns

PART_BYTES = 1 << 30
_BUFFER_BYTES, _COPY_BYTES, _SMALL_OBJECT_BYTES = 1 << 20, 4 << 20, 8 << 20
_SMALL_FOOTER_BYTES = 8192  # those of thousands of parts must fit in memory
# Arrow's form of a footer is eight times its size, so it gets a long one a row group at a time.
LONG_FOOTER_BYTES = 2 << 20
_SIGNATURE_BYTES = 28  # after an encrypted file's footer, if that is left in plain text
_NANOSECOND_REACH_IN_MS = 2**63 // 10**6
# So that a lone file's footer is parsed once for all passes.
_arrows_footer = lru_cache(2)(lambda tail: pq.read_metadata(pa.BufferReader(tail)))
_our_footer = lru_cache(2)(lambda tail: footer.of_file(tail, 1))


def _with_groups(tail: bytes, groups: slice) -> Any:
    """Arrow's form of a footer, with only some of its row groups."""
    file = _our_footer(tail)
    shorter = footer.ending(file | {footer.GROUPS: file[footer.GROUPS][groups]})
    return pq.read_metadata(pa.BufferReader(shorter))


def open_parts(source: Source, options: ReadOptions, first: Part | None) -> Sequence[Part]:
    return ParquetPart(source.spooled(), first if isinstance(first, ParquetPart) else None).split()


class ParquetPart(Part):
    source: Source
    columns: list[footer.Column]

    def __init__(self, source: Source, first: "ParquetPart | None") -> None:
        self.source, self.name, self.size = source, source.name, source.size
        with source.explaining_errors(), footer.refusing_damage(self.name):
            if len(tail := self._tail()) > LONG_FOOTER_BYTES:
                metadata, file = _with_groups(tail, slice(0)), _our_footer(tail)
                sizes = [(x[footer.ROWS], x[footer.GROUP_SIZE]) for x in file[footer.GROUPS]]
                is_encrypted = footer.ENCRYPTION in file
            else:
                metadata = _arrows_footer(tail)
                groups = map(metadata.row_group, range(metadata.num_row_groups))
                sizes = [(group.num_rows, group.total_byte_size) for group in groups]
                is_encrypted = footer.length(tail) - metadata.serialized_size == _SIGNATURE_BYTES
            self._group_sizes, self._groups = sizes, range(len(sizes))
            if is_encrypted:
                problem = f"{printable(self.name)} is an encrypted Parquet file"
                raise DataError(problem, "Decrypt it first.")
            columns = footer.columns(footer.read(tail, 1, last=[SCHEMA])[0][SCHEMA])
            if len(columns) > limits.COLUMNS:
                raise too_many_columns(self.name, len(columns))
            stored = metadata.metadata or {}
            # Spark's timestamps are whole microseconds, so they need no search.
            is_coarse = SPARK_SCHEMA in stored or self._overflows_nanoseconds(tail, metadata)
            self._int96_unit = "us" if is_coarse else "ns"
            schema = self._reader(pa.BufferReader(tail), metadata).schema_arrow
            self.names = schema.names
        self.columns = first.columns if first and first.columns == columns else columns
        self._kept = None if first and len(tail) > _SMALL_FOOTER_BYTES else tail
        self.has_arrow_schema = ARROW_SCHEMA in stored
        stored = {**stored, **(schema.metadata or {})}
        stored.pop(ARROW_SCHEMA, None)
        self._stored_schema = schema = schema.with_metadata(stored) if stored else schema
        self.schema, self._ids = with_range_as_column(schema, sum(rows for rows, _ in sizes))
        if self._ids is not None:
            self.implied_name = self.schema.field(-1).name
            self.names = [*self.names, self.implied_name]
        self.index_names = index_columns(self.schema)

    def _tail(self) -> bytes:
        with self.source.explaining_errors(), self.source.open() as stream:
            size = self.source.size or 0
            stream.seek(max(size - 8, 0))
            length = footer.length(end) if (end := stream.read(8)).endswith(footer.MAGIC) else 0
            stream.seek(max(size - 8 - length, 0))
            return stream.read()

    def as_stored(self) -> Part:
        part = copy(self)
        part.schema, part.names, part._ids = self._stored_schema, self._stored_schema.names, None
        return part

    def stores(self, position: int) -> bool:
        """False for a column that its folder or its metadata supplies."""
        is_own = position not in self.placement.constants
        return is_own and self.placement.own(position) < len(self.columns)

    def column(self, position: int) -> footer.Column:
        return self.columns[self.placement.own(position)]

    def read_footer(self) -> tuple[Struct, dict[int, Struct]]:
        """With this part's row groups that have rows, whose chunks are still bytes."""
        with footer.refusing_damage(self.name):
            file = _our_footer(self._kept or self._tail())
            groups = ((at, file[footer.GROUPS][at]) for at in self._groups)
            return file, {at: group for at, group in groups if group[footer.ROWS]}

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        with self.source.explaining_errors():
            file = stream = self.source.open_for_arrow()
            if not self.source.is_shareable:  # its openings share a position, so none may buffer
                file = pa.PythonFile(stream.raw, "r")
            elif getattr(self.source, "filesystem", None):  # where each read is a request
                is_small = (self.source.size or 0) <= _SMALL_OBJECT_BYTES
                ahead = io.BufferedReader(stream, _BUFFER_BYTES)
                file = pa.BufferReader(stream.read()) if is_small else pa.PythonFile(ahead, "r")
        with stream:
            yield file
        self.source.check_unchanged()

    def read(self, file: pa.NativeFile, start: int, size: int) -> Iterator[pa.Buffer]:
        """Stored bytes, which Arrow reads without the GIL."""
        if not (start >= len(footer.MAGIC) and 0 <= size <= (self.source.size or 0) - start):
            raise IndexError(start)
        try:
            for at in range(start, start + size, _COPY_BYTES):
                file.seek(at)
                yield file.read_buffer(min(_COPY_BYTES, start + size - at))
        except OSError:
            with self.source.explaining_errors():  # which is too slow to enter for every chunk
                raise

    def _reader(self, file: pa.NativeFile, metadata: Any, unit: str = "", **more: Any) -> Any:
        reader = pq.ParquetReader()
        reader.open(
            file,
            metadata=metadata,
            # Without these two, whole row groups are held in memory.
            pre_buffer=False,
            buffer_size=max(min(_BUFFER_BYTES, (32 << 20) // max(metadata.num_columns, 1)), 4096),
            coerce_int96_timestamp_unit=unit or self._int96_unit,
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
            **more,
        )
        return reader

    def _readers(
        self, file: pa.NativeFile, tail: bytes, groups: Iterable[int], unit: str = ""
    ) -> Iterator[tuple[Any, Any, int]]:
        """For each row group: a reader, a way to open another like it, and its index in them."""
        reader, is_long = None, len(tail) > LONG_FOOTER_BYTES
        for at in groups:
            if is_long or not reader:
                own = _with_groups(tail, slice(at, at + 1)) if is_long else _arrows_footer(tail)
                reader = (reopen := partial(self._reader, file, own, unit))()
            yield reader, reopen, 0 if is_long else at

    def _overflows_nanoseconds(self, tail: bytes, metadata: Any) -> bool:
        int96 = [at for at, leaf in enumerate(metadata.schema) if leaf.physical_type == "INT96"]
        if not int96:
            return False
        with self.open() as file:
            return any(
                (abs(buffers.view(stamps.drop_null(), np.int64)) >= _NANOSECOND_REACH_IN_MS).any()
                for reader, _, index in self._readers(file, tail, self._groups, "ms")
                for batch in reader.iter_batches(1 << 16, [index], int96)
                for stamps in leaves_of(batch.columns)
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
        positions = range(len(self.names)) if wanted is None else sorted(wanted) or [0]
        if not (groups := self.read_footer()[1]):
            fields = [self.schema.field(at) for at in positions]
            empty = pa.record_batch([pa.nulls(0, each.type) for each in fields], pa.schema(fields))
            yield ArrowChunk(self, empty, positions, 0, 0)
            return
        source, rows = self.source, sum(group[footer.ROWS] for group in groups.values())
        row_share = (self.size or 0) / max(rows, 1)
        with self.open() as file, source.explaining_errors(), footer.refusing_damage(self.name):
            readers = self._readers(file, self._kept or self._tail(), groups)
            stored = [at for at in positions if at < len(self.columns)] or [0]
            leaves, is_alone = [self.columns[at].leaves for at in stored], len(groups) == 1
            ids = None if self._ids is None else self._ids[self.first_row :]
            held = stored if ids is None else [*stored, len(self.columns)]
            for opened, group in zip(readers, groups.values(), strict=True):
                for batch in read_group(*opened, group, leaves, is_alone, peek):
                    progress, size = int(len(batch) * row_share), batch.get_total_buffer_size()
                    if ids is not None:
                        own, ids = ids[: len(batch)], ids[len(batch) :]
                        numbers = buffers.from_numbers(np.arange(own.start, own.stop, own.step))
                        batch = batch.append_column(self.names[-1], numbers)
                    yield ArrowChunk(self, batch, held, progress, size)
