"""An edited block as Arrow arrays, for Parquet and for tables in memory."""

from collections.abc import Collection, Mapping, Sequence
from itertools import count, pairwise

import numpy as np
import pyarrow as pa

from xformcli.core.arrays import Mask, run_starts
from xformcli.core.errors import CellError, DataError, quote
from xformcli.core.names import is_undecoded
from xformcli.formats.arrow import column_types
from xformcli.formats.arrow.pandas_metadata import true_metadata
from xformcli.formats.arrow.rounding import decimals_as_floats, refuse_rounding_around_fills
from xformcli.params import CellType
from xformcli.table import Edits, Field, Patch, Role, Table, buffers, text
from xformcli.table import compute as pc
from xformcli.table.joining import POLARS_ENUM

_NAME_THE_ENCODING = "Parquet text is Unicode: name the file's encoding, as in --encoding cp1252."
# Spark trusts this copy of the schema over the file's own.
SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


class ArrowColumns:
    def __init__(
        self, fields: Sequence[Field], table: Table, types: Mapping[int, CellType], same_rows: bool
    ) -> None:
        """`types` are those of a CSV table's columns."""
        self._fields, self._types, self._from_csv = fields, types, not table.has_types
        if undecoded := next(filter(is_undecoded, (field.name for field in fields)), None):
            problem = f"{table.name}: the column name {quote(undecoded)} is not UTF-8"
            raise DataError(problem, _NAME_THE_ENCODING)
        self._outputs = [self._output_field(field, table.schema) for field in fields]
        self._same_rows, self.notices = same_rows, list[str]()
        if self._from_csv:
            self._rename_repeats()
        self.schema = pa.schema(self._outputs)

    def _rename_repeats(self) -> None:
        """Few readers can open a Parquet file in which two columns have one name."""
        taken, seen = {field.name for field in self._outputs}, set[str]()
        for at, field in enumerate(self._outputs):
            if field.name in seen:
                name = next(
                    each
                    for number in count(at + 1)
                    if (each := f"{field.name}_{number}") not in taken
                )
                taken.add(name)
                self._outputs[at] = field.with_name(name)
                self.notices.append(
                    f"the repeated name {quote(field.name)} is written as {quote(name)}"
                )
            seen.add(field.name)

    def schema_for(self, source: pa.Schema) -> pa.Schema:
        """With the metadata of the part that the rows come from."""
        metadata = dict(source.metadata or {})
        metadata.pop(SPARK_SCHEMA, None)
        if b"pandas" in metadata:
            metadata[b"pandas"] = true_metadata(
                metadata[b"pandas"], source, self._outputs, self._same_rows
            )
        return self.schema.with_metadata(metadata) if metadata else self.schema

    def _output_field(self, field: Field, schema: pa.Schema) -> pa.Field:
        if field.role is Role.FLAG:
            return pa.field(field.name, pa.int8())
        if self._from_csv:
            kind = self._types.get(field.source, CellType.STRING)
            source = pa.field(field.name, column_types.ARROW_TYPES[kind])
        else:
            source = schema.field(field.source)
        if field.role is Role.COPY:
            return source
        if field.role is Role.PATCH and holds(source.type, field):
            # Polars lists an enum's values here, and would read a new one as null.
            kept = {
                key: value
                for key, value in (source.metadata or {}).items()
                if not key.startswith(POLARS_ENUM)
            }
            return pa.field(field.name, source.type, metadata=kept or None)
        kind = pa.string() if field.is_text else pa.float64()
        metadata = source.metadata if source.name == field.name else None
        return pa.field(field.name, kind, metadata=metadata)

    def batch(self, edits: Edits, only: Collection[int] | None = None) -> pa.RecordBatch:
        positions = range(len(self._fields)) if only is None else only
        arrays = [self._array(position, edits) for position in positions]
        if edits.keep is not None:
            arrays = [_filtered(array, edits.keep) for array in arrays]
        return pa.record_batch(arrays, schema=pa.schema([self._outputs[at] for at in positions]))

    def _array(self, position: int, edits: Edits) -> pa.Array:
        field, kind = self._fields[position], self._outputs[position].type
        values = edits.values.get(position)
        if isinstance(values, np.ndarray):
            return buffers.from_numbers(values.view(np.int8) if field.role is Role.FLAG else values)
        if isinstance(values, Patch) and not field.is_text and kind == pa.float64():
            refuse_rounding_around_fills(field, self._fields, values, edits)
            return buffers.from_numbers(values.values)
        cells = edits.block.cells(field.source)
        if self._from_csv and kind != pa.string():
            if isinstance(values, Patch):  # a gap may be spelled NA, or -999
                values = values._replace(where=values.where | np.isnan(values.values))
                cells = pc.if_else(buffers.from_mask(values.where), buffers.scalar(b""), cells)
            convention = edits.block.part.convention
            cells = column_types.convert(cells, self._types[field.source], convention)
        elif self._from_csv:
            cells = _as_strings(cells, field.name)
        elif kind == pa.float64() and pa.types.is_decimal(cells.type):
            cells = decimals_as_floats(field, cells)
        return patched(cells, values, kind) if isinstance(values, Patch) else cells


