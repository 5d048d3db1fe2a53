"""Cells as text. Bytes that are not UTF-8 survive the trip to `str` and back."""

import re
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.core import limits
from xformcli.core.arrays import Ints, Mask
from xformcli.table import buffers

_FRACTION = re.compile(r"-?(0|[1-9]\d*)((\.\d+)?e[+-]\d{1,3}|\.\d+|,(?!\d{3}$)\d+)", re.ASCII)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)?")


def decode(cell: bytes) -> str:
    return cell.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def plain(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def is_text(kind: pa.DataType) -> bool:
    return any(word in str(kind) for word in ("string", "binary")) and not kind.num_fields


def as_text(array: pa.Array) -> pa.Array:
    """Any array as binary cells. Nested values become JSON."""
    if isinstance(array, pa.BinaryArray):
        return array
    array = plain(array)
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


def labels(array: pa.Array) -> tuple[Ints, list[str]]:
    """`distinct`, for any type of array."""
    array = plain(array)
    if pa.types.is_integer(array.type):
        encoded = pc.dictionary_encode(array, null_encoding="encode")
        names = [str("" if value is None else value) for value in encoded.dictionary.to_pylist()]
        return buffers.view(encoded.indices, np.int32).astype(np.intp), names
    codes, cells = distinct(as_text(array))
    names = [decode(cell) for cell in cells]
    if pa.types.is_floating(array.type):
        names = ["" if name == "nan" else name for name in names]
    return codes, names


@lru_cache(maxsize=limits.GROUPS)
def group_label(label: str) -> str:
    """One spelling for a key, whether CSV, Parquet or pandas holds it and with whichever type."""
    if _FRACTION.fullmatch(label):
        return f"{Decimal(label.replace(',', '.')).normalize(Context(prec=len(label))):f}"
    if moment := _MOMENT.fullmatch(label):
        day, time, fraction, zone = moment.groups("")
        time += fraction.rstrip("0").rstrip(".")
        zone = "Z" if zone in ("+00:00", "+0000") else zone.replace(":", "")
        return day if time + zone == "00:00:00" else f"{day} {time}{zone}"
    return label.lower() if label in ("True", "False", "TRUE", "FALSE") else label


def gaps(array: pa.Array, tokens: tuple[str, ...]) -> Mask:
    """The missing cells of a text column: null, empty, or one of the user's own tokens."""
    if array.type.num_fields:
        return buffers.nulls(array)
    missing = buffers.from_cells([None, b"", *map(encode, tokens)])
    return buffers.to_mask(pc.is_in(as_text(array), value_set=missing))
