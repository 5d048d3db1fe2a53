"""Writing Parquet: unchanged column chunks are copied as bytes, and Arrow encodes the others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise, takewhile
from math import inf
from typing import IO, Any

import pyarrow as pa

from xformcli.core.errors import DataError, quote
from xformcli.formats.arrow.columns import ArrowColumns
from xformcli.formats.parquet import footer
from xformcli.formats.parquet.assembly import Assembly, Stored, joined
from xformcli.formats.parquet.encoding import encode, to_parquet
from xformcli.formats.parquet.footer import CHUNKS, ORDERS, ROWS, SCHEMA, SORTED_LEAF, Struct
from xformcli.formats.parquet.metadata import outgrown_categories, true_pairs, with_wide_codes
from xformcli.formats.parquet.reader import ParquetPart
from xformcli.formats.protocol import Output, Writer
from xformcli.table import Edits, Part, Role, Wanted

# Decoded values are encoded a piece at a time. Where nothing is copied, a piece is a row group.
# Beside copies, a group's new columns are one piece if they can be, which allows dictionaries.
PIECE_BYTES, WHOLE_GROUP_BYTES = 24 << 20, 64 << 20
_CODECS = {0: "none", 1: "snappy", 2: "gzip", 4: "brotli", 5: "lz4", 7: "lz4"}
_Start = Callable[..., Iterator[Stored]]


def make_writer(output: Output) -> Writer:
    return ParquetWriter(output)


class ParquetWriter:
    def __init__(self, output: Output) -> None:
        table, self._keeps_rows = output.table, output.keeps_rows
        same_rows = output.keeps_rows and (output.destination.is_folder or len(table.parts) == 1)
        self._columns = ArrowColumns(output.fields, table, output.types, same_rows)
        self.notices: Sequence[str] = self._columns.notices
        self._codec = output.destination.options.compression
        self._copied, self._int96 = dict[int, int](), set[str]()
        files = [part for part in table.parts if isinstance(part, ParquetPart)]
        unlike = {(id(x.columns), *(x.placement.order or ())): x for x in files}.values()
        cast = set(chain(*(x.placement.casts for x in files)))
        for at, (name, source, role, *_) in enumerate(output.fields):
            if role in (Role.NUMBERS, Role.FLAG) or not files:
                continue
            if not all(part.stores(source) for part in unlike):
                continue
            own = [part.column(source).elements for part in unlike]
            is_alike = source not in cast and own.count(own[0]) == len(own)
            if role is Role.COPY and output.keeps_rows and is_alike:
                self._copied[at] = source
            elif any(map(footer.is_foreign, chain(*own))):
                raise DataError(
                    f"column {quote(name)} has a Parquet type that can be copied but not rewritten",
                    "Drop no rows and give the parts one type, or remove it with -m drop-column.",
                )
            elif any(element.get(footer.TYPE) == footer.INT96 for element in chain(*own)):
                self._int96.add(name)  # Spark cannot read the nanoseconds that Arrow would write
        self._encoded = [at for at in range(len(output.fields)) if at not in self._copied]
        self.wanted: Wanted = {output.fields[at].source for at in self._encoded}

    def encode(self, edits: Edits) -> pa.RecordBatch:
        return self._columns.batch(edits, self._encoded)

    def write(self, stream: IO[bytes], parts: Sequence[Part], encoded: Iterator[Any]) -> None:
        files = [part for part in parts if isinstance(part, ParquetPart)]
        codec = self._codec or _codec_of(files)
        schema = self._columns.schema_for(parts[0].schema)
        heading, columns = self._empty_footer(schema)
        heading[footer.PAIRS] = true_pairs(files, schema, self._keeps_rows)
        output, crowded = Assembly(stream), set[str]()

        def start(table: pa.Table, **options: Any) -> Iterator[Stored]:
            crowded.update(outgrown_categories(table))
            return encode(pool, self._int96, codec, table, **options)

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            for part in files if self._copied else ():
                (original, groups), leaves = part.read_footer(), list[int | None]()
                columns |= {at: part.column(source) for at, source in self._copied.items()}
                for at, (_, own) in columns.items():
                    leaves += own if at in self._copied else [None] * len(own)
                if part is files[0]:
                    _inherit(heading, original, leaves)
                _copy_groups(output, part, groups.values(), leaves, encoded, start)
            tables = filter(len, iter(partial(_gathered, encoded, inf, PIECE_BYTES), None))
            for rows, chunks in _one_ahead(map(lambda x: (len(x), start(x)), tables)):  # noqa: C417
                output.add_group(rows, chunks)
        if crowded:
            heading[footer.PAIRS] = true_pairs(
                files, with_wide_codes(schema, crowded), self._keeps_rows
            )
        heading[SCHEMA][1:] = chain(*(column.elements for column in columns.values()))
        output.finish(heading)

    def _empty_footer(self, schema: pa.Schema) -> tuple[Struct, dict[int, footer.Column]]:
        empty, columns = pa.Table.from_batches([], schema), dict[int, footer.Column]()
        for as_int96 in (False, True) if self._int96 else (False,):
            heading = footer.of_file(to_parquet(empty, as_int96), 1)
            made = enumerate(footer.columns(heading[SCHEMA]))
            columns |= {at: x for at, x in made if not as_int96 or schema[at].name in self._int96}
        return heading, columns


def _codec_of(files: Sequence[ParquetPart]) -> str:
    """That of the first chunk that is compressed, as a writer may leave some columns plain."""
    for part in files[:1]:
        with footer.refusing_damage(part.name):
            for group in part.read_footer()[1].values():
                codecs = (footer.outline(chunk)[footer.CODEC] for chunk in group[CHUNKS])
                return _CODECS.get(next(filter(None, codecs), 0), "zstd")
    return "zstd"


def _inherit(heading: Struct, original: Struct, leaves: Sequence[int | None]) -> None:
    """Readers judge copied statistics by their orders, and by the faults of what wrote them."""
    heading[footer.WRITER], ours = original.get(footer.WRITER, b""), heading.pop(ORDERS)[0]
    if len(original.get(ORDERS, ())) > max(leaf or 0 for leaf in leaves):
        heading[ORDERS] = [ours if leaf is None else original[ORDERS][leaf] for leaf in leaves]


def _copy_groups(
    output: Assembly,
    part: ParquetPart,
    groups: Iterable[Struct],
    leaves: Sequence[int | None],
    encoded: Iterator[Any],
    start: _Start,
) -> None:
    """`leaves` has the part's leaf for each of the output's, or None where that is new."""

    def new_chunks(group: Struct) -> Iterator[Stored]:
        if None not in leaves:
            return iter(())
        with footer.refusing_damage(part.name):
            rows, first = group[ROWS], footer.read(group[CHUNKS][0], 0)[0]
        if len(held := _gathered(encoded, rows, WHOLE_GROUP_BYTES)) == rows:
            return start(held, write_page_index=footer.OFFSET_INDEX[0] in first)
        return joined(_one_ahead(pieces(held, rows)))

    def pieces(held: pa.Table, rows: int) -> Iterator[Iterator[Stored]]:
        while held:
            rows -= len(held)
            yield start(held, use_dictionary=False)
            held = _gathered(encoded, rows, PIECE_BYTES)

    with part.open() as file:
        read = partial(part.read, file)
        for group in groups:
            new = new_chunks(group)
            with footer.refusing_damage(part.name):
                # The rows are still in order by the keys before the first one that changed.
                every = (footer.read(key, 0)[0] for key in group.get(footer.SORTING, ()))
                keys = takewhile(lambda key: key[SORTED_LEAF] in leaves, every)
                sorting = [key | {SORTED_LEAF: leaves.index(key[SORTED_LEAF])} for key in keys]
                chunks = (
                    next(new) if leaf is None else (footer.read(group[CHUNKS][leaf], 1)[0], read)
                    for leaf in leaves
                )
                output.add_group(group[ROWS], chunks, sorting)


def _one_ahead(started: Iterable[Any]) -> Iterator[Any]:
    """So that each piece is written while the next is encoded."""
    return (each for each, _ in pairwise(chain(started, [None])))


def _gathered(encoded: Iterator[Any], rows: float, most_bytes: int) -> Any:
    """The next batches, up to a number of rows or of bytes, as a table; at the end, None."""
    held = []
    while rows > 0 and most_bytes > 0 and (batch := next(encoded, None)) is not None:
        held.append(batch)
        rows, most_bytes = rows - len(batch), most_bytes - batch.get_total_buffer_size()
    return pa.Table.from_batches(held) if held else None