def _filtered(array: pa.Array, keep: Mask) -> pa.Array:
    try:
        return array.filter(buffers.from_mask(keep))
    except pa.ArrowNotImplementedError:  # string views
        runs = pairwise([*run_starts(keep).tolist(), len(keep)])
        return pa.concat_arrays(
            [array[:0], *(array[start:stop] for start, stop in runs if keep[start])]
        )


def fills_as(fills: pa.Array, kind: pa.DataType) -> pa.Array:
    kind = text.plain_type(kind)
    if (fills.type == pa.binary() and not text.is_text(kind)) or pa.types.is_decimal(kind):
        fills = fills.cast(pa.string())
    return fills.cast(kind)


def holds(kind: pa.DataType, field: Field) -> bool:
    """Whether a type can take everything that a patch may put in, exactly."""
    if field.fills is None or (not field.is_text and text.is_text(kind)):
        return False
    try:
        if field.is_text:
            fills_as(buffers.from_cells([text.encode(str(fill)) for fill in field.fills]), kind)
            return True
        fills = buffers.from_numbers(np.array(field.fills, dtype=np.float64))
        return bool(fills_as(fills, kind).cast(pa.float64(), safe=False).equals(fills))
    except pa.ArrowException:
        return False


def patched(cells: pa.Array, patch: Patch, kind: pa.DataType) -> pa.Array:
    fills = patch.values
    if isinstance(fills, np.ndarray):
        fills = buffers.from_numbers(fills[patch.where])
    fills = fills_as(fills, kind)
    if pa.types.is_string_view(fills.type) or pa.types.is_binary_view(fills.type):
        fills = fills.cast(pa.binary())
    # `take` serves every other type, where `replace_with_mask` lacks some.
    rows = np.arange(len(cells))
    rows[patch.where] = np.arange(len(cells), len(cells) + len(fills))
    merged = pa.concat_arrays([text.plain(cells).cast(fills.type), fills]).take(
        buffers.from_numbers(rows)
    )
    if not pa.types.is_dictionary(kind):
        return merged.cast(kind)
    # The categories keep their order, and new ones follow.
    known = cells.dictionary.cast(fills.type) if pa.types.is_dictionary(cells.type) else merged
    categories = pc.unique(pa.concat_arrays([known, fills])).drop_null()
    try:
        codes = pc.index_in(merged, categories).cast(kind.index_type)
    except pa.ArrowInvalid:
        problem = f"a fill is one category more than {kind.index_type} codes can count"
        raise DataError(problem, "Fill with one of the column's own values.") from None
    return pa.DictionaryArray.from_arrays(codes, categories, ordered=kind.ordered)


def _as_strings(cells: pa.Array, name: str) -> pa.Array:
    try:
        return column_types.convert(cells, CellType.STRING, None)
    except pa.ArrowInvalid:
        decoded = (text.decode(cell or b"") for cell in cells.to_pylist())
        row, cell = next((row, cell) for row, cell in enumerate(decoded) if is_undecoded(cell))
        raise CellError(f"{quote(cell)} is not UTF-8", _NAME_THE_ENCODING, name, row) from None
