"""One table, made of parts whose columns match by name."""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from xformcli.core.errors import DataError, listing, printable, quote
from xformcli.core.names import Names
from xformcli.files import signatures
from xformcli.files.listing import list_inputs
from xformcli.files.sources import Source
from xformcli.formats.csv.layout import Dialect, ReadOptions, Text, find_layout
from xformcli.formats.csv.reader import CsvPart
from xformcli.table import buffers, text
from xformcli.table.parts import Chunk, Decoded, Part, Typed, Wanted

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


@dataclass
class Member:
    """A part, and how its columns line up with the table's."""

    part: Part
    relative: PurePath = PurePath("part")
    order: Sequence[int] | None = None
    """The part's position for each of the table's columns, where the two differ."""
    casts: dict[int, pa.DataType] = field(default_factory=dict)
    constants: dict[int, pa.Array] = field(default_factory=dict)
    """The one value of each column that a Hive folder supplies."""

    def own(self, wanted: Wanted) -> Wanted:
        if wanted is None:
            return None
        stored = [position for position in wanted if position not in self.constants]
        return [self.order[position] for position in stored] if self.order else stored

    def decode(self, chunk: Chunk, wanted: Wanted, typed: Typed | None = None) -> Decoded:
        if typed and (self.order or self.constants):
            typed = typed._replace(positions=frozenset(self.own(typed.positions) or ()))
        decoded = chunk.decode(self.own(wanted), typed)
        if self.order:
            own = decoded.columns
            decoded.columns = {at: own[each] for at, each in enumerate(self.order) if each in own}
        for position, kind in self.casts.items():
            if position in decoded.columns:
                decoded.columns[position] = self._cast(decoded.columns[position], position, kind)
        for position, value in self.constants.items():
            decoded.columns[position] = pa.repeat(value[0], decoded.rows)
        return decoded

    def _cast(self, cells: pa.Array, position: int, kind: pa.DataType) -> pa.Array:
        try:
            return cells.cast(kind)
        except pa.ArrowException as error:
            name = self.part.names[self.order[position] if self.order else position]
            raise DataError(
                f"{printable(self.part.name)}: column {quote(name)} is {kind} in other parts, "
                f"which cannot hold its values: {printable(str(error))}"
            ) from error


@dataclass
class Table:
    members: list[Member]
    names: list[str]
    schema: pa.Schema | None
    """None where cells are text."""
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of(cls, part: Part) -> "Table":
        return cls([Member(part)], list(part.names), part.schema)

    @cached_property
    def index(self) -> Names:
        return Names(self.names)

    @property
    def name(self) -> str:
        return printable(self.members[0].part.name)

    @property
    def dialect(self) -> Dialect | None:
        return self.members[0].part.dialect

    @property
    def partition_columns(self) -> list[int]:
        return list(self.members[0].constants)

    @property
    def sources(self) -> list[Source]:
        return [member.part.source for member in self.members if member.part.source]


def open_table(
    arguments: Sequence[str], options: ReadOptions, many_passes: bool, keys: Collection[str] = ()
) -> Table:
    """Read each part's header, and check that the parts belong together.

    Hive folders above the inputs supply a column only if it is among `keys`.
    """
    listed = list_inputs(arguments)
    first = _open_parts(listed[0].source, options, many_passes, None)

    def open_other(source: Source) -> Sequence[Part]:
        return _open_parts(source, options, many_passes, first[0])

    others = [each.source for each in listed[1:]]
    if any(getattr(source, "filesystem", None) for source in others):
        with ThreadPoolExecutor(8) as pool:  # requests mostly wait
            opened = [first, *pool.map(open_other, others)]
    else:
        opened = [first, *map(open_other, others)]
    members = [
        Member(part, _numbered(each.relative, number) if len(parts) > 1 else each.relative)
        for each, parts in zip(listed, opened, strict=True)
        for number, part in enumerate(parts)
    ]
    table = Table(members, list(first[0].names), first[0].schema, options)
    for member in members[1:]:
        member.order = _line_up(member.part, first[0])
    if table.schema is not None:
        table.schema = _unify(table.schema, members)
    _add_partition_columns(table, keys)
    return table


def _numbered(relative: PurePath, number: int) -> PurePath:
    return relative.with_stem(f"{relative.stem}-{number:05}")


