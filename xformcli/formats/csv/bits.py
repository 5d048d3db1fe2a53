"""Sets of positions in a block of bytes, as one bit each, so that NumPy takes 64 at a step."""

import numpy as np
from numpy.typing import NDArray

from xformcli.core.arrays import Ints, Mask
from xformcli.table.buffers import Bytes

Bits = NDArray[np.uint64]


def packed(mask: Mask) -> Bits:
    words = np.zeros(len(mask) // 64 + 1, "<u8")
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


def holding(data: Bytes, byte: int) -> Bits:
    return packed(data == byte)


def positions(bits: Bits) -> Ints:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool))


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def following(bits: Bits) -> Bits:
    """The position after each."""
    moved: Bits = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> 63
    return moved


def between_pairs(bits: Bits) -> Bits:
    """From the first position up to the second, from the third up to the fourth, and so on."""
    inside, shifted = bits.copy(), np.empty_like(bits)
    for step in (1, 2, 4, 8, 16, 32):
        inside ^= np.left_shift(inside, step, out=shifted)
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    return inside
