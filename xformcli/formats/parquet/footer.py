"""Parquet's footer, which is compact Thrift.

It is read as numbered fields, with no schema, so that fields and types newer than this code
survive. Thrift's own libraries need a schema, and drop whatever it lacks.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from xformcli.core.errors import DataError, printable

Struct = dict[int, Any]
"""A key, in hex, is the field's number in parquet.thrift and then one digit for its type."""

MAGIC = b"PAR1"
# FileMetaData, KeyValue, RowGroup and SortingColumn
SCHEMA, ROWS, GROUPS, PAIRS, WRITER, ORDERS, ENCRYPTION = 0x29, 0x36, 0x49, 0x59, 0x68, 0x79, 0x8C
KEY, VALUE = 0x18, 0x28
CHUNKS, GROUP_SIZE, SORTING, START, GROUP_STORED, SORTED_LEAF = 0x19, 0x26, 0x49, 0x56, 0x66, 0x15
# SchemaElement, and three values of its TYPE
TYPE, CHILDREN, CONVERTED, LOGICAL, INT96, DOUBLE, BYTE_ARRAY = 0x15, 0x55, 0x65, 0xAC, 3, 5, 6
# ColumnChunk, with the start and length of each index; OffsetIndex and PageLocation
CHUNK_START, META, OFFSET_INDEX, COLUMN_INDEX = 0x26, 0x3C, (0x46, 0x55), (0x66, 0x75)
PAGES, PAGE_START = 0x19, 0x16
# ColumnMetaData, and the two bytes among its ENCODINGS that stand for text stored as deltas
ENCODINGS, PATH, CODEC, VALUES, SIZE, STORED, DELTAS = 0x29, 0x39, 0x45, 0x56, 0x66, 0x76, {12, 14}
DATA, DICTIONARY, STATISTICS, BLOOM, BLOOM_LENGTH = 0x96, 0xB6, 0xCC, 0xE6, 0xF5
# Statistics, whose ends are the least and the most; BloomFilterHeader
NULLS, ENDS, BITSET_LENGTH = 0x36, (0x68, 0x58), 0x15

_INTEGERS, _BINARY, _LIST, _STRUCT = (4, 5, 6), 8, 9, 12
_WIDTHS = {1: 0, 2: 0, 3: 1, 7: 8}  # true, false, a byte and a double


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, RecursionError) as error:
        raise DataError(f"{printable(name)} is damaged: its footer makes no sense") from error


def read(data: bytes, depth: int, at: int = 0, last: Any = ()) -> tuple[Struct, int]:
    """A struct, up to any key in `last`, and its end. What lies below `depth` stays as bytes."""
    fields, number = Struct(), 0
    while header := data[at]:
        kind, at = header & 15, at + 1
        if header > 15:
            number += header >> 4
        else:
            number, at = _value(data, at, _INTEGERS[0], 0)
        key = number << 4 | kind
        if kind in _INTEGERS and depth < 0:  # most fields, which need only be passed
            while data[at] > 127:
                at += 1
            at += 1
        else:
            fields[key], at = _value(data, at, kind, depth, last)
        if key in last:
            break
    return fields, at + 1


def _value(data: bytes, start: int, kind: int, depth: int, last: Any = ()) -> tuple[Any, int]:
    if kind in _INTEGERS:
        number, at = _varint(data, start)
        return (number >> 1) ^ -(number & 1), at
    if kind == _BINARY:
        size, at = _varint(data, start)
        return data[at : at + size], at + size
    if kind == _STRUCT:
        fields, at = read(data, depth - 1, start, last)
        return fields if depth > 0 else data[start:at], at
    if kind != _LIST:
        return data[start : start + _WIDTHS[kind]], start + _WIDTHS[kind]
    (count, inner), at, items = divmod(data[start], 16), start + 1, []
    if count == 15:
        count, at = _varint(data, at)
    if inner in _WIDTHS:
        at, count = at + count * max(_WIDTHS[inner], 1), 0
    for _ in range(count):
        item, at = _value(data, at, inner, depth)
        items.append(item)
    return items if inner in (0, _STRUCT) and depth >= 0 else data[start:at], at


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while (byte := data[at]) > 127 and shift < 63:
        number, shift, at = number | (byte & 127) << shift, shift + 7, at + 1
    return number | byte << shift, at + 1


def write(fields: Struct, out: bytearray) -> bytearray:
    before = 0
    for key, value in sorted(fields.items()):
        number, kind = divmod(key, 16)
        if 0 < number - before < 16:
            out.append(number - before << 4 | kind)
        else:
            _put_varint(number << 1 ^ number >> 63, out, kind)
        before = number
        if kind in _INTEGERS:
            _put_varint(value << 1 ^ value >> 63, out)
            continue
        if kind == _BINARY:
            _put_varint(len(value), out)
        elif isinstance(value, list) and len(value) < 15:
            out.append(len(value) << 4 | _STRUCT)
        elif isinstance(value, list):
            _put_varint(len(value), out, 15 << 4 | _STRUCT)
        for item in value if isinstance(value, list) else (value,):
            write(item, out) if isinstance(item, dict) else out.extend(item)
    out.append(0)
    return out


def _put_varint(number: int, out: bytearray, *header: int) -> None:
    out.extend(header)
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)


def ending(file: Struct) -> bytearray:
    """All that follows a file's data."""
    tail = write(file, bytearray())
    tail += len(tail).to_bytes(4, "little") + MAGIC
    return tail


def length(file_end: Any) -> int:
    return int.from_bytes(file_end[-8:-4], "little")


def of_file(file: Any, depth: int) -> Struct:
    return read(bytes(file[-8 - length(file) :]), depth)[0]


@lru_cache(8192)  # a wide table may be one row group, which each pass reads
def outline(chunk: bytes) -> Struct:
    """A chunk's type and sizes. Asking pyarrow for them aborts the process if they are damaged."""
    return Struct(read(chunk, 1, last=(META, STORED))[0][META])


class Column(NamedTuple):
    """A top-level column's stretch of the flattened schema."""

    elements: list[Struct]
    leaves: range


def columns(schema: list[Struct]) -> list[Column]:
    found, start, awaited, leaf = [], 1, 1, 0
    for stop, element in enumerate(schema[1:], 2):
        if not (awaited := awaited - 1 + element.get(CHILDREN, 0)):
            count = sum(TYPE in each and not each.get(CHILDREN) for each in schema[start:stop])
            found.append(Column(schema[start:stop], range(leaf, leaf + count)))
            start, awaited, leaf = stop, 1, leaf + count
    return found


def is_foreign(element: Struct) -> bool:
    """Whether Arrow drops its type: ENUM, BSON, a time in UTC, VARIANT and later, or INTERVAL."""
    is_logical = element.get(LOGICAL, b"").startswith((b"\x4c", b"\xdc", b"\x7c\x11", b"\x0c"))
    return is_logical or element.get(CONVERTED) in (4, 20, 21)
