"""Decoding a row group in bounded memory, however long, wide or repetitive it is."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from math import log2
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from xformcli.core.arrays import in_lots
from xformcli.formats.parquet import footer
from xformcli.formats.parquet.footer import ROWS, SIZE, TYPE, VALUES, Struct
from xformcli.table import compute as pc
from xformcli.table import text

BATCH_BYTES, BATCH_ROWS, _LEAST_BYTES_A_COLUMN = 8 << 20, 1 << 17, 4096
_PEEK_ROWS, _PROBE_ROWS = 1024, 32
# Arrow holds about three pages for each column that it reads: stored, unpacked and a dictionary.
_OPEN_PAGES_BYTES, _PAGE_BYTES, _BYTES_AN_OPEN_COLUMN = 48 << 20, 1 << 20, 8192


def read_group(
    reader: Any,
    reopen: Any,
    index: int,
    group: Struct,
    columns: Sequence[range],
    is_alone: bool,
    peek: bool,
) -> Iterator[pa.RecordBatch]:
    """`columns` has the leaves of each one that is wanted. Arrow's threads decode them."""
    chunks = {leaf: footer.outline(group[footer.CHUNKS][leaf]) for leaf in chain(*columns)}
    schema = pq.ParquetSchema(reader.metadata)  # `.schema` would keep the footer alive, in a cycle
    size = _most_text(reopen, index, chunks) + sum(
        max(chunk[SIZE], chunk[VALUES] * max(schema.column(leaf).length, 8))
        for leaf, chunk in chunks.items()
    )
    room = min(max(BATCH_BYTES, _LEAST_BYTES_A_COLUMN * len(chunks)), 4 * BATCH_BYTES)
    # A power of two, like the engine's batches, so that those hold no rows but their own.
    rows = 2 ** round(log2(max(group[ROWS] * room / max(size, 1), 1)))
    if is_alone and size <= 3 * room:  # not worth a second round of calls
        rows = max(group[ROWS], 1)
    rows = min(rows, _PEEK_ROWS if peek else BATCH_ROWS)
    pages = sum(min(chunk[SIZE], _PAGE_BYTES) for chunk in chunks.values())
    # Beside other groups' rows on their way, thousands of open columns count for more.
    pages += 0 if is_alone else _BYTES_AN_OPEN_COLUMN * len(chunks)
    if pages <= _OPEN_PAGES_BYTES:
        batches = reader.iter_batches(rows, [index], list(chunks))
    else:
        lots = in_lots(columns, len(columns) * _OPEN_PAGES_BYTES // pages // 8 + 1)
        batches = _side_by_side(reader.iter_batches(rows, [index], list(chain(*x))) for x in lots)
    seen = 0
    for batch in batches:
        seen += len(batch)
        yield batch
    if seen != group[ROWS]:
        raise pa.ArrowInvalid(f"a row group holds {seen:,} of {group[ROWS]:,} rows")


def _most_text(reopen: Callable[..., Any], index: int, chunks: dict[int, Struct]) -> int:
    """The bytes that text could decode to. Stored sizes count a repeated value only once."""
    texts = {leaf: chunk for leaf, chunk in chunks.items() if chunk[TYPE] == footer.BYTE_ARRAY}
    # One row brings a whole dictionary, but Arrow cannot read the delta encodings in that form.
    coded = [at for at, x in texts.items() if footer.DELTAS.isdisjoint(x[footer.ENCODINGS])]
    reader: Any = texts and reopen(read_dictionary=coded)
    total = 0
    for leaf, chunk in texts.items():
        for batch in islice(reader.iter_batches(_PROBE_ROWS, [index], [leaf], False), 1):
            for cells in (x for x in leaves_of(batch.columns) if text.is_text(x.type)):
                cells = getattr(cells, "dictionary", cells).cast(pa.large_binary())
                total += chunk[VALUES] * (pc.max(pc.binary_length(cells)).as_py() or 0)
    return total


def _side_by_side(lots: Iterator[Iterator[pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
    """Each lot of columns is decoded in turn to a temporary file, which is read back by rows."""
    with tempfile.TemporaryFile() as spool:

        def put(batch: pa.RecordBatch) -> tuple[int, int]:
            with pa.ipc.new_stream(packed := pa.BufferOutputStream(), batch.schema) as writer:
                writer.write(batch)
            return spool.tell(), spool.write(packed.getvalue())

        def get(start: int, size: int) -> pa.RecordBatch:
            spool.seek(start)
            return pa.ipc.open_stream(spool.read(size)).read_next_batch()

        for places in zip(*(list(map(put, lot)) for lot in lots), strict=False):
            batches = [get(*place) for place in places]
            schema = pa.schema(chain(*(batch.schema for batch in batches)))
            yield pa.record_batch(list(chain(*(batch.columns for batch in batches))), schema)


def leaves_of(arrays: list[pa.Array]) -> Iterator[pa.Array]:
    for array in (getattr(each, "storage", each) for each in arrays):
        if pa.types.is_struct(array.type):
            yield from leaves_of(array.flatten())
        else:
            yield from leaves_of([array.values]) if array.type.num_fields else [array]
