"""A pandas DataFrame as a part, and a new DataFrame from its edited blocks."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from xformcli.core.arrays import Mask
from xformcli.core.errors import DataError, quote
from xformcli.formats.arrow.columns import fills_as, holds
from xformcli.formats.arrow.rounding import refuse_rounding_around_fills
from xformcli.formats.memory.arrow_table import BLOCK_ROWS, MemoryPart
from xformcli.table import Block, Chunk, Edits, Field, Patch, Role, Wanted, text
from xformcli.table.labels import labels as labels_of

_OBJECT_TYPES = {
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal", "empty"), pa.float64()),
    "integer": pa.int64(),
    "boolean": pa.bool_(),
}


@dataclass
class _Slice(Chunk):
    part: "FramePart"
    start: int
    stop: int
    size = progress = 0

    def decode(self) -> Block:
        cells = cache(lambda position: self.part.column(position)[self.start : self.stop])
        return Block(self, self.stop - self.start, cells)


class FramePart(MemoryPart):
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame, self.rows = frame, len(frame)
        self.names = [str(label) for label in frame.columns.tolist()]
        self._series = [series for _, series in frame.items()]
        self.types = tuple(map(_arrow_type, self._series))
        self.column = cache(self._convert)
        """A column is converted only if it is read."""

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(zip(self.names, self.types, strict=True))

    def _convert(self, position: int) -> Any:
        series, kind = self._series[position], self.types[position]
        if series.dtype == np.float64:
            return series.values
        if kind == pa.float64():
            return series.to_numpy(np.float64, na_value=np.nan)
        if series.dtype == "category" and series.cat.categories.dtype.kind in "iuf":
            kind = None  # its type stays text, but as a group's key 1 must match 01
        elif kind == pa.string():
            series = series.astype(object).map(str, na_action="ignore").astype(object)
        try:
            cells = pa.array(series, kind, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            name = quote(self.names[position])
            raise DataError(f"column {name} cannot be read: {error}") from error
        return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells

    def own_chunks(self, wanted: Wanted, peek: bool) -> Generator[Chunk]:
        for start in range(0, self.rows or 1, BLOCK_ROWS):
            yield _Slice(self, start, min(start + BLOCK_ROWS, self.rows))

    def assemble(self, fields: Sequence[Field], blocks: Sequence[Edits], same_rows: bool) -> Any:
        frame = self._frame
        columns = {at: self._column(fields, at, blocks) for at in range(len(fields))}
        result = pd.DataFrame(columns, index=frame.index, copy=False)
        if [field.name for field in fields] == self.names:
            result.columns = frame.columns
        else:
            labels = dict(zip(self.names, frame.columns, strict=True))
            result.columns = [labels.get(field.name, field.name) for field in fields]
        result.attrs = frame.attrs
        if all(block.keep is None for block in blocks):
            return result
        kept = [
            np.full(each.block.rows, True if each.keep is None else each.keep) for each in blocks
        ]
        return result.take(np.flatnonzero(np.concatenate(kept)))

    def _column(self, fields: Sequence[Field], at: int, blocks: Sequence[Edits]) -> Any:
        field, source = fields[at], self._series[fields[at].source]
        pieces: list[Any] = [block.values.get(at) for block in blocks]
        if field.role is Role.COPY:
            return source.copy()
        if field.role is Role.FLAG:
            return np.concatenate(pieces).astype(np.int8)
        if field.role is Role.NUMBERS:
            return _as_floats_like(source, np.concatenate(pieces))
        if isinstance(source.dtype, pd.SparseDtype):
            source = source.sparse.to_dense()
        if field.is_text:
            return _with_text_fills(source, self.column(field.source), field, pieces)
        column = _with_number_fills(source, self.types[field.source], field, pieces)
        if column.dtype.kind == "f":
            for patch, block in zip(pieces, blocks, strict=True):
                refuse_rounding_around_fills(field, fields, patch, block)
        return column


def _arrow_type(series: pd.Series) -> pa.DataType:
    if series.dtype == object:
        return _OBJECT_TYPES.get(pd.api.types.infer_dtype(series), pa.string())
    return pa.string() if series.dtype == "category" else _type_of_dtype(series.dtype)


@cache
def _type_of_dtype(dtype: Any) -> pa.DataType:
    try:
        return pa.array(pd.Series([], dtype=dtype)).type
    except (pa.ArrowException, TypeError):
        return pa.float64() if dtype.kind in "iuf" else pa.string()


def _as_floats_like(source: pd.Series, values: Any) -> Any:
    """Floats with NaN, or with pd.NA if that is how the source marks a gap."""
    dtype = source.dtype
    if isinstance(dtype, np.dtype) or getattr(dtype, "na_value", None) is not pd.NA:
        return values
    if isinstance(dtype, pd.ArrowDtype):
        return pd.arrays.ArrowExtensionArray(pa.array(values, from_pandas=True))
    return pd.arrays.FloatingArray(values, np.isnan(values))


def _with_number_fills(
    source: pd.Series, kind: pa.DataType, field: Field, patches: Sequence[Patch]
) -> Any:
    """The column keeps its dtype if that can hold the fills."""
    where, values = (np.concatenate(each) for each in zip(*patches, strict=True))
    if not holds(kind, field) or np.isnan(values[where]).any():
        return _as_floats_like(source, values)
    return _assigned(source, where, fills_as(pa.array(values[where]), kind).to_pylist())


def _with_text_fills(source: pd.Series, cells: Any, field: Field, patches: Sequence[Patch]) -> Any:
    """A fill that spells one of the column's own values is that value."""
    where = np.concatenate([each.where for each in patches])
    if not where.any():
        return source.copy()
    cells = pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells
    spelled = pa.concat_arrays([each.values for each in patches])
    codes, labels = labels_of(cells)
    kind = _type_of_dtype(source.cat.categories.dtype) if source.dtype == "category" else cells.type

    @cache
    def value_of(cell: bytes) -> Any:
        if (fill := text.decode(cell)) in labels:
            return source.iloc[int((codes == labels.index(fill)).argmax())]
        if text.is_text(kind) or not holds(kind, field):
            return fill
        return fills_as(pa.array([cell]), kind)[0].as_py()

    return _assigned(source, where, [value_of(each) for each in spelled.to_pylist()])


def _assigned(source: pd.Series, where: Mask, fills: list[Any]) -> pd.Series:
    column = source.copy()
    if column.dtype == "category":
        new = [each for each in dict.fromkeys(fills) if each not in column.cat.categories]
        column = column.cat.add_categories(new)
    try:
        column.iloc[np.flatnonzero(where)] = pd.array(fills, dtype=column.dtype)
    except (TypeError, ValueError):
        return _assigned(source.astype(object), where, fills)
    return column
