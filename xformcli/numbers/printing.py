"""Floats as CSV text, in the shortest form that reads back exactly."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np
import orjson
import pyarrow as pa

from xformcli.core.arrays import Floats, Ints
from xformcli.table import buffers
from xformcli.table import compute as pc
from xformcli.table.buffers import Bytes

# On real tables, looking values up is quicker where under a third of a sample are distinct.
_SAMPLE, _FEW, _WORTH_A_SAMPLE = 4096, 4096 // 3, 32_768


def format_rows(
    columns: Sequence[Floats], delimiter: bytes, mark: bytes, widths: Sequence[int] = ()
) -> pa.Array:
    """Row after row, cells that each hold some of the `columns`, with the delimiter after each.

    `widths` says how many; by default, all.
    """
    values = np.empty(len(columns) * len(columns[0]) + 1)
    values[:-1].reshape(-1, len(columns))[:] = np.concatenate(columns).reshape(len(columns), -1).T
    values[-1], bits = 0, buffers.from_numbers(values[:-1].view(np.int64))
    firsts = np.arange(-1, len(bits) - 1, len(columns))
    lasts = (firsts + np.cumsum(widths or len(columns))[:, None]).T.ravel()
    if len(values) > _WORTH_A_SAMPLE and len(pc.unique(bits[:_SAMPLE])) < _FEW:
        coded = pc.dictionary_encode(bits)
        distinct = np.append(buffers.view(coded.dictionary, np.float64), 0.0)
        spelled = _format(distinct, np.arange(len(distinct) - 1), delimiter, mark)
        offsets, data = buffers.offsets_and_data(spelled.take(coded.indices))
        return buffers.from_offsets(np.append(0, offsets[lasts + 1]), data)
    return _format(values, lasts, delimiter, mark)


def format_percentages(values: Floats, mark: str) -> pa.Array:
    spelled = (f"{Decimal(repr(each)).scaleb(2):f}%".replace(".", mark) for each in values.tolist())
    pairs = zip(spelled, np.isnan(values), strict=True)
    return buffers.from_cells([None if is_gap else each.encode() for each, is_gap in pairs])


def format_fills(values: Floats, mark: str, keeps_zero: bool = False) -> pa.Array:
    """A cell for each, or null. Among a column's own whole numbers, 3 is not written as 3.0."""
    cells = pc.binary_slice(format_rows([values], b";", mark.encode()), 0, -1)
    cells = cells if keeps_zero else pc.replace_substring_regex(cells, rb"[.,]0$", b"")
    return pc.if_else(buffers.from_mask(np.isnan(values)), buffers.scalar(None), cells)


def _format(values: Floats, lasts: Ints, delimiter: bytes, mark: bytes) -> pa.Array:
    """Cells that end with the values at `lasts`, with the delimiter after each value.

    orjson formats three times as fast as Arrow. It writes [a,b,c,d], with null for NaN. So that
    every cell ends alike, the last value is a spare.
    """
    data = np.frombuffer(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)[1:]
    gaps = np.flatnonzero(~np.isfinite(values))
    ends, after_gaps = _commas(data, lasts, gaps)
    if len(gaps):
        edges = np.zeros(2 * len(gaps) + 2, np.int32)
        edges[1:-1:2], edges[2:-1:2], edges[-1] = after_gaps - len("null"), after_gaps, len(data)
        between = np.arange(0, len(edges), 2, dtype=np.int32)
        _, data = buffers.offsets_and_data(buffers.take(buffers.from_offsets(edges, data), between))
        ends -= len("null") * np.bincount(lasts.searchsorted(gaps), minlength=len(lasts)).cumsum()
    if delimiter + mark != b",.":
        respelled = data.tobytes().translate(bytes.maketrans(b",.", delimiter + mark))
        data = np.frombuffer(respelled, np.uint8)
    return buffers.from_offsets(np.append(0, ends + 1), data)


def _commas(data: Bytes, *chosen: Ints) -> Iterator[Ints]:
    """A number is at least three bytes long, so the text can be searched four bytes at a step."""
    fours = (data[: len(data) // 4 * 4] == ord(",")).view("<u4")
    for holders in map(np.flatnonzero(fours != 0).take, chosen):
        yield 4 * holders + np.bitwise_count(fours.take(holders) - 1) // 8
