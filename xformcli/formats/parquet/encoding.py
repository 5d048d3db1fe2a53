"""Having Arrow encode columns, as small Parquet files in memory whose chunks can be moved."""

from collections.abc import Collection, Iterator
from concurrent.futures import Executor
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from xformcli.core.arrays import in_lots, run_starts
from xformcli.core.errors import DataError, printable
from xformcli.formats.parquet import footer
from xformcli.formats.parquet.assembly import Stored
from xformcli.table import buffers

TASK_BYTES, _SAMPLE_ROWS, _VARIED_SHARE = 8 << 20, 8192, 0.9
# For most columns, and for floats that seldom repeat, which no level shrinks by much.
_LEVELS = {"zstd": (1, -1), "gzip": (5, 1), "brotli": (4, 0)}


def to_parquet(table: pa.Table, as_int96: bool, **options: Any) -> pa.Buffer:
    """With one row group, or none if there are no rows."""
    options |= {"data_page_version": "1.0", "write_batch_size": 1 << 14, "store_schema": False}
    options["use_deprecated_int96_timestamps"], sink = as_int96, pa.BufferOutputStream()
    try:
        with pq.ParquetWriter(sink, table.schema, **options) as writer:
            if len(table):
                writer.write_table(table, len(table))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise DataError(f"cannot write Parquet: {printable(str(error))}") from error
    return sink.getvalue()


def encode(
    pool: Executor, int96: Collection[str], codec: str, table: pa.Table, **options: Any
) -> Iterator[Stored]:
    """The work starts at once. The result waits for each leaf's chunk in turn."""

    def work(columns: pa.Table, as_int96: bool, is_varied: bool) -> list[Stored]:
        usual, quickest = _LEVELS.get(codec, (None, None))
        level = quickest if is_varied and set(columns.schema.types) == {pa.float64()} else usual
        own = {"use_dictionary": not is_varied, "compression": codec, "compression_level": level}
        file = to_parquet(columns, as_int96, **own | options)
        chunks = footer.of_file(file, 3)[footer.GROUPS][0][footer.CHUNKS]
        return [(chunk, lambda start, size: [file.slice(start, size)]) for chunk in chunks]

    styles = [(field.name in int96, _is_varied(table[at])) for at, field in enumerate(table.schema)]
    at_once = max(TASK_BYTES * len(styles) // max(table.get_total_buffer_size(), 1), 1)
    futures = [
        pool.submit(work, table.select(lot), *style)
        for style, alike in groupby(range(len(styles)), styles.__getitem__)
        for lot in in_lots(list(alike), at_once)
    ]
    return (stored for _ in range(len(futures)) for stored in futures.pop(0).result())


def _is_varied(column: pa.ChunkedArray) -> bool:
    """Whether its numbers repeat too seldom for a dictionary to pay."""
    if column.type not in (pa.float64(), pa.int64()):
        return False
    sample = column.slice(0, min(len(column) // 16 + 8, _SAMPLE_ROWS)).combine_chunks()
    bits = buffers.view(sample, np.int64)
    bits = np.sort(bits[~buffers.nulls(sample)] if sample.null_count else bits)
    return len(run_starts(bits)) > _VARIED_SHARE * len(bits) > 0
