"""One table, made of parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property

import pyarrow as pa

from xformcli.core import limits
from xformcli.core.errors import DataError, printable
from xformcli.core.names import Names
from xformcli.core.options import ReadOptions
from xformcli.files.sources import Source
from xformcli.table import text
from xformcli.table.hive import keys_in
from xformcli.table.parts import Part
from xformcli.table.text import plain_type


class Storage(Enum):
    """How a column's values are held."""

    CELLS = auto()
    """Text with no type, which may well spell numbers."""
    INTEGERS = auto()
    OTHER_NUMBERS = auto()
    STRINGS = auto()
    NESTED = auto()
    OTHER = auto()

    @property
    def is_text(self) -> bool:
        return self in (Storage.CELLS, Storage.STRINGS)

    @property
    def is_numeric(self) -> bool:
        return self in (Storage.INTEGERS, Storage.OTHER_NUMBERS)


@cache
def storage_of(kind: pa.DataType) -> Storage:
    kind = plain_type(kind)
    if pa.types.is_integer(kind):
        return Storage.INTEGERS
    checks = (pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)
    if any(check(kind) for check in checks):
        return Storage.OTHER_NUMBERS
    if kind.num_fields:
        return Storage.NESTED
    return Storage.STRINGS if text.is_text(kind) else Storage.OTHER


@dataclass(frozen=True)
class Table:
    parts: Sequence[Part]
    names: Sequence[str]
    schema: pa.Schema
    options: ReadOptions = field(default_factory=ReadOptions)
    known_as: Mapping[str, int] = field(default_factory=dict)
    """Other names for some positions, which outrank any column that really has one."""

    @classmethod
    def of(cls, part: Part) -> "Table":
        return cls([part], part.names, part.schema)

    @cached_property
    def index(self) -> Names:
        index = Names(self.names)
        index.exact |= {name: [position] for name, position in self.known_as.items()}
        return index

    @property
    def name(self) -> str:
        return printable(self.parts[0].name)

    @property
    def has_types(self) -> bool:
        return self.parts[0].convention is None

    def storage(self, position: int) -> Storage:
        return storage_of(self.schema.field(position).type) if self.has_types else Storage.CELLS

    def is_extension(self, position: int) -> bool:
        """Whether its values stand for a type of some library's own, such as a pandas period."""
        return b"ARROW:extension:name" in (self.schema.field(position).metadata or {})

    @property
    def partition_columns(self) -> list[int]:
        return list(self.parts[0].placement.constants)

    @cached_property
    def folder_keys(self) -> set[int]:
        """With those that the files hold too. Readers take the folder's value over the file's."""
        keys = keys_in(self.parts[0].placement.relative)
        return {*self.partition_columns, *(at for at, x in enumerate(self.names) if x in keys)}

    @property
    def sources(self) -> list[Source]:
        return [part.source for part in self.parts if part.source]


def too_many_columns(name: str, count: int) -> DataError:
    return DataError(f"{printable(name)} has {count:,} columns; the limit is {limits.COLUMNS:,}")
