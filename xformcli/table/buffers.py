"""Between Arrow and NumPy by way of buffers: `pa.array` and `to_numpy` would import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xformcli.core.arrays import Floats, Mask
from xformcli.table import compute as pc

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int32]


def view(array: pa.Array, dtype: type[np.generic]) -> NDArray[Any]:
    """The values of a fixed-width array, read-only, with arbitrary ones at its nulls."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array) + array.offset)[array.offset :]


def _bits(buffer: pa.Buffer, array: pa.Array) -> Mask:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(buffer, np.uint8)[first:]
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def nulls(array: pa.Array) -> Mask:
    if array.null_count in (0, len(array)):
        return np.full(len(array), bool(array.null_count))
    return ~_bits(array.buffers()[0], array)


def to_mask(booleans: pa.Array) -> Mask:
    """True where the array is true; nulls count as false."""
    if not len(booleans):
        return np.empty(0, bool)
    return _bits(booleans.buffers()[1], booleans) & ~nulls(booleans)


def to_floats(numbers: pa.Array) -> Floats:
    """From float64 or any integers."""
    stored = view(numbers, np.dtype(str(numbers.type)).type)
    values = stored.astype(np.float64, copy=numbers.null_count > 0)
    if numbers.null_count:
        np.putmask(values, nulls(numbers), np.nan)
    return values


def _bitmap(mask: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def from_mask(mask: Mask) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, _bitmap(mask)])


def from_numbers(numbers: NDArray[Any]) -> pa.Array:
    """NaN becomes null."""
    has_gaps = numbers.dtype.kind == "f" and (gaps := np.isnan(numbers)).any()
    buffers = [_bitmap(~gaps) if has_gaps else None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def from_offsets(offsets: NDArray[np.integer], data: Any, valid: Mask | None = None) -> pa.Array:
    validity = None if valid is None or valid.all() else _bitmap(valid)
    buffers = [validity, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def from_cells(cells: Sequence[bytes | None]) -> pa.Array:
    present = [cell or b"" for cell in cells]
    valid = np.array([cell is not None for cell in cells], dtype=bool)
    return from_offsets(np.cumsum([0, *map(len, present)]), b"".join(present), valid)


def scalar(cell: bytes | None) -> pa.Scalar:
    return from_cells([cell])[0]


def offsets_and_data(cells: pa.Array) -> tuple[Offsets, Bytes]:
    """Where each cell of a binary array starts and ends, and just those cells' bytes."""
    _, offset_buffer, data = cells.buffers()
    if not len(cells) or data is None:
        return np.zeros(len(cells) + 1, np.int32), np.empty(0, np.uint8)
    offsets = np.frombuffer(offset_buffer, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    used = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
    return (offsets - offsets[0] if offsets[0] else offsets), used


def transposed(cells: pa.Array, rows: int) -> pa.Array:
    """Cells that stand row after row, column after column."""
    return take(cells, np.arange(len(cells), dtype=np.int32).reshape(rows, -1).T)


def take(cells: pa.Array, picks: Offsets) -> pa.Array:
    return pc.take(cells, from_numbers(picks.ravel()), boundscheck=False)


def replace_byte(cells: pa.Array, old: bytes, new: bytes) -> pa.Array:
    offsets, data = offsets_and_data(cells)
    return from_offsets(offsets, data.tobytes().replace(old, new), ~nulls(cells))


def holds_byte(cells: pa.Array, byte: bytes) -> bool:
    data = offsets_and_data(cells)[1]
    return bool(data.min(initial=255) <= ord(byte) and (data == ord(byte)).any())
