"""Where each cell of a CSV chunk lies, found with NumPy and without copying a byte."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xformcli.core.arrays import Ints, Mask
from xformcli.formats.csv import bits
from xformcli.formats.csv.bits import Bits
from xformcli.formats.csv.cutting import Syntax, quote_runs
from xformcli.table import buffers
from xformcli.table import compute as pc
from xformcli.table.buffers import Bytes, Offsets

_QUOTE, _LF, _CR = b'"\n\r'


class Grid(NamedTuple):
    data: bytes
    starts: Offsets
    """Of each row."""
    ends: Offsets
    """For each row and column, the position of the separator or line end after the cell."""
    lines: int
    """With the blank ones, and those inside quotes."""
    blank_lines: int
    first_bare_row: int | None
    """Where the first of those starts that has a row's number of separators."""
    has_quotes: bool
    has_backslashes: bool
    """Whether a quote inside a cell is written \\", as Spark does."""

    def _ends_of(self, columns: Sequence[int]) -> Offsets:
        first, last = columns[0], columns[-1]
        are_neighbours = last - first == len(columns) - 1
        return self.ends[:, first : last + 1] if are_neighbours else self.ends[:, columns]

    def stretches(self, firsts: Sequence[int]) -> pa.Array:
        """The data itself, as cells that begin at these columns of each row, in ascending order."""
        offsets = np.empty(len(self.starts) * len(firsts) + 1, np.int32)
        for at, column in enumerate(firsts):
            before = self.ends[:, column - 1] if column else self.starts
            np.add(before, column > 0, out=offsets[at : -1 : len(firsts)])
        offsets[-1] = len(self.data)
        return buffers.from_offsets(offsets, self.data)

    def _bounds(self, positions: Sequence[int]) -> Offsets:
        """For each row and each of these columns: where the cell starts, and where it ends."""
        bounds = np.empty((len(self.starts), len(positions), 2), np.int32)
        bounds[:, 0, 0], bounds[:, :, 1] = self.starts, self._ends_of(positions)
        if before := [at - 1 for at in positions if at]:
            np.add(self._ends_of(before), 1, out=bounds[:, -len(before) :, 0])
        return bounds

    def _between(self, bounds: Offsets, valid: Mask) -> pa.Array:
        """The cells that `bounds` marks, column after column."""
        # They alternate with the bytes between them, in an array over the data itself.
        offsets = bounds.ravel() if bounds.size else np.zeros(1, np.int32)
        step = 2 * bounds.shape[1]
        rows = np.arange(0, bounds.size, step, dtype=np.int32)
        order: Any = np.arange(0, step, 2, dtype=np.int32)[:, None] + rows
        cells = buffers.take(buffers.from_offsets(offsets, self.data), order)
        return buffers.from_offsets(*buffers.offsets_and_data(cells), valid)

    def cells(self, positions: Sequence[int], as_written: bool = False) -> pa.Array:
        """Some columns, in ascending order, end to end. A bare empty cell is null."""
        bounds = self._bounds(positions)
        starts, ends, data = bounds[:, :, 0], bounds[:, :, 1], np.frombuffer(self.data, np.uint8)
        is_present = (starts < ends).T.ravel()
        if as_written or not self.has_quotes:
            return self._between(bounds, is_present)
        # Most columns have no quotes, which is quicker to see once they are cut out.
        if not (data.take(starts[:64]) == _QUOTE).any():
            cells = self._between(bounds, is_present)
            if not buffers.holds_byte(cells, b'"'):
                return cells
        is_quoted = (data.take(starts) == _QUOTE) & (data.take(ends - 1) == _QUOTE)
        is_quoted &= ends - starts > 1
        starts += is_quoted
        ends -= is_quoted
        if not buffers.holds_byte(cells := self._between(bounds, is_present), b'"'):
            return cells
        escape = rb'\\(["\\])' if self.has_backslashes else rb'"(")'
        unescaped = pc.replace_substring_regex(cells, escape, rb"\1")
        return pc.if_else(buffers.from_mask(is_quoted.T.ravel()), unescaped, cells)


