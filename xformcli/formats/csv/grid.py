"""Where each cell of a CSV chunk lies, found with NumPy and without copying a byte."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xformcli.core.arrays import Ints, Mask
from xformcli.formats.csv.cutting import Syntax, quote_runs
from xformcli.table import buffers
from xformcli.table.buffers import Bytes

_QUOTE, _LF, _CR = b'"\n\r'


class Grid(NamedTuple):
    data: bytes
    starts: NDArray[np.int32]
    """Of each row."""
    ends: NDArray[np.int32]
    """For each row and column, the position of the separator or line end after the cell."""
    blank_lines: int
    first_bare_row: int | None
    """Where the first of those starts that has a row's number of separators."""
    has_backslashes: bool
    """Whether a quote inside a cell is written \\", as Spark does."""

    def bounds(self, firsts: Sequence[int], lasts: Sequence[int]) -> NDArray[np.int32]:
        """For each row and each stretch of columns: where it starts, and its last separator."""
        bounds = np.empty((len(self.starts), len(firsts), 2), np.int32)
        np.add(self.ends[:, np.subtract(firsts, 1)], 1, out=bounds[:, :, 0])
        bounds[:, :, 1] = self.ends[:, lasts]
        if firsts[0] == 0:
            bounds[:, 0, 0] = self.starts
        return bounds

    def cells(self, positions: Sequence[int], as_written: bool = False) -> pa.Array:
        """Some columns, in ascending order, end to end. A bare empty cell is null."""
        bounds, rows = self.bounds(positions, positions), len(self.starts)
        starts, ends = bounds[:, :, 0], bounds[:, :, 1]
        is_present, is_quoted = (starts < ends).T.ravel(), None
        if not as_written and b'"' in self.data:
            data = np.frombuffer(self.data, np.uint8)
            if (is_quoted := data.take(starts) == _QUOTE).any():
                is_quoted &= (data.take(ends - 1) == _QUOTE) & (ends - starts > 1)
                starts += is_quoted
                ends -= is_quoted
        # The cells alternate with the bytes between them, in an array over the data itself.
        order = np.arange(0, bounds.size, 2, dtype=np.int32).reshape(rows, len(positions)).T
        cells = buffers.gather(
            buffers.from_offsets(np.append(bounds, np.int32(len(self.data))), self.data),
            order.reshape(-1, 1),
            is_present,
        )
        if is_quoted is None or not buffers.holds_byte(cells, b'"'):
            return cells
        escape = rb'\\(["\\])' if self.has_backslashes else rb'"(")'
        unescaped = pc.replace_substring_regex(cells, escape, rb"\1")
        return pc.if_else(buffers.from_mask(is_quoted.T.ravel()), unescaped, cells)


def find_grid(data: bytes, syntax: Syntax, width: int, skips_bare_rows: bool = True) -> Grid | None:
    """None if a row has another width, or a quote is out of place."""
    data += b"" if data[-1:] in b"\r\n" else b"\n"
    array = np.frombuffer(data, np.uint8)
    is_end = array == _LF
    if has_cr := b"\r" in data:
        is_cr = array == _CR
        is_end[1:] &= ~is_cr[:-1]  # a CRLF counts once, at its CR
        is_end |= is_cr
    is_end |= array == ord(syntax.delimiter)
    every_end = np.flatnonzero(is_end)
    for has_backslashes in (False, True):
        if has_backslashes and b'\\"' not in data:
            break
        ends = _outside_quotes(data, array, every_end, syntax, has_backslashes)
        if ends is None:
            continue
        lasts = np.flatnonzero(array.take(ends) != ord(syntax.delimiter))
        stops, widths = ends.take(lasts), np.diff(lasts, prepend=-1)
        starts = np.append(0, stops + 1)[:-1]
        if has_cr:
            starts[1:] += (array.take(stops[:-1]) == _CR) & (array.take(starts[1:]) == _LF)
        is_blank = _are_blank(data, starts, stops, syntax) & (width > 1)
        if not skips_bare_rows:
            is_blank &= widths != width
        blanks = (
            int(is_blank.sum()),
            min(starts[is_blank & (widths == width)].tolist(), default=None),
        )
        if is_blank.any():
            ends, widths = ends[np.repeat(~is_blank, widths)], widths[~is_blank]
        if (widths == width).all():
            rows = starts[~is_blank].astype(np.int32), ends.astype(np.int32).reshape(-1, width)
            return Grid(data, *rows, *blanks, has_backslashes)
    return None


def _outside_quotes(
    data: bytes, array: Bytes, ends: Ints, syntax: Syntax, has_backslashes: bool
) -> Ints | None:
    if b'"' not in data:
        return ends
    if has_backslashes:
        array = np.frombuffer(re.sub(rb'\\["\\]', b"__", data), np.uint8)
    runs = quote_runs(array, np.flatnonzero(array == _QUOTE), syntax)
    between = np.diff(np.searchsorted(ends, runs.ends), prepend=0, append=len(ends))
    is_inside = np.append(False, runs.inside_after)
    # "Big" Joe is a cell. But if such quotes hide a separator, the first was never closed.
    closes_early = runs.closes & ~syntax.boundaries()[array[runs.ends]]
    if is_inside[-1] or (closes_early & is_inside[:-1] & (between[:-1] > 0)).any():
        return None
    return ends[np.repeat(~is_inside, between)] if between[is_inside].any() else ends


def _are_blank(data: bytes, starts: Ints, stops: Ints, syntax: Syntax) -> Mask:
    """Which lines hold nothing but separators and spaces."""
    array, is_bare = np.frombuffer(data, np.uint8), np.zeros(256, dtype=bool)
    is_bare[list(bare := syntax.bare + b"\r\n")] = True
    are_blank: Mask = (
        is_bare[array.take(starts)] & is_bare[array.take(np.maximum(stops - 1, starts))]
    )
    lines = zip(starts[are_blank].tolist(), stops[are_blank].tolist(), strict=True)
    are_blank[are_blank] = [not data[start:stop].strip(bare) for start, stop in lines]
    return are_blank
