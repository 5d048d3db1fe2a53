"""Cells as text. Bytes that are not UTF-8 survive the trip to `str` and back."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from xformcli.core.arrays import Ints
from xformcli.core.errors import DataError, printable
from xformcli.table import buffers
from xformcli.table import compute as pc


def decode(cell: bytes) -> str:
    return cell.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def plain_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def plain(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def is_text(kind: pa.DataType) -> bool:
    return any(word in str(kind) for word in ("string", "binary")) and not kind.num_fields


def as_text(array: pa.Array) -> pa.Array:
    """Any array as binary cells. Nested values become JSON."""
    try:
        return array if isinstance(array, pa.BinaryArray) else _as_text(plain(array))
    except pa.ArrowInvalid as error:
        problem = printable(f"cannot write {array.type} as text: {error}")
        hint = "If a time zone is unknown, install the system's tzdata package, or write Parquet."
        raise DataError(problem, hint) from error


def _as_text(array: pa.Array) -> pa.Array:
    if pa.types.is_duration(array.type):
        unit, nothing = buffers.scalar(array.type.unit.encode()), buffers.scalar(b"")
        return pc.binary_join_element_wise(as_text(array.view(pa.int64())), unit, nothing)
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float64())
    if not (array.type.num_fields or isinstance(array.type, pa.BaseExtensionType)):
        return (array if is_text(array.type) else array.cast(pa.string())).cast(pa.binary())
    if (spelled := _with_times_as_text(array.type)) != array.type:
        array = array.cast(spelled)
    return buffers.from_cells([_spell(value) for value in array.to_pylist()])


def _with_times_as_text(kind: pa.DataType) -> pa.DataType:
    """Python's dates span fewer years and digits than Arrow's."""
    inner = [kind.field(at) for at in range(kind.num_fields)]
    spelled = [field.with_type(_with_times_as_text(field.type)) for field in inner]
    if spelled == inner:
        return pa.string() if pa.types.is_temporal(kind) else kind
    if pa.types.is_map(kind):
        return pa.map_(*spelled[0].type)
    return pa.struct(spelled) if pa.types.is_struct(kind) else pa.large_list(spelled[0])


def _spell(value: Any) -> bytes | None:
    if value is None or isinstance(value, bytes):
        return value
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=_spell_inside_json)
    return encode(str(value))


def _spell_inside_json(value: Any) -> str:
    return value.decode("utf-8", "backslashreplace") if isinstance(value, bytes) else str(value)


def distinct(cells: pa.Array) -> tuple[Ints, list[bytes]]:
    """A code for each cell, and the cells in order of first appearance. Null counts as empty."""
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    codes = buffers.view(encoded.indices, np.int32).astype(np.intp)
    return codes, [cell or b"" for cell in encoded.dictionary.to_pylist()]


def cell_text(cells: Any, row: int) -> str:
    if isinstance(cells, np.ndarray):
        return repr(float(cells[row]))
    return decode(as_text(cells.slice(row, 1))[0].as_py() or b"")