def _open_parts(
    source: Source, options: ReadOptions, many_passes: bool, model: Part | None
) -> Sequence[Part]:
    with source.explaining_errors():
        with source.open(peek=True) as stream:
            magic = stream.read(16)
        if signatures.PARQUET.match(magic):
            from xformcli.formats.parquet.reader import ParquetPart

            return ParquetPart(source.spooled()).split()
        content = Text(source.spooled() if many_passes else source, magic, options.encoding)
        head = content.head(options.skip or 0)
    if isinstance(model, CsvPart) and _starts_alike(head, content, model):
        return [CsvPart(content, model.layout, options)]
    return [CsvPart(content, find_layout(content, head, options), options)]


def _starts_alike(head: bytes, content: Text, model: CsvPart) -> bool:
    layout = model.layout
    is_plain = layout.dialect.syntax.delimiter == b"," and layout.width == len(layout.names)
    same_header = layout.preamble.endswith(b"\n") and head.startswith(layout.preamble)
    first_row = head[len(layout.preamble) :].partition(b"\n")[0]
    is_plain = is_plain and not first_row.rstrip().endswith(b",")
    return is_plain and same_header and content.encoding == layout.dialect.encoding


def _line_up(part: Part, model: Part) -> list[int] | None:
    here, there = printable(part.name), printable(model.name)
    if (part.schema is None) != (model.schema is None):
        raise DataError(
            f"{here} and {there} are not both CSV or both Parquet",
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


def _unify(schema: pa.Schema, members: Sequence[Member]) -> pa.Schema:
    """The schema that holds every part's values; members learn which columns to cast to it."""

    def fields_of(member: Member) -> list[pa.Field]:
        own = list(member.part.schema or ())
        return [own[position] for position in member.order] if member.order else own

    fields = list(schema)
    differing = [member for member in members if not schema.equals(member.part.schema)]
    for member in differing:
        for position, other in enumerate(fields_of(member)):
            fields[position] = _common_field(fields[position], other, member.part.name)
    for member in members if differing else ():
        pairs = enumerate(zip(fields, fields_of(member), strict=True))
        member.casts = {
            at: common.type for at, (common, own) in pairs if _is_cast(own.type, common.type)
        }
    return pa.schema(fields, schema.metadata)


def _is_cast(own: pa.DataType, common: pa.DataType) -> bool:
    """Decimals may lose digits as floats, so they are left for the outputs that need floats."""
    return own != common and not (pa.types.is_decimal(own) and pa.types.is_floating(common))


def _common_field(ours: pa.Field, theirs: pa.Field, file_name: str) -> pa.Field:
    ours = ours.with_nullable(ours.nullable or theirs.nullable)
    if ours.type == theirs.type:
        return ours
    kinds = [
        kind.value_type if pa.types.is_dictionary(kind) else kind
        for kind in (ours.type, theirs.type)
    ]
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


def _keys_in(path: PurePath) -> dict[str, str | None]:
    return {
        unquote(key): None if value == _HIVE_NULL else unquote(value)
        for key, equals, value in (folder.partition("=") for folder in path.parent.parts)
        if key and equals
    }


def _add_partition_columns(table: Table, keys: Collection[str]) -> None:
    by_member = []
    for member in table.members:
        below = _keys_in(member.relative)
        every = _keys_in(PurePath(getattr(member.part.source, "path", ""))) if keys else below
        by_member.append(
            {
                key: value
                for key, value in every.items()
                if (key in below or key in keys) and key not in table.names
            }
        )
    for member, found in zip(table.members, by_member, strict=True):
        if found.keys() != by_member[0].keys():
            raise DataError(
                f"{printable(member.part.name)} is not under the same key=value folders "
                f"as {table.name}"
            )
    for key in by_member[0]:
        labels = [found[key] for found in by_member]
        values = buffers.from_cells(
            [None if each is None else text.encode(each) for each in labels]
        )
        if table.schema is not None:
            whole = all(each is None or _INTEGER.fullmatch(each) for each in labels)
            values = values.cast(pa.int64() if whole else pa.string())
            table.schema = table.schema.append(pa.field(key, values.type))
        for at, member in enumerate(table.members):
            member.constants[len(table.names)] = values.take(buffers.from_numbers(np.array([at])))
        table.names.append(key)
