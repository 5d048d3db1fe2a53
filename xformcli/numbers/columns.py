"""A column of cells to float64: Arrow's cast where it works, and `read_cell` where it fails."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.core.arrays import Floats, Mask
from xformcli.numbers import spelling
from xformcli.numbers.spelling import COMMA, POINT
from xformcli.table import buffers, text

AMBIGUOUS = "ambiguous"
THOUSANDS = "thousands separators"


@dataclass(frozen=True)
class MissingTokens:
    """The user's own spellings of missing. Those that are numbers match by value."""

    tokens: tuple[str, ...] = ()

    @cached_property
    def values(self) -> list[float]:
        readings = (spelling.read_cell(text.encode(token)).values for token in self.tokens)
        return [reading.get(POINT, reading.get(COMMA, math.nan)) for reading in readings if reading]

    @cached_property
    def words(self) -> frozenset[bytes]:
        return frozenset(text.encode(token).strip().lower() for token in self.tokens)

    @cached_property
    def common_spellings(self) -> tuple[bytes, ...]:
        words = product(
            spelling.MISSING_WORDS | self.words, (bytes.lower, bytes.upper, bytes.title)
        )
        return tuple(sorted({change(word) for word, change in words}))

    @cached_property
    def common_cells(self) -> pa.Array:
        return buffers.from_cells(self.common_spellings)


@dataclass
class Numbers:
    values: Floats
    """NaN where a cell is missing or is text. May be read-only."""
    unreadable: Mask | None = None
    styles: dict[str, int] = field(default_factory=dict)
    """The first row that shows each decimal mark, currency or other way of writing."""

    @property
    def is_clean(self) -> bool:
        return self.unreadable is None and not self.styles


@cache
def is_numeric(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    checks = ("is_integer", "is_floating", "is_decimal", "is_boolean", "is_null")
    return any(getattr(pa.types, check)(kind) for check in checks)


def read_numbers(
    cells: pa.Array | Floats, missing: MissingTokens, mark: str | None, doubt_points: bool = False
) -> Numbers:
    """Read cells with a decimal mark, or with None by the one that they prove.

    With no proof, `1,234` is ambiguous, and so is `1.234` if `doubt_points`.
    """
    if isinstance(cells, np.ndarray):
        numbers = Numbers(cells)
    elif is_numeric(cells.type):
        cells = text.plain(cells)
        if pa.types.is_decimal(cells.type):
            cells = cells.cast(pa.string())  # the direct cast does not round correctly
        numbers = Numbers(buffers.to_floats(cells.cast(pa.float64(), safe=False)))
    else:
        cells = text.as_text(cells)
        numbers = _cast(cells, missing, mark, doubt_points) or _read_each(
            cells, missing, mark, doubt_points
        )
    for value in missing.values:
        if pa.types.is_float32(getattr(cells, "type", pa.null())):
            value = float(np.float32(value))
        numbers.values = np.where(numbers.values == value, np.nan, numbers.values)
    return numbers


def _cast(
    cells: pa.Array, missing: MissingTokens, mark: str | None, doubt_points: bool
) -> Numbers | None:
    has_points = mark != POINT and buffers.holds_byte(cells, b".")
    if has_points and (mark == COMMA or doubt_points):
        return None
    pointed = buffers.replace_byte(cells, b",", b".") if mark == COMMA else cells
    # A failed cast is slow for each bad cell, so a few cells show first whether gaps are spelled.
    doubles = _to_doubles(pointed) if len(cells) < 1024 or _to_doubles(pointed[:64]) else None
    if doubles is None:
        is_gap = pc.is_in(cells, value_set=missing.common_cells)
        doubles = _to_doubles(pc.if_else(is_gap, buffers.scalar(None), pointed))
    if doubles is None:
        return None
    numbers = Numbers(buffers.to_floats(doubles))
    if has_points:
        pointed_rows = buffers.to_mask(pc.match_substring(cells, ".")) & ~np.isnan(numbers.values)
        if pointed_rows.any():
            numbers.styles[POINT] = int(pointed_rows.argmax())
    return numbers


def _to_doubles(cells: pa.Array) -> pa.Array | None:
    try:
        return cells.cast(pa.float64())
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return None


def _read_each(
    cells: pa.Array, missing: MissingTokens, mark: str | None, doubt_points: bool
) -> Numbers:
    codes, distinct = text.distinct(cells)
    spellings = [
        spelling.read_cell(b"" if cell.strip().lower() in missing.words else cell)
        for cell in distinct
    ]
    firsts = _first_of_each_style(spellings)
    proved = min(
        (each for each in (POINT, COMMA) if each in firsts), key=firsts.__getitem__, default=None
    )
    if not (mark or proved):
        for code, cell in enumerate(distinct):
            if spelling.is_ambiguous(spellings[code]) and (doubt_points or b"," in cell):
                firsts[AMBIGUOUS] = code
                break
    used = mark or proved or POINT
    firsts.pop(COMMA if used == POINT else POINT, None)
    grouping = b"," if used == POINT else b"."
    for code, cell in enumerate(distinct):
        if grouping in cell and math.isfinite(spellings[code].values.get(used, math.nan)):
            firsts[THOUSANDS] = code
            break
    values = np.array([each.values.get(used, math.nan) for each in spellings], dtype=np.float64)
    unreadable = np.array([used not in each.values for each in spellings], dtype=bool)
    styles = {style: int((codes == code).argmax()) for style, code in firsts.items()}
    return Numbers(values[codes], unreadable[codes] if unreadable.any() else None, styles)


def _first_of_each_style(spellings: Sequence[spelling.Spelling]) -> dict[str, int]:
    firsts: dict[str, int] = {}
    for code, each in enumerate(spellings):
        for style in (spelling.sole_mark(each), *each.styles):
            if style and each.values:
                firsts.setdefault(style, code)
    return firsts


def looks_like_code(cells: pa.Array | Floats) -> str | None:
    """Why numbers that are written this way are codes rather than measurements, if they are."""
    if isinstance(cells, np.ndarray) or cells.type != pa.binary():
        return None
    offsets, data = buffers.offsets_and_data(cells)
    lengths = np.diff(offsets)
    if len(data) < 2:
        return None
    zeros = np.flatnonzero(data.take(offsets[:-1], mode="clip") == ord("0"))
    seconds = data[offsets[zeros[lengths[zeros] > 1]] + 1]
    if ((seconds >= ord("0")) & (seconds <= ord("9"))).any():
        return "codes with leading zeros"
    if lengths.max() > 16 and data.min() >= ord("0") and data.max() <= ord("9"):
        return "identifiers too long for float64"
    return None
