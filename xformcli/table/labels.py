"""A column's cells as labels: for groups, for the commonest value, and for gaps in text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xformcli.core.arrays import Ints, Mask
from xformcli.table import buffers
from xformcli.table import compute as pc
from xformcli.table.keys import KeyMatcher, key_to_store, meaning
from xformcli.table.parts import Block
from xformcli.table.text import as_text, decode, distinct, encode, plain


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


def text_gaps(array: pa.Array, tokens: tuple[str, ...]) -> Mask:
    """The missing cells of a text column: null, empty, or one of the user's own tokens."""
    if isinstance(array, np.ndarray):
        return np.isnan(array)
    if array.type.num_fields:
        return buffers.nulls(array)
    missing = buffers.from_cells([None, b"", *map(encode, tokens)])
    return buffers.to_mask(pc.is_in(as_text(array), value_set=missing))


def groups(block: Block, positions: Sequence[int], matchers: Sequence[KeyMatcher] = ()) -> Coded:
    """Each row's group, labelled with a key from each column: the one to store, or its match."""
    codes, keys = np.zeros(block.rows, np.intp), list[tuple[str, ...]]([()])
    for at, position in enumerate(positions):
        own, names = labels(block.cells(position))
        spell = key_to_store(block, position)
        is_text = spell is not meaning
        names = [matchers[at](name, is_text) if matchers else spell(name) for name in names]
        if len(keys) == 1:
            codes, keys = own, [(*keys[0], name) for name in names]
            continue
        pairs, codes = np.unique(codes * len(names) + own, return_inverse=True)
        splits = (divmod(pair, len(names)) for pair in pairs.tolist())
        keys = [(*keys[earlier], names[later]) for earlier, later in splits]
    return Coded(codes, keys)
