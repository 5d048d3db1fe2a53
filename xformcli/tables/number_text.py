"""Floats as CSV text, in the shortest form that reads back exactly."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.arrays import Floats, Ints
from xformcli.tables import buffers
from xformcli.tables.buffers import Bytes


def format_rows(
    columns: Sequence[Floats], delimiter: bytes, mark: bytes, spare_byte: bool = False
) -> pa.Array:
    """For each row, one cell that holds all of `columns`, and a byte to overwrite if asked.

    orjson formats three times as fast as Arrow. It writes [a,b,c,d], with null for NaN.
    """
    matrix = np.concatenate(columns).reshape(len(columns), -1).T.ravel()
    text = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY)
    data = np.frombuffer(text, np.uint8)[1:]
    ends = _row_ends(data, len(columns))
    if (gaps := np.flatnonzero(~np.isfinite(matrix))).size:
        data = data[data < ord("l")]
        ends -= len("null") * np.cumsum(np.bincount(gaps // len(columns), minlength=len(ends)))
    if delimiter + mark != b",.":
        data = np.frombuffer(
            data.tobytes().translate(bytes.maketrans(b",.", delimiter + mark)), np.uint8
        )
    if spare_byte:
        return buffers.from_offsets(np.append(0, ends), data)
    # The rows alternate with the separators between them.
    offsets = np.zeros(2 * len(ends) + 1, np.int32)
    offsets[1::2], offsets[2::2] = ends - 1, ends
    rows = buffers.from_numbers(np.arange(0, 2 * len(ends), 2, dtype=np.int32))
    return pc.take(buffers.from_offsets(offsets, data), rows, boundscheck=False)


def _row_ends(data: Bytes, width: int) -> Ints:
    """Just past every `width`-th comma, and past the closing bracket.

    A float takes at least 3 characters, so 4 bytes hold one comma at most and can be tested as one.
    """
    words = (data[: len(data) // 4 * 4] == ord(",")).view("<u4")
    found = np.flatnonzero(words != 0)[width - 1 :: width]
    ends = found * 4 + (np.bitwise_count(words[found] - 1) >> 3) + 1
    return np.append(ends, len(data))
