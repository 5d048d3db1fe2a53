"""Types for CSV columns on their way to Parquet: only those that lose nothing."""

import re

import numpy as np
import pyarrow as pa

from xformcli.numbers import COMMA
from xformcli.numbers.marks import doubts_points
from xformcli.params import CellType
from xformcli.table import Convention, buffers
from xformcli.table import compute as pc

ARROW_TYPES = {
    CellType.EMPTY: pa.string(),
    CellType.STRING: pa.string(),
    CellType.DOUBTFUL: pa.string(),
    CellType.FLOAT: pa.float64(),
    CellType.INTEGER: pa.int64(),
    CellType.LONG_INTEGER: pa.int64(),
    CellType.BOOLEAN: pa.bool_(),
    CellType.DATE: pa.date32(),
}
_PATTERNS = {
    CellType.INTEGER: r"^(0|-?[1-9]\d*)$",
    CellType.FLOAT: r"^-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]?\d+)?$",
    CellType.BOOLEAN: r"^(true|false|True|False|TRUE|FALSE)$",
    CellType.DATE: r"^\d{4}-\d\d-\d\d$",
}
_COULD_BE_THOUSANDS = r"^-?(\d+|[1-9]\d{0,2}\.\d{3})$"
_SAFE_DIGITS = 15
_NOT_DIGITS = re.compile(rb"(?<=[\d.,])[eE][-+]?\d+|\D")


def common_type(first: CellType, second: CellType) -> CellType:
    kinds = {first, second} - {CellType.EMPTY}
    if kinds == {CellType.DOUBTFUL, CellType.FLOAT}:
        return CellType.FLOAT
    if (
        len(kinds) == 2
        and CellType.INTEGER in kinds
        and kinds & {CellType.FLOAT, CellType.LONG_INTEGER, CellType.DOUBTFUL}
    ):
        kinds.remove(CellType.INTEGER)
    return CellType.STRING if len(kinds) > 1 else next(iter(kinds), CellType.EMPTY)


def _prepared(cells: pa.Array, decimal_comma: bool) -> pa.Array:
    """Empty cells as nulls, and decimal commas as points."""
    offsets, data = buffers.offsets_and_data(cells)
    if decimal_comma:
        data = np.frombuffer(data.tobytes().translate(bytes.maketrans(b",.", b".,")), np.uint8)
    return buffers.from_offsets(offsets, data, np.diff(offsets) > 0)


def _plain_type(cells: pa.Array) -> CellType | None:
    """The commonest cases, told from the bytes several times as fast as by the patterns."""
    offsets, data = buffers.offsets_and_data(cells)
    if not len(data):
        return CellType.EMPTY
    starts, ends = offsets[:-1], offsets[1:]
    if cells.null_count:
        starts, ends = starts[starts < ends], ends[starts < ends]
    if (widths := ends - starts).max() > _SAFE_DIGITS or data.max() > ord("9"):
        return None
    firsts, others = data.take(starts), np.count_nonzero(data < ord("0"))
    if minuses := np.count_nonzero(firsts == ord("-")):
        starts = starts + (firsts == ord("-"))
        firsts = data.take(starts, mode="clip")
    # A zero may begin a cell only if it is all of it, or a point follows.
    zeros = np.flatnonzero(firsts == ord("0"))
    zeros = zeros[widths[zeros] > 1]
    if (
        (firsts < ord("0")).any()
        or (starts >= ends).any()
        or (data.take(starts[zeros] + 1, mode="clip") != ord(".")).any()
    ):
        return None
    if others == minuses:
        return CellType.INTEGER
    points = np.flatnonzero(data == ord("."))
    owners = (
        np.arange(len(points))
        if len(points) == len(starts)
        else np.searchsorted(ends, points, "right")
    )
    is_inside = (starts[owners] < points) & (points < ends[owners] - 1)
    is_plain = others == minuses + len(points) and is_inside.all() and np.diff(owners).all()
    return CellType.FLOAT if is_plain else None


def type_of(cells: pa.Array, convention: Convention, mark_is_given: bool) -> CellType:
    doubts = doubts_points(convention) and not mark_is_given
    cells = _prepared(cells, convention.mark == COMMA)
    if (plain := _plain_type(cells)) and not (doubts and plain is CellType.FLOAT):
        return plain
    cells = pc.unique(cells).drop_null()
    for kind, pattern in _PATTERNS.items():
        if all(
            pc.all(pc.match_substring_regex(some, pattern)).as_py() for some in (cells[:8], cells)
        ):
            try:
                typed = cells.view(pa.string()).cast(ARROW_TYPES[kind])
            except pa.ArrowInvalid:
                return CellType.STRING
            if kind == CellType.INTEGER:
                values = buffers.view(typed, np.int64)
                return (
                    CellType.LONG_INTEGER
                    if max(int(values.max()), -int(values.min())) > 2**53
                    else kind
                )
            if (
                kind == CellType.FLOAT
                and doubts
                and pc.all(pc.match_substring_regex(cells, _COULD_BE_THOUSANDS)).as_py()
            ):
                return CellType.DOUBTFUL
            return (
                CellType.STRING
                if kind == CellType.FLOAT and first_rounded(cells, typed) is not None
                else kind
            )
    return CellType.STRING


def first_rounded(cells: pa.Array, doubles: pa.Array) -> int | None:
    """The first row whose float, printed to as many digits as its cell has, gives other digits."""
    values = np.abs(buffers.view(doubles, np.float64))
    is_long = np.diff(buffers.offsets_and_data(cells)[0]) > _SAFE_DIGITS
    rows = np.flatnonzero(
        (is_long | (values < 1e-300) | (values > 1e300)) & ~buffers.nulls(doubles)
    )
    cells, doubles = (each.take(buffers.from_numbers(rows)) for each in (cells, doubles))
    differs = pc.not_equal(cells, doubles.cast(pa.string()).view(pa.binary()))
    doubtful = rows[buffers.to_mask(differs)].tolist()
    for row, cell in zip(doubtful, cells.filter(differs).to_pylist(), strict=True):
        digits, value = _digits(cell), float(values[row])
        printed = (repr(value), f"{value:.{max(len(digits) - 1, 0)}e}")
        if digits.rstrip(b"0") not in (_digits(each.encode()).rstrip(b"0") for each in printed):
            return int(row)
    return None


def _digits(number: bytes) -> bytes:
    return _NOT_DIGITS.sub(b"", number).lstrip(b"0")


def convert(cells: pa.Array, kind: CellType, convention: Convention | None) -> pa.Array:
    """Cells as a type that they are known to fit. Raises ArrowInvalid if text is not UTF-8."""
    decimal_comma = bool(convention and convention.mark == COMMA and kind == CellType.FLOAT)
    return _prepared(cells, decimal_comma).cast(pa.string()).cast(ARROW_TYPES[kind])
