"""Columns of cells to float64: Arrow's cast where it works, and `read_cell` where it fails."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xformcli.core.arrays import Floats, Mask
from xformcli.numbers.spelling import (
    BARE,
    COMMA,
    POINT,
    Style,
    Unit,
    is_ambiguous,
    read_cell,
    sole_mark,
)
from xformcli.numbers.tokens import MissingTokens
from xformcli.table import buffers, storage_of, text
from xformcli.table import compute as pc

_EXACT_DIGITS = 16
# Places in a column, by steps of the golden ratio, so that no cycle in its rows is missed.
_SCATTERED = np.arange(256) * (math.sqrt(5) - 1) / 2 % 1
# How an accounting format writes zero.
_PADDED_DASH, _EXCEL_DASH = re.compile(rb" *- +"), re.compile(rb" -   ")


class Notation(NamedTuple):
    """How to read one column of one file."""

    missing: MissingTokens
    mark: str | None = None
    """The decimal mark, once it is settled."""
    doubts_points: bool = False
    is_accounting: bool = False
    """Whether its amounts are known to be padded, so that a padded dash is zero."""


class Numbers(NamedTuple):
    values: Floats
    """NaN where a cell is missing or is text. It must not be changed."""
    styles: dict[Style | Unit, int]
    """The first row that shows each."""
    unreadable: Mask | None = None
    mark: str | None = None
    """The decimal mark that was given, or else the one that these cells prove."""


def read_columns(columns: Sequence[Any], notation: Notation, find_codes: bool) -> list[Numbers]:
    """Columns of one type and length, which are read in one call if their cells allow."""
    first = columns[0]
    if isinstance(first, np.ndarray):
        return [Numbers(_blank_tokens(each, notation.missing), {}) for each in columns]
    if storage_of(first.type).is_numeric:
        return [Numbers(_stored_values(each, notation.missing), {}) for each in columns]
    cells = text.as_text(pa.concat_arrays(columns) if len(columns) > 1 else first)
    return read_text(cells, len(columns), notation, find_codes)


def read_text(cells: pa.Array, columns: int, notation: Notation, find_codes: bool) -> list[Numbers]:
    """Some columns of text, end to end."""
    if not (found := _cast(cells, columns, notation)):
        if columns > 1:
            rows = len(cells) // columns
            apart = (cells.slice(at * rows, rows) for at in range(columns))
            return [read_text(each, 1, notation, find_codes)[0] for each in apart]
        found = [_read_each(cells, notation)]
    if find_codes:
        _find_codes(cells, found)
    return found


def _blank_tokens(values: Floats, missing: MissingTokens, stored_as: Any = float) -> Floats:
    for token in missing.values:
        values = np.where(values == float(stored_as(token)), np.nan, values)
    return values


def _stored_values(cells: pa.Array, missing: MissingTokens) -> Floats:
    cells = text.plain(cells)
    stored_as = np.float32 if pa.types.is_float32(cells.type) else float
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # the direct cast does not round correctly
    if not (pa.types.is_float64(cells.type) or pa.types.is_integer(cells.type)):
        cells = cells.cast(pa.float64(), safe=False)
    return _blank_tokens(buffers.to_floats(cells), missing, stored_as)


def _cast(cells: pa.Array, columns: int, notation: Notation) -> list[Numbers] | None:
    """None unless every cell is a gap or a plain number whose mark is in no doubt."""
    missing, mark, rows = notation.missing, notation.mark, len(cells) // columns
    points_are_unsafe = mark == COMMA or (notation.doubts_points and not mark)
    if points_are_unsafe and buffers.holds_byte(cells, b"."):
        return None
    pointed = buffers.replace_byte(cells, b",", b".") if mark == COMMA else cells
    if (doubles := _to_doubles(pointed)) is None:
        is_gap = pc.is_in(cells, value_set=missing.common_cells)
        doubles = _to_doubles(pointed := pc.if_else(is_gap, buffers.scalar(None), pointed))
    if doubles is None:
        return None
    values = _blank_tokens(buffers.to_floats(doubles), missing).reshape(columns, rows)
    marks = [mark] * columns
    if not mark and rows:
        offsets, data = buffers.offsets_and_data(pointed)
        spans, written = pairwise(offsets[::rows].tolist()), data.tobytes()
        marks = [POINT if written.find(b".", *span) >= 0 else None for span in spans]
    found = [Numbers(each, {}, None, mark) for each, mark in zip(values, marks, strict=True)]
    # The first rows nearly always hold a number other than zero.
    if not (is_bare := np.abs(values[:, :16]) > 0).any(axis=1).all():
        is_bare = np.abs(values) > 0
    _note_firsts(found, BARE, is_bare)
    return found


def _note_firsts(columns: Sequence[Numbers], style: Style | Unit, shows: Mask) -> None:
    if shows.any():
        at = np.flatnonzero(shows.any(axis=1))
        for column, row in zip(at.tolist(), shows[at].argmax(axis=1).tolist(), strict=True):
            columns[column].styles[style] = row


def _to_doubles(cells: pa.Array) -> pa.Array | None:
    try:
        if len(cells) > 4 * len(_SCATTERED):  # each bad cell makes a cast slow, so a few go first
            buffers.take(cells, (_SCATTERED * len(cells)).astype(np.int32)).cast(pa.float64())
        return cells.cast(pa.float64())
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return None


def _read_each(cells: pa.Array, notation: Notation) -> Numbers:
    codes, distinct = text.distinct(cells)
    words = notation.missing.words
    spellings = [read_cell(b"" if cell.strip().lower() in words else cell) for cell in distinct]
    mark = notation.mark or next(filter(None, map(sole_mark, spellings)), None)
    used, grouping = (COMMA, b".") if mark == COMMA else (POINT, b",")
    values = np.array([each.values.get(used, math.nan) for each in spellings], dtype=np.float64)
    values = _blank_tokens(values, notation.missing)
    firsts: dict[Style | Unit, int] = {}
    for code, (cell, spelling) in enumerate(zip(distinct, spellings, strict=True)):
        styles: list[Style | Unit] = []
        if spelling.values and used not in spelling.values:
            styles = [Style.OTHER_MARK]
        elif not mark and is_ambiguous(spelling) and (notation.doubts_points or b"," in cell):
            styles = [Style.AMBIGUOUS]
        elif math.isfinite(values[code]):
            has_unit = any(isinstance(each, Unit) for each in spelling.styles)
            styles = [*spelling.styles, *([] if has_unit or not values[code] else [BARE])]
            styles += [Style.THOUSANDS] if grouping in cell else []
            styles += [Style.PADDED] if cell.endswith(b" ") else []
        for style in styles:
            firsts.setdefault(style, code)
    if b"-" not in words:
        dash = _PADDED_DASH if notation.is_accounting or Style.PADDED in firsts else _EXCEL_DASH
        values[[b"- " in cell and bool(dash.fullmatch(cell)) for cell in distinct]] = 0
    unreadable = np.array([used not in each.values for each in spellings], dtype=bool)
    return Numbers(
        values[codes],
        {style: int((codes == code).argmax()) for style, code in firsts.items()},
        unreadable[codes] if unreadable.any() else None,
        mark,
    )


def _find_codes(cells: pa.Array, columns: Sequence[Numbers]) -> None:
    """Note the spellings that mark a column as codes rather than measurements."""
    (offsets, data), rows = buffers.offsets_and_data(cells), len(cells) // len(columns)
    if len(data) < 2:
        return
    starts = offsets[:-1].reshape(-1, rows).astype(np.intp)
    lengths = np.diff(offsets).reshape(-1, rows)
    is_padded = (data.take(starts, mode="clip") == ord("0")) & (lengths > 1)
    is_padded &= data[1:].take(starts, mode="clip") - ord("0") < 10
    _note_firsts(columns, Style.LEADING_ZEROS, is_padded)
    for at in np.flatnonzero(lengths.max(axis=1) > _EXACT_DIGITS).tolist():
        own = data[offsets[at * rows] : offsets[(at + 1) * rows]]
        if own.min() >= ord("0") and own.max() <= ord("9"):
            columns[at].styles[Style.LONG_DIGITS] = int(lengths[at].argmax())
