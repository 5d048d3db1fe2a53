"""Writing Parquet, a row group at a time, while the next is computed."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from xformcli.core.errors import DataError, printable
from xformcli.formats.arrow.columns import ArrowColumns
from xformcli.formats.protocol import Output, Writer
from xformcli.table import Edits, Part, Wanted

ROW_GROUP_BYTES = 24 << 20
_SAMPLE_ROWS, _WIDE = 8192, 1000


def make_writer(output: Output) -> Writer:
    return ParquetWriter(output)


class ParquetWriter:
    wanted: Wanted = None

    def __init__(self, output: Output) -> None:
        table = output.table
        same_rows = output.keeps_rows and (output.destination.is_folder or len(table.parts) == 1)
        self._columns = ArrowColumns(output.fields, table, output.types, same_rows)
        self.notices: Sequence[str] = self._columns.notices

    def encode(self, edits: Edits) -> pa.RecordBatch:
        return self._columns.batch(edits)

    def write(self, stream: IO[bytes], parts: Sequence[Part], encoded: Iterator[Any]) -> None:
        groups = self._row_groups(encoded)
        first = next(groups)
        try:
            with (
                pq.ParquetWriter(
                    stream, self._columns.schema_for(parts[0].schema), **_encodings(first)
                ) as writer,
                ThreadPoolExecutor(1) as background,
            ):
                writing: Future[None] = background.submit(writer.write_table, first)
                del first
                for group in groups:
                    writing.result()
                    writing = background.submit(writer.write_table, group)
                writing.result()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise DataError(f"cannot write Parquet: {printable(str(error))}") from error

    def _row_groups(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        held: list[pa.RecordBatch] = []
        size, written = 0, False
        for batch in batches:
            held.append(batch)
            size += batch.get_total_buffer_size()
            if size >= ROW_GROUP_BYTES:
                yield pa.Table.from_batches(held)
                held, size, written = [], 0, True
        if held or not written:
            yield pa.Table.from_batches(held, self._columns.schema)


def _encodings(sample: pa.Table) -> dict[str, Any]:
    """Neither a dictionary nor compression shrinks floats that seldom repeat; both cost time."""
    names: Sequence[str] = sample.schema.names
    options: dict[str, Any] = {"write_batch_size": 1 << 14}
    # A wide table's row groups are too short for dictionaries to pay, unless they hold categories.
    if len(names) > _WIDE and not any(map(pa.types.is_dictionary, sample.schema.types)):
        return options | {"use_dictionary": False}
    is_full = len(sample) >= _SAMPLE_ROWS or sample.get_total_buffer_size() >= ROW_GROUP_BYTES
    if any(kind.num_fields for kind in sample.schema.types) or not is_full:
        return options
    sample = sample.slice(0, _SAMPLE_ROWS)
    varied = {
        name: column.type
        for name, column in zip(names, sample.columns, strict=True)
        if column.type in (pa.float64(), pa.int64()) and len(pc.unique(column)) > len(sample) // 4
    }
    return options | {
        "use_dictionary": [name for name in names if name not in varied],
        "compression": {
            name: "none" if varied.get(name) == pa.float64() else "snappy" for name in names
        },
    }
