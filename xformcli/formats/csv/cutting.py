"""Cutting CSV bytes at row ends, so that workers can parse the blocks independently."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from xformcli.core import limits
from xformcli.core.arrays import Ints, Mask
from xformcli.table.buffers import Bytes

_QUOTE, _LF, _CR = b'"\n\r'
_WINDOW = 1 << 14


class Syntax(NamedTuple):
    delimiter: bytes = b","
    padded: bool = False
    """Whether spaces around a delimiter belong to it."""

    @property
    def bare(self) -> bytes:
        """The bytes that a blank line may hold. Old programs end a file with the last."""
        return self.delimiter + b" \t\x1a"

    def boundaries(self) -> Mask:
        is_boundary = np.zeros(256, dtype=bool)
        is_boundary[list(self.delimiter + b"\r\n" + b" " * self.padded)] = True
        return is_boundary


ALIGNED = Syntax(b" ", padded=True)
"""Columns that are lined up with any number of spaces or tabs."""


class RowTooLong(Exception):
    pass


class QuoteRuns(NamedTuple):
    """The runs of quotes in some bytes that begin outside quotes."""

    ends: Ints
    closes: Mask
    inside_after: Mask
    certain: Mask
    """Whether the state after the run would hold however the bytes began."""


def quote_runs(data: Bytes, quotes: Ints, syntax: Syntax) -> QuoteRuns:
    """An even run changes nothing. An odd run at the start of a cell opens or closes a quote.

    Any other odd run closes one or is literal (5" disk), and so leaves us outside.
    """
    starts = quotes[np.diff(quotes, prepend=-2) > 1]
    ends = quotes[np.diff(quotes, append=len(data) + 1) > 1] + 1
    odd = ((ends - starts) & 1).astype(bool)
    at_cell_start = syntax.boundaries()[data[starts - 1]] | (starts == 0)
    toggles, resets = np.cumsum(odd & at_cell_start), odd & ~at_cell_start
    inside_after = ((toggles - np.maximum.accumulate(toggles * resets)) & 1).astype(bool)
    inside_before = np.concatenate([[False], inside_after])[:-1]
    closes = ~inside_after & (inside_before | at_cell_start)
    return QuoteRuns(ends, closes, inside_after, np.logical_or.accumulate(resets))


def last_row_end(block: bytes, stop: int, syntax: Syntax) -> int:
    """The position after the last row that ends by `stop`, or 0. A byte must follow `stop`."""
    return _near_row_end(block, stop, syntax, False) or _row_end(block, 0, stop, syntax, True)


def _near_row_end(block: bytes, stop: int, syntax: Syntax, quote_before: bool) -> int:
    """From the last few lines alone; 0 if they do not show whether a quote is open."""
    start = block.rfind(b"\n", 0, max(min(stop - _WINDOW, block.rfind(b"\n", 0, stop)), 0)) + 1
    began_outside = not quote_before and block.find(b'"', 0, start) < 0
    return start and _row_end(block, start, stop, syntax, began_outside)


def _row_end(block: bytes, start: int, stop: int, syntax: Syntax, began_outside: bool) -> int:
    data = np.frombuffer(block, np.uint8)[start : stop + 1]
    is_lf = data == _LF
    row_ends = np.flatnonzero(is_lf[:-1] | ((data[:-1] == _CR) & ~is_lf[1:])) + 1
    runs = quote_runs(data[:-1], np.flatnonzero(data[:-1] == _QUOTE), syntax)
    last_run = np.searchsorted(runs.ends, row_ends, side="right")
    usable = np.r_[began_outside, ~runs.inside_after & (runs.certain | began_outside)][last_run]
    return start + int(row_ends[usable][-1]) if usable.any() else 0


def cut_rows(
    pieces: Iterable[bytes], syntax: Syntax, block_bytes: int, tail_bytes: int
) -> Iterator[tuple[bytes, bool]]:
    """Blocks of whole rows, and whether each is the last, which holds the final `tail_bytes`."""
    held: list[bytes] = []
    size, wanted = 0, block_bytes + tail_bytes
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size <= wanted:
            continue
        # The last piece alone nearly always shows a row end, which saves a copy of the block.
        quote_before = any(b'"' in each for each in held[:-1])
        end = _near_row_end(piece, len(piece) - tail_bytes - 1, syntax, quote_before)
        if not end:
            held = [piece := b"".join(held)]
            end = last_row_end(piece, size - tail_bytes - 1, syntax)
        if end:
            yield b"".join([*held[:-1], piece[:end]]), False
        elif size - tail_bytes > limits.ROW_BYTES:
            raise RowTooLong
        held, size = [piece[end:]], len(piece) - end
        wanted = max(block_bytes + tail_bytes, size + block_bytes // 2)
    yield b"".join(held), True


def count_lines(block: bytes) -> int:
    data = np.frombuffer(block, np.uint8)
    is_lf = data == _LF
    lines = np.count_nonzero(is_lf)
    if b"\r" in block:
        lines += np.count_nonzero((data[:-1] == _CR) > is_lf[1:]) + block.endswith(b"\r")
    return int(lines)
