"""Putting a block's lines together from copied stretches and new cells.

Every row has the same slots, and the piece in each ends in a separator. Each kind of piece is laid
out as an array with a cell for every slot, so one choice between two arrays gives the text.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from xformcli.table import Role, buffers
from xformcli.table import compute as pc


class Slot(NamedTuple):
    role: Role | None
    """None where input is only left out."""
    start: int
    """The input's column at which the text that it keeps or replaces begins."""
    fields: Sequence[int] = ()


def spread(pieces: pa.Array, slots: Sequence[Slot], role: Role, rows: int) -> pa.Array:
    """The pieces of one role, row after row, with an empty cell in each other slot."""
    own, data = buffers.offsets_and_data(pieces)
    offsets, before = np.empty(rows * len(slots) + 1, np.int32), 0
    for at, slot in enumerate(slots):
        offsets[at : -1 : len(slots)] = own[before :: len(pieces) // rows or 1][:rows]
        before += slot.role is role
    offsets[-1] = own[-1]
    return buffers.from_offsets(offsets, data)


def overlay(lines: pa.Array, layer: pa.Array, slots: Sequence[Slot], role: Role) -> pa.Array:
    """`lines`, with the slots of one role taken from `layer`."""
    one_row = bytes(slot.role is role for slot in slots)
    is_taken = np.frombuffer(one_row * (len(lines) // len(slots)), bool)
    return pc.if_else(buffers.from_mask(is_taken), layer, lines)
