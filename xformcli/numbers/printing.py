"""Floats as CSV text, in the shortest form that reads back exactly."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.core.arrays import Floats, Ints
from xformcli.table import buffers

# On real tables, looking values up is quicker where under a third of a sample are distinct.
_SAMPLE, _FEW, _WORTH_A_SAMPLE = 4096, 4096 // 3, 32_768


def format_rows(columns: Sequence[Floats], delimiter: bytes, mark: bytes) -> pa.Array:
    """For each row, one cell that holds all of `columns`, each followed by the delimiter."""
    values = np.zeros(len(columns) * len(columns[0]) + 1)
    values[:-1].reshape(-1, len(columns))[:] = np.concatenate(columns).reshape(len(columns), -1).T
    bits = buffers.from_numbers(values[:-1].view(np.int64))
    if len(values) > _WORTH_A_SAMPLE and len(pc.unique(bits[:_SAMPLE])) < _FEW:
        coded = pc.dictionary_encode(bits)
        distinct = np.append(buffers.view(coded.dictionary, np.float64), 0.0)
        picks = buffers.view(coded.indices, np.int32).reshape(-1, len(columns))
        return buffers.gather(_format(distinct, 1, delimiter, mark), picks)
    return _format(values, len(columns), delimiter, mark)


def format_percentages(values: Floats, mark: str) -> pa.Array:
    spelled = (
        f"{Decimal(repr(value)).scaleb(2):f}%".replace(".", mark) for value in values.tolist()
    )
    return buffers.from_cells(
        [
            None if gap else each.encode()
            for each, gap in zip(spelled, np.isnan(values), strict=True)
        ]
    )


def format_fills(values: Floats, mark: str, keeps_zero: bool = False) -> pa.Array:
    """A cell for each, or null. Among a column's own whole numbers, 3 is not written as 3.0."""
    cells = pc.binary_slice(format_rows([values], b";", mark.encode()), 0, -1)
    cells = cells if keeps_zero else pc.replace_substring_regex(cells, rb"[.,]0$", b"")
    return pc.if_else(buffers.from_mask(np.isnan(values)), buffers.scalar(None), cells)


def _format(values: Floats, width: int, delimiter: bytes, mark: bytes) -> pa.Array:
    """A cell for every `width` values, with the delimiter after each value.

    orjson formats three times as fast as Arrow. It writes [a,b,c,d], with null for NaN. So that
    every cell ends alike, the last value is a spare.
    """
    text = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
    data = np.frombuffer(text, np.uint8)[1:]
    ends = _commas(data, slice(width - 1, None, width)) + 1
    if b"n" in text:
        gaps = np.flatnonzero(~np.isfinite(values))
        kept = buffers.from_numbers(data).filter(buffers.from_mask(data < ord("l")))
        data = buffers.view(kept, np.uint8)
        ends -= len("null") * np.cumsum(np.bincount(gaps // width, minlength=len(ends)))
    if delimiter + mark != b",.":
        data = np.frombuffer(
            data.tobytes().translate(bytes.maketrans(b",.", delimiter + mark)), np.uint8
        )
    return buffers.from_offsets(np.append(0, ends), data)


def _commas(data: buffers.Bytes, chosen: slice) -> Ints:
    """A number is at least three bytes long, so the text can be searched four bytes at a step."""
    fours = (data[: len(data) // 4 * 4] == ord(",")).view("<u4")
    holders = np.flatnonzero(fours != 0)[chosen]
    found: Ints = 4 * holders + np.bitwise_count(fours.take(holders) - 1) // 8
    return found