def find_grid(data: bytes, syntax: Syntax, width: int, skips_bare_rows: bool = True) -> Grid | None:
    """None if a row has another width, or a quote is out of place."""
    data += b"" if data[-1:] in b"\r\n" else b"\n"
    array, delimiter = np.frombuffer(data, np.uint8), ord(syntax.delimiter)
    line_ends = feeds = bits.holding(array, _LF)
    if has_cr := b"\r" in data:
        returns = bits.holding(array, _CR)
        line_ends = line_ends & ~bits.following(returns) | returns  # a CRLF counts at its CR
    every_end, has_quotes = line_ends | bits.holding(array, delimiter), b'"' in data
    for has_backslashes in (False, True):
        if has_backslashes and b'\\"' not in data:
            break
        seen = re.sub(rb'\\["\\]', b"__", data) if has_backslashes else data
        outside = _outside_quotes(seen, every_end, feeds, syntax) if has_quotes else every_end
        if outside is None:
            continue
        ends = bits.positions(outside)
        lasts = np.arange(width - 1, len(ends), width)
        is_even = len(ends) == width * bits.count(outside & line_ends)
        if not is_even or (array.take(stops := ends.take(lasts)) == delimiter).any():
            stops = ends.take(lasts := np.flatnonzero(array.take(ends) != delimiter))
        starts, widths = np.append(0, stops + 1)[:-1], np.diff(lasts, prepend=-1)
        if has_cr:
            starts[1:] += (array.take(stops[:-1]) == _CR) & (array.take(starts[1:]) == _LF)
        is_blank = are_blank(array, starts, stops, syntax) & (width > 1)
        if not skips_bare_rows:
            is_blank &= widths != width
        first_bare = min(starts[is_blank & (widths == width)].tolist(), default=None)
        if blanks := int(np.count_nonzero(is_blank)):
            ends = ends[np.repeat(~is_blank, widths)]
            starts, widths = starts[~is_blank], widths[~is_blank]
        if (widths == width).all():
            rows = starts.astype(np.int32), ends.astype(np.int32).reshape(-1, width)
            return Grid(
                data, *rows, bits.count(line_ends), blanks, first_bare, has_quotes, has_backslashes
            )
    return None


def _outside_quotes(data: bytes, ends: Bits, feeds: Bits, syntax: Syntax) -> Bits | None:
    """Those of the `ends` that no quotes hide. `feeds` has the LFs, which a CRLF leaves out."""
    array = np.frombuffer(data, np.uint8)
    quotes = bits.holding(array, _QUOTE)
    inside, edges = bits.between_pairs(quotes), ends | feeds | quotes
    may_open = bits.following(edges)
    may_open[0] |= 1
    strays = quotes & inside & ~may_open | bits.following(quotes & ~inside) & ~edges
    if not (strays.any() or inside[-1] >> 63):
        return ends & ~inside
    # Some quotes are literal, so they cannot simply be taken in pairs.
    runs, places = quote_runs(array, bits.positions(quotes), syntax), bits.positions(ends)
    between = np.diff(np.searchsorted(places, runs.ends), prepend=0, append=len(places))
    is_inside = np.append(False, runs.inside_after)
    # "Big" Joe is a cell. But if such quotes hide a separator, the first was never closed.
    closes_early = runs.closes & ~syntax.boundaries()[array[runs.ends]]
    if is_inside[-1] or (closes_early & is_inside[:-1] & (between[:-1] > 0)).any():
        return None
    is_end = np.zeros(len(array), dtype=bool)
    is_end[places[np.repeat(~is_inside, between)]] = True
    return bits.packed(is_end)


def are_blank(array: Bytes, starts: Ints | Offsets, stops: Ints | Offsets, syntax: Syntax) -> Mask:
    """Which lines hold nothing but separators and spaces."""
    is_bare = np.zeros(256, dtype=bool)
    is_bare[list(bare := syntax.bare + b"\r\n")] = True
    blank: Mask = is_bare.take(array.take(starts))
    blank[blank] = is_bare[array.take(np.maximum(stops - 1, starts)[blank])]
    lines = zip(starts[blank].tolist(), stops[blank].tolist(), strict=True)
    blank[blank] = [not array[start:stop].tobytes().strip(bare) for start, stop in lines]
    return blank
