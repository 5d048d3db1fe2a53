"""An edited block as Arrow arrays, for Parquet and for tables in memory."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xformcli.errors import CellError, DataError, quote
from xformcli.names import is_undecoded
from xformcli.tables import buffers, column_types, text
from xformcli.tables.edits import Edited, Field, Patch, Role
from xformcli.tables.spelling import COMMA
from xformcli.tables.table import Table

_NAME_THE_ENCODING = "Parquet text is Unicode: name the file's encoding, as in --encoding cp1252."
# Spark trusts this copy of the schema over the file's own.
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


class ArrowColumns:
    def __init__(
        self, fields: Sequence[Field], table: Table, types: Mapping[int, str], same_rows: bool
    ) -> None:
        """`types` are those of a CSV table's columns."""
        self._fields, self._types, self._from_csv = fields, types, table.schema is None
        self._decimal_comma = bool(table.dialect and table.dialect.decimal == COMMA)
        if undecoded := next(filter(is_undecoded, (field.name for field in fields)), None):
            problem = f"{table.name}: the column name {quote(undecoded)} is not UTF-8"
            raise DataError(problem, _NAME_THE_ENCODING)
        self._outputs = [self._output_field(field, table.schema) for field in fields]
        metadata = dict((table.schema.metadata if table.schema else None) or {})
        metadata.pop(_SPARK_SCHEMA, None)
        if b"pandas" in metadata:
            metadata[b"pandas"] = _true_pandas_metadata(
                metadata[b"pandas"], table.members[0].part.schema, self._outputs, same_rows
            )
        self.schema = pa.schema(self._outputs, metadata or None)

    def _output_field(self, field: Field, schema: pa.Schema | None) -> pa.Field:
        if field.role is Role.FLAG:
            return pa.field(field.name, pa.int8())
        if schema is None:
            kind = self._types.get(field.source, column_types.STRING)
            source = pa.field(field.name, column_types.ARROW_TYPES[kind])
        else:
            source = schema.field(field.source)
        if field.role is Role.COPY:
            return source
        if field.role is Role.PATCH and holds(source.type, field):
            return pa.field(field.name, source.type, metadata=source.metadata)
        kind = pa.string() if field.is_text else pa.float64()
        metadata = source.metadata if source.name == field.name else None
        return pa.field(field.name, kind, metadata=metadata)

    def batch(self, edited: Edited) -> pa.RecordBatch:
        arrays = [self._array(position, edited) for position in range(len(self._fields))]
        batch = pa.record_batch(arrays, schema=self.schema)
        return batch if edited.keep is None else batch.filter(buffers.from_mask(edited.keep))

    def _array(self, position: int, edited: Edited) -> pa.Array:
        field, kind = self._fields[position], self._outputs[position].type
        values = edited.values.get(position)
        if isinstance(values, np.ndarray):
            return buffers.from_numbers(values.view(np.int8) if field.role is Role.FLAG else values)
        if isinstance(values, Patch) and not field.is_text and kind == pa.float64():
            return buffers.from_numbers(values.values)
        cells = edited.cells(field.source)
        if self._from_csv and kind != pa.string():
            cells = column_types.convert(cells, self._types[field.source], self._decimal_comma)
        elif self._from_csv:
            cells = _as_strings(cells, field.name)
        return patched(cells, values, kind) if isinstance(values, Patch) else cells


def fills_as(fills: pa.Array, kind: pa.DataType) -> pa.Array:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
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
        return bool(fills_as(fills, kind).cast(pa.float64()).equals(fills))
    except pa.ArrowException:
        return False


def patched(cells: pa.Array, patch: Patch, kind: pa.DataType) -> pa.Array:
    fills = patch.values
    if isinstance(fills, np.ndarray):
        fills = buffers.from_numbers(fills[patch.where])
    fills = fills_as(fills, kind)
    cells = text.plain(cells).cast(fills.type)
    # `take` serves every type, where `replace_with_mask` lacks some.
    rows = np.arange(len(cells))
    rows[patch.where] = np.arange(len(cells), len(cells) + len(fills))
    merged = pa.concat_arrays([cells, fills]).take(buffers.from_numbers(rows))
    return (pc.dictionary_encode(merged) if pa.types.is_dictionary(kind) else merged).cast(kind)


def _as_strings(cells: pa.Array, name: str) -> pa.Array:
    try:
        return column_types.convert(cells, column_types.STRING, decimal_comma=False)
    except pa.ArrowInvalid:
        decoded = (text.decode(cell or b"") for cell in cells.to_pylist())
        row, cell = next((row, cell) for row, cell in enumerate(decoded) if is_undecoded(cell))
        raise CellError(f"{quote(cell)} is not UTF-8", _NAME_THE_ENCODING, name, row) from None


def _true_pandas_metadata(
    stored: bytes, before: pa.Schema, outputs: Sequence[pa.Field], same_rows: bool
) -> bytes:
    """pandas restores dtypes from this, and would turn transformed integers back into integers."""
    try:
        metadata = json.loads(stored)
        entries = {entry.get("field_name", entry["name"]): entry for entry in metadata["columns"]}
        indexes = list(metadata["index_columns"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return stored
    types = dict(zip(before.names, before.types, strict=True))
    metadata["columns"] = []
    for field in outputs:
        entry = entries.get(field.name, {"name": field.name, "field_name": field.name})
        if types.get(field.name) != field.type or field.name not in entries:
            numeric = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
            dtype = str(field.type).replace("double", "float64") if numeric else "object"
            entry = entry | {"pandas_type": dtype, "numpy_type": dtype, "metadata": None}
        metadata["columns"].append(entry)
    names = {field.name for field in outputs}
    metadata["index_columns"] = [
        index for index in indexes if (index in names if isinstance(index, str) else same_rows)
    ]
    return json.dumps(metadata).encode()


def index_columns(schema: pa.Schema | None) -> list[str]:
    """The columns that hold a pandas index."""
    try:
        stored = (schema.pandas_metadata if schema else None) or {}
        return [each for each in stored.get("index_columns", []) if isinstance(each, str)]
    except (ValueError, TypeError, AttributeError):
        return []
