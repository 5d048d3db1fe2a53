"""Making a Parquet file of column chunks from anywhere. It never seeks, so a pipe will do."""

import struct
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from xformcli.formats.parquet import footer
from xformcli.formats.parquet.footer import BLOOM, DATA, DICTIONARY, META, SIZE, STORED, Struct

Read = Callable[[int, int], Iterable[Any]]
Stored = tuple[Struct, Read]
"""A column chunk's entry in a footer, and a way to the bytes at any start and length it names."""
_BLOOM_HEADER_BYTES = 64


class Assembly:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._size, self._rows = stream, stream.write(footer.MAGIC), 0
        self._groups: list[Struct | bytearray] = []
        # Readers fetch each kind of page index in one go, so they wait for the end of the file.
        self._indexes: dict[Any, list[Any]] = {footer.COLUMN_INDEX: [], footer.OFFSET_INDEX: []}

    def _put(self, pieces: Iterable[Any]) -> int:
        start = self._size
        self._size += sum(map(self._stream.write, pieces))
        return start

    def add_group(self, rows: int, chunks: Iterable[Stored], sorting: Sequence[Any] = ()) -> None:
        start, moved = self._size, [self._move(*each) for each in chunks]
        group: Struct = {footer.SORTING: sorting} if sorting else {}
        group |= {footer.ROWS: rows, footer.CHUNKS: [chunk for chunk, _ in moved]}
        group[footer.GROUP_SIZE] = sum(chunk[META][SIZE] for chunk, _ in moved)
        group |= {footer.START: start, footer.GROUP_STORED: self._size - start}
        for meta, read in ((chunk[META], read) for chunk, read in moved if BLOOM in chunk[META]):
            if footer.BLOOM_LENGTH not in meta:
                header, size = footer.read(b"".join(read(meta[BLOOM], _BLOOM_HEADER_BYTES)), 0)
                meta[footer.BLOOM_LENGTH] = size + header[footer.BITSET_LENGTH]
            meta[BLOOM] = self._put(read(meta[BLOOM], meta[footer.BLOOM_LENGTH]))
        self._rows += rows
        # As bytes it takes a tenth of the memory, but the places of its indexes are not yet known.
        is_complete = not any(self._indexes.values())
        self._groups.append(footer.write(group, bytearray()) if is_complete else group)

    def _move(self, chunk: Struct, read: Read) -> Stored:
        meta, chunk[footer.CHUNK_START] = chunk[META], 0
        if not 0 < meta.get(DICTIONARY, 0) < meta[DATA]:  # some writers put 0 for none
            meta.pop(DICTIONARY, None)
        start = meta.get(DICTIONARY, meta[DATA])
        shift = self._put(read(start, meta[STORED])) - start
        meta |= {key: meta[key] + shift for key in (DATA, DICTIONARY) if key in meta}
        for place, length in (keys for keys in self._indexes if keys[0] in chunk):
            index = b"".join(read(chunk[place], chunk[length]))
            if (place, length) == footer.OFFSET_INDEX:
                for page in (offsets := footer.read(index, 1)[0])[footer.PAGES]:
                    page[footer.PAGE_START] += shift
                index = bytes(footer.write(offsets, bytearray()))
            self._indexes[place, length].append((chunk, index))
        return chunk, read

    def finish(self, file: Struct) -> None:
        for (place, length), waiting in self._indexes.items():
            for chunk, index in waiting:
                chunk |= {place: self._put([index]), length: len(index)}
        self._put([footer.ending(file | {footer.ROWS: self._rows, footer.GROUPS: self._groups})])


def joined(pieces: Iterable[Iterable[Stored]]) -> Iterator[Stored]:
    """Pages with no dictionary stand alone, so a leaf's chunks make one chunk, end to end."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115

    def put_aside(chunk: Struct, read: Read) -> Struct:
        meta: Struct = chunk[META] | {DATA: spool.tell()}
        spool.writelines(read(chunk[META][DATA], meta[STORED]))
        return meta

    def pages(metas: Sequence[Struct]) -> Iterator[bytes]:
        for meta in metas:
            spool.seek(meta[DATA])
            yield spool.read(meta[STORED])

    def chunks(held: list[list[Struct]]) -> Iterator[Stored]:
        with spool:
            for metas in zip(*held, strict=True):
                yield {META: _merged(metas)}, lambda *_, metas=metas: pages(metas)

    return chunks([[put_aside(*each) for each in piece] for piece in pieces])


def _merged(metas: Sequence[Struct]) -> Struct:
    alike = footer.TYPE, footer.ENCODINGS, footer.PATH, footer.CODEC, DATA
    meta = {key: metas[0][key] for key in alike}
    meta |= {key: sum(each[key] for each in metas) for key in (footer.VALUES, SIZE, STORED)}
    if meta[footer.TYPE] == footer.DOUBLE:
        every = [footer.read(each[footer.STATISTICS], 0)[0] for each in metas]
        ends = [each[end] for each in every for end in footer.ENDS if end in each]
        ends.sort(key=struct.Struct("<d").unpack)
        meta[footer.STATISTICS] = dict(zip(footer.ENDS, ends[:1] + ends[-1:], strict=False))
        meta[footer.STATISTICS][footer.NULLS] = sum(each[footer.NULLS] for each in every)
    return meta
