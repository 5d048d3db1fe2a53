"""Putting quotes around the CSV cells that need them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xformcli.core.arrays import Mask
from xformcli.table import buffers


def quoted(columns: Sequence[pa.Array], delimiter: bytes) -> Iterator[pa.Array]:
    """The columns as they are written. Neighbours that have quotes come joined into one."""
    needs = ((cells, _needs_quotes(cells, delimiter)) for cells in columns)
    for is_plain, group in groupby(needs, key=lambda pair: pair[1] is None):
        neighbours, masks = zip(*group, strict=True)
        yield from neighbours if is_plain else [_joined(neighbours, np.array(masks), delimiter)]


def _needs_quotes(cells: pa.Array, delimiter: bytes) -> Mask | None:
    offsets, data = buffers.offsets_and_data(cells)
    special = (data == ord('"')) | (data == ord(delimiter)) | (data == 10) | (data == 13)
    return _holds_any(special, offsets) & ~buffers.nulls(cells) if special.any() else None


def _holds_any(is_marked: Mask, offsets: NDArray[np.int32]) -> Mask:
    """Whether each cell has a marked byte: then more marks come before its end than its start."""
    holds: Mask = np.diff(np.searchsorted(np.flatnonzero(is_marked), offsets)) > 0
    return holds


def _joined(columns: Sequence[pa.Array], needs_quotes: Mask, delimiter: bytes) -> pa.Array:
    """Cells alternate with joints, which close the cell before and open the cell after."""
    cells = pa.concat_arrays(columns)
    if buffers.holds_byte(cells, b'"'):
        cells = pc.replace_substring(cells, b'"', b'""')
    quote = (b"", b'"')
    joints = [*quote, *(closing + delimiter + opening for closing in quote for opening in quote)]
    needs = needs_quotes.view(np.uint8)
    picks = np.empty((2 * len(columns) + 1, needs.shape[1]), np.int32)
    picks[1::2] = np.arange(len(joints), len(joints) + len(cells)).reshape(needs.shape)
    picks[0], picks[-1] = needs[0], needs[-1]
    picks[2:-1:2] = len(quote) + 2 * needs[:-1] + needs[1:]
    return buffers.gather(pa.concat_arrays([buffers.from_cells(joints), cells]), picks.T)
