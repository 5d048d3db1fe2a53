"""Keeping true what other libraries store in a Parquet file."""

import base64
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from json import JSONDecodeError
from typing import Any

import pyarrow as pa

from xformcli.core.errors import DataError, printable
from xformcli.formats.arrow.columns import SPARK_SCHEMA
from xformcli.formats.parquet.footer import KEY, VALUE, Struct
from xformcli.table import Part

ARROW_SCHEMA, _GEO = b"ARROW:schema", b"geo"
_FIELD_LISTS = (SPARK_SCHEMA, b"parquet.avro.schema", b"avro.schema")
_OTHER_SCHEMAS = (b"iceberg.schema", b"parquet.proto.", b"thrift.")
_UNUSABLE = LookupError, TypeError, AttributeError, RecursionError, UnicodeError, JSONDecodeError
_SPARK_AND_AVRO_TYPES = {
    pa.float64(): ("double", "double"),
    pa.int64(): ("long", "long"),
    pa.int8(): ("byte", "int"),
    pa.string(): ("string", "string"),
}


def true_pairs(parts: Sequence[Any], schema: pa.Schema, keeps_rows: bool) -> list[Struct]:
    """Readers trust these over the file itself, so what cannot be corrected is dropped."""
    if not parts:
        return []
    every = [part.schema.metadata or {} for part in parts]
    before = {field.name: (field.type, field.nullable) for field in parts[0].schema}
    same = {each.name for each in schema if before.get(each.name) == (each.type, each.nullable)}
    pairs = {}
    for key, value in every[0].items():
        is_shared = all(each.get(key) == value for each in every)
        with suppress(*_UNUSABLE):
            if key == b"pandas":
                pairs[key] = schema.metadata[key]
            elif key in _FIELD_LISTS:
                pairs[key] = _with_fields(json.loads(value), schema, same, key == SPARK_SCHEMA)
            elif key == _GEO:
                pairs[key] = _geo(parts, same, is_shared and keeps_rows)
            elif is_shared and not key.startswith(_OTHER_SCHEMAS):
                pairs[key] = value
    if any(part.has_arrow_schema for part in parts):
        pairs[ARROW_SCHEMA] = base64.b64encode(schema.with_metadata(pairs).serialize())
    return [{KEY: key, VALUE: value} for key, value in pairs.items()]


def _with_fields(stored: Any, schema: pa.Schema, same: Collection[str], is_spark: bool) -> bytes:
    entries, stored["fields"] = {each["name"]: each for each in stored["fields"]}, []
    for field in schema:
        entry = entries.get(field.name, {"name": field.name})
        if field.name not in same:
            spark, avro = _SPARK_AND_AVRO_TYPES[field.type]
            if not (is_spark or (field.name.isidentifier() and field.name.isascii())):
                raise KeyError(field.name)
            entry = entry | (
                {"type": spark, "nullable": True, "metadata": {}}
                if is_spark
                else {"type": ["null", avro] if field.nullable else avro, "default": None}
            )
        stored["fields"].append(entry)
    return json.dumps(stored).encode()


def _geo(parts: Sequence[Part], same: Collection[str], same_extent: bool) -> bytes:
    """GeoParquet's box and list of shapes describe one file's rows. Both are optional."""
    first, *others = (json.loads(part.schema.metadata[_GEO]) for part in parts)
    columns = first["columns"] = {k: v for k, v in first["columns"].items() if k in same}
    for name, column in columns.items():
        for part, other in zip(parts[1:], others, strict=True):
            if other["columns"][name].get("crs") != column.get("crs"):
                problem = f"has another coordinate system than {printable(parts[0].name)}"
                raise DataError(
                    f"{printable(part.name)} {problem}", "Write a folder, as in -o out/."
                )
        if not same_extent:
            column.pop("bbox", None)
            column["geometry_types"] = []
    if first["primary_column"] not in columns:
        raise KeyError(first["primary_column"])
    return json.dumps(first).encode()


def outgrown_categories(table: pa.Table) -> Iterator[str]:
    """The columns whose batches together may have more categories than their codes can count."""
    for at, kind in enumerate(table.schema.types):
        if pa.types.is_dictionary(kind) and kind.index_type.bit_width < 32:
            try:
                table[at].unify_dictionaries()
            except pa.ArrowException:
                yield table.field(at).name


def with_wide_codes(schema: pa.Schema, names: Collection[str]) -> pa.Schema:
    def widened(field: pa.Field) -> pa.Field:
        return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))

    return pa.schema([widened(x) if x.name in names else x for x in schema], schema.metadata)
