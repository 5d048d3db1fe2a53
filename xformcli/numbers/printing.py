"""Floats as CSV text, in the shortest form that reads back exactly."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.core.arrays import Floats, Ints
from xformcli.table import buffers
from xformcli.table.buffers import Bytes

# On real tables, looking values up is quicker where under a third of a sample are distinct.
_SAMPLE, _FEW, _WORTH_A_SAMPLE = 4096, 4096 // 3, 32_768


def format_rows(
    columns: Sequence[Floats], delimiter: bytes, mark: bytes, spare_byte: bool = False
) -> pa.Array:
    """For each row, one cell that holds all of `columns`, and a byte to overwrite if asked."""
    values = np.concatenate(columns).reshape(len(columns), -1).T.ravel()
    bits = buffers.from_numbers(values.view(np.int64))
    if len(values) > _WORTH_A_SAMPLE and len(pc.unique(bits[:_SAMPLE])) < _FEW:
        coded = pc.dictionary_encode(bits)
        # One more, as the last has a bracket in place of its delimiter.
        distinct = np.append(buffers.view(coded.dictionary, np.float64), 0.0)
        picks = buffers.view(coded.indices, np.int32).reshape(-1, len(columns))
        rows = buffers.gather(_format(distinct, 1, delimiter, mark), picks)
    else:
        rows = _format(values, len(columns), delimiter, mark)
    return rows if spare_byte else _without_last_bytes(rows)


def _format(values: Floats, width: int, delimiter: bytes, mark: bytes) -> pa.Array:
    """A cell for every `width` values, with a byte after each value.

    orjson formats three times as fast as Arrow. It writes [a,b,c,d], with null for NaN.
    """
    text = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
    data = np.frombuffer(text, np.uint8)[1:]
    ends = _row_ends(data, width)
    if (gaps := np.flatnonzero(~np.isfinite(values))).size:
        kept = buffers.from_numbers(data).filter(buffers.from_mask(data < ord("l")))
        data = buffers.view(kept, np.uint8)
        ends -= len("null") * np.cumsum(np.bincount(gaps // width, minlength=len(ends)))
    if delimiter + mark != b",.":
        data = np.frombuffer(
            data.tobytes().translate(bytes.maketrans(b",.", delimiter + mark)), np.uint8
        )
    return buffers.from_offsets(np.append(0, ends), data)


def _without_last_bytes(cells: pa.Array) -> pa.Array:
    ends, data = buffers.offsets_and_data(cells)
    # The shorter cells alternate with the bytes between them.
    offsets = np.repeat(ends, 2)[1:]
    offsets[1::2] -= 1
    shorter = np.arange(0, 2 * len(cells), 2, dtype=np.int32)
    return buffers.gather(buffers.from_offsets(offsets, data), shorter[:, None])


def _row_ends(data: Bytes, width: int) -> Ints:
    """Just past every `width`-th comma, and past the closing bracket."""
    return np.append(np.flatnonzero(data == ord(","))[width - 1 :: width] + 1, len(data))
