"""Making one table of many parts, whose columns match by name."""

from collections.abc import Collection, Sequence
from copy import copy
from pathlib import PurePath

import pyarrow as pa

from xformcli.core.errors import DataError, listing, printable, quote
from xformcli.core.names import Names
from xformcli.core.options import ReadOptions
from xformcli.table.hive import folder_columns
from xformcli.table.parts import Part, Placement, is_blank
from xformcli.table.table import Table
from xformcli.table.text import plain_type

_EXTENSION, POLARS_ENUM = b"ARROW:extension", b"_PL_ENUM"


def join(
    parts: Sequence[Part], paths: Sequence[PurePath], options: ReadOptions, keys: Collection[str]
) -> Table:
    """`paths` are relative. A Hive folder above them supplies a column only if it is in `keys`."""
    implied = {part.implied_name for part in parts if part.implied_name}
    if not all(name in part.names for name in implied for part in parts):
        parts = [part.as_stored() for part in parts]
    first = parts[0]
    orders = [_line_up(part, first) for part in parts]
    schema, casts = _unify(parts, orders)
    from_folders = folder_columns(parts, paths, keys)
    placed = [copy(part) for part in parts]
    for number, part in enumerate(placed):
        constants = {
            position: values[number : number + 1]
            for position, values in enumerate(from_folders.values(), len(first.names))
        }
        part.placement = Placement(number, paths[number], orders[number], casts[number], constants)
    for key, values in from_folders.items():
        schema = schema.append(pa.field(key, values.type))
    return Table(placed, [*first.names, *from_folders], schema, options)


def _line_up(part: Part, model: Part) -> list[int] | None:
    here, there = printable(part.name), printable(model.name)
    if type(part) is not type(model):
        raise DataError(
            f"{here} and {there} are not of one format",
            "Narrow the inputs with a quoted glob, such as 'data/**/*.parquet'.",
        )
    if list(part.names) == list(model.names):
        return None
    index = Names(part.names)
    found = [index.candidates(name) for name in model.names]
    if absent := [name for name, each in zip(model.names, found, strict=True) if len(each) != 1]:
        raise DataError(f"{here} lacks the column {listing(absent)}, which {there} has")
    order = [each[0] for each in found]
    if extra := sorted(set(range(len(part.names))) - set(order)):
        names = listing(part.names[position] for position in extra)
        raise DataError(f"{here} has the column {names}, which {there} lacks")
    return order


def _unify(
    parts: Sequence[Part], orders: Sequence[list[int] | None]
) -> tuple[pa.Schema, list[dict[int, pa.DataType]]]:
    """The schema that holds every part's values, and the columns that each must cast to it."""
    schema = parts[0].schema
    bare = schema.remove_metadata()
    is_same = (bare.equals(part.schema.remove_metadata(), check_metadata=True) for part in parts)
    if parts[0].convention or all(is_same):
        return schema, [{}] * len(parts)
    own_fields = [
        [part.schema.field(at) for at in order or range(len(schema))]
        for part, order in zip(parts, orders, strict=True)
    ]
    common = []
    for at, fields in enumerate(zip(*own_fields, strict=True)):
        try:
            common.append(_common_field(fields, parts))
        except DataError:
            # A writer that sees no value must guess a type, as pandas guesses float for text.
            typed = [
                pa.field(field.name, pa.null())
                if _is_blank(part, order[at] if order else at)
                else field
                for field, part, order in zip(fields, parts, orders, strict=True)
            ]
            common.append(_common_field(typed, parts))
    casts = [
        {at: each.type for at, each in enumerate(common) if _is_cast(own[at].type, each.type)}
        for own in own_fields
    ]
    return pa.schema(common, schema.metadata), casts


def _is_cast(own: pa.DataType, common: pa.DataType) -> bool:
    """Decimals may lose digits as floats, so they are left for the outputs that need floats."""
    return own != common and not (pa.types.is_decimal(own) and pa.types.is_floating(common))


def _is_blank(part: Part, position: int) -> bool:
    chunks = part.own_chunks([position], peek=False)
    return all(is_blank(chunk.decode().cells(position)) for chunk in chunks)


def _common_field(fields: Sequence[pa.Field], parts: Sequence[Part]) -> pa.Field:
    common = fields[0]
    for field, part in zip(fields, parts, strict=True):
        common = _widened(common, field, part.name)
    return common


def _widened(ours: pa.Field, theirs: pa.Field, file_name: str) -> pa.Field:
    ours = _with_shared_metadata(ours, theirs, file_name)
    ours = ours.with_nullable(ours.nullable or theirs.nullable)
    if ours.type == theirs.type:
        return ours
    kinds = [plain_type(kind) for kind in (ours.type, theirs.type)]
    is_exact = [pa.types.is_integer(kind) or pa.types.is_decimal(kind) for kind in kinds]
    if any(is_exact) and any(map(pa.types.is_floating, kinds)):
        return ours.with_type(pa.float64())
    try:
        schemas = [pa.schema([("column", kind)]) for kind in kinds]
        return ours.with_type(pa.unify_schemas(schemas, promote_options="permissive").types[0])
    except pa.ArrowException:
        raise DataError(
            f"{printable(file_name)}: column {quote(ours.name)} is {printable(str(theirs.type))}, "
            f"but {printable(str(ours.type))} in the parts before it"
        ) from None


def _with_shared_metadata(ours: pa.Field, theirs: pa.Field, file_name: str) -> pa.Field:
    """It says how to read the values, as with a Polars enum's list or a pandas period's unit."""
    typed = [each.metadata or {} for each in (ours, theirs) if each.type != pa.null()] or [{}]
    shared = {key: value for key, value in typed[0].items() if typed[-1].get(key) == value}
    inner = [_inner_meanings(each.type) for each in (ours, theirs) if each.type.num_fields]
    differing = {*typed[0], *typed[-1]} - {*shared}
    if inner[:1] != inner[-1:] or any(key.startswith(_EXTENSION) for key in differing):
        problem = f"column {quote(ours.name)} has another type or unit than in the parts before it"
        raise DataError(f"{printable(file_name)}: {problem}")
    return ours.with_metadata(shared) if shared else ours.remove_metadata()


def _inner_meanings(kind: pa.DataType) -> list[bytes]:
    found = []
    for field in (kind.field(at) for at in range(kind.num_fields)):
        entries = sorted((field.metadata or {}).items())
        found += [value for key, value in entries if key.startswith((_EXTENSION, POLARS_ENUM))]
        found += _inner_meanings(field.type)
    return found
