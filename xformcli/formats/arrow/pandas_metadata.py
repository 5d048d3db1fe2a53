"""What pandas stores beside a table."""

import json
from collections.abc import Sequence

import pyarrow as pa

_NULLABLE = {
    f"{kind}{bits}".lower(): f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)
}


def true_metadata(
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
            # Read as NumPy's, integers with gaps would become floats, and lose digits.
            may_have_gaps = not str(entry.get("numpy_type", "int")).startswith(("int", "uint"))
            held_as = _NULLABLE.get(dtype, dtype) if may_have_gaps else dtype
            entry = entry | {"pandas_type": dtype, "numpy_type": held_as, "metadata": None}
        metadata["columns"].append(entry)
    names = {field.name for field in outputs}
    if not names <= entries.keys():
        metadata["column_indexes"] = []  # labels that were numbers or tuples are now text
    metadata["index_columns"] = [
        index for index in indexes if (index in names if isinstance(index, str) else same_rows)
    ]
    return json.dumps(metadata).encode()


def index_columns(schema: pa.Schema) -> list[str]:
    """The columns that hold a pandas index."""
    try:
        stored = schema.pandas_metadata or {}
        return [each for each in stored.get("index_columns", []) if isinstance(each, str)]
    except (ValueError, TypeError, AttributeError):
        return []


def with_range_as_column(schema: pa.Schema, rows: int) -> tuple[pa.Schema, range | None]:
    """pandas stores consecutive ids as only their range, which no row would carry with it."""
    try:
        metadata = json.loads(schema.metadata[b"pandas"])
        (index,) = metadata["index_columns"]
        name, ids = index["name"], range(index["start"], index["stop"], index["step"])
        if not isinstance(name, str) or name in schema.names or len(ids) != rows:
            return schema, None
        types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        metadata["columns"].append({"name": name, "field_name": name} | types)
        stored = {b"pandas": json.dumps(metadata | {"index_columns": [name]})}
        longer = schema.append(pa.field(name, pa.int64()))
        return longer.with_metadata(schema.metadata | stored), ids
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        return schema, None
