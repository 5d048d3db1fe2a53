"""A column's cells as labels: for groups, for the commonest value, and for gaps in text."""

import re
from collections.abc import Sequence
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.core import limits
from xformcli.core.arrays import Ints, Mask
from xformcli.table import buffers
from xformcli.table.parts import Block
from xformcli.table.text import as_text, decode, distinct, encode, plain

_FRACTION = re.compile(r"-?(0|[1-9]\d*)((\.\d+)?e[+-]\d{1,3}|\.\d+|,(?!\d{3}$)\d+)", re.ASCII)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)?")


class Coded(NamedTuple):
    """Each row's position among some distinct labels."""

    codes: Ints
    labels: list[Any]


def labels(array: pa.Array) -> Coded:
    array = buffers.from_numbers(array) if isinstance(array, np.ndarray) else plain(array)
    if pa.types.is_integer(array.type):
        encoded = pc.dictionary_encode(array, null_encoding="encode")
        names = [str("" if value is None else value) for value in encoded.dictionary.to_pylist()]
        return Coded(buffers.view(encoded.indices, np.int32).astype(np.intp), names)
    codes, cells = distinct(as_text(array))
    names = [decode(cell) for cell in cells]
    if pa.types.is_floating(array.type):
        names = ["" if name == "nan" else name for name in names]
    return Coded(codes, names)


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


def text_gaps(array: pa.Array, tokens: tuple[str, ...]) -> Mask:
    """The missing cells of a text column: null, empty, or one of the user's own tokens."""
    if isinstance(array, np.ndarray):
        return np.isnan(array)
    if array.type.num_fields:
        return buffers.nulls(array)
    missing = buffers.from_cells([None, b"", *map(encode, tokens)])
    return buffers.to_mask(pc.is_in(as_text(array), value_set=missing))


def groups(block: Block, positions: Sequence[int]) -> Coded:
    """Each row's group. A label is a tuple, with a key from each of these columns."""
    codes, keys = np.zeros(block.rows, np.intp), list[tuple[str, ...]]([()])
    for position in positions:
        own, names = labels(block.cells(position))
        names = [group_label(name) for name in names]
        if len(keys) == 1:
            codes, keys = own, [(*keys[0], name) for name in names]
            continue
        pairs, codes = np.unique(codes * len(names) + own, return_inverse=True)
        splits = (divmod(pair, len(names)) for pair in pairs.tolist())
        keys = [(*keys[earlier], names[later]) for earlier, later in splits]
    return Coded(codes, keys)
