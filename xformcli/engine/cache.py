"""Parsed CSV blocks, kept from the first pass so that no later one parses them again."""

import pickle
import shutil
import tempfile
import threading
import weakref
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import IO, Any, NamedTuple

import numpy as np

from xformcli.engine.block import Block, Reading
from xformcli.numbers.columns import Numbers
from xformcli.table.parts import Chunk, Decoded, Wanted
from xformcli.table.table import Member

MEMORY_BYTES = 48 << 20
# Past this, a disk is unlikely to be quicker than parsing again.
SPILL_BYTES = 4 << 30
# Each file is closed once the last pass has read it, which leaves its room to the output.
_FILE_BYTES = 64 << 20
_ALIGNMENT = 64


class _SpillFile:
    """A temporary file with no name, which lasts as long as some block is kept in it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        self._lock = threading.Lock()
        self.size = 0

    def append(self, buffers: list[memoryview]) -> "_Spilled":
        with self._lock:
            spilled = _Spilled(self, self._file.seek(self.size), [len(each) for each in buffers])
            for each in buffers:
                self._file.write(each)
                self._file.write(bytes(-len(each) % _ALIGNMENT))
            self._file.flush()
            self.size = self._file.tell()
        return spilled

    def read(self, start: int, lengths: list[int]) -> list[memoryview]:
        starts = [0, *accumulate(length + -length % _ALIGNMENT for length in lengths)]
        data = np.empty(starts[-1], np.uint8).data
        with self._lock:
            self._file.seek(start)
            self._file.readinto(data)
        return [data[at : at + length] for at, length in zip(starts, lengths, strict=False)]


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()


class _Spilled(NamedTuple):
    file: _SpillFile
    start: int
    lengths: list[int]


class Kept(NamedTuple):
    """A pickled block, whose arrays are in memory or else on disk."""

    outline: bytes
    buffers: list[memoryview] | _Spilled
    reading: Reading
    size: int
    progress: int
    is_last: bool


class _Rereader:
    """A part's chunks, read again only if a message or a pass turns out to need their text."""

    def __init__(self, member: Member, look_ahead: int) -> None:
        self._chunks, self._look_ahead = enumerate(member.part.chunks(None)), look_ahead
        self._recent: dict[int, Chunk] = {}
        self._lock = threading.Lock()

    def chunk(self, number: int) -> Chunk:
        with self._lock:
            while number not in self._recent:
                reached, self._recent[reached] = next(self._chunks)
                self._recent.pop(reached - self._look_ahead, None)
            return self._recent[number]


class _StandIn(Chunk):
    def __init__(self, rereader: _Rereader, number: int, kept: Kept) -> None:
        self._rereader, self._number = rereader, number
        self.size, self.progress, self.is_last = kept.size, kept.progress, kept.is_last

    def decode(self, wanted: Wanted, typed: Any = None) -> Decoded:
        return self._rereader.chunk(self._number).decode(wanted)

    def line_of(self, row: int, rows: int) -> int | None:
        return self._rereader.chunk(self._number).line_of(row, rows)


class BlockStore:
    """Holds blocks in memory, then in temporary files, and then no more."""

    def __init__(self, look_ahead: int) -> None:
        self._look_ahead = look_ahead
        self._kept: dict[int, dict[int, Kept]] = {}
        self._lock = threading.Lock()
        self._memory_left = MEMORY_BYTES
        self._disk_left: int | None = None
        self._file: _SpillFile | None = None
        self.is_full = False

    def close(self) -> None:
        self._kept.clear()
        self._file = None

    def chunks(self, member: Member, wanted: Wanted) -> Iterator[Chunk]:
        kept = self._kept.get(id(member), {})
        if (count := len(kept)) - 1 not in kept or not kept[count - 1].is_last:
            return member.part.chunks(member.own(wanted))
        rereader = _Rereader(member, self._look_ahead)
        return (_StandIn(rereader, number, kept[number]) for number in range(count))

    def put(self, block: Block, number: int, spent: Collection[int]) -> None:
        columns = {at: cells for at, cells in block.decoded.columns.items() if at not in spent}
        clean = [at for at, each in block.parsed.items() if block.is_short and each.is_clean]
        matrix = np.array([block.parsed[at].values for at in clean])
        others = {at: block.parsed[at] for at in block.parsed.keys() - clean}
        found: list[pickle.PickleBuffer] = []
        content = replace(block.decoded, columns=columns), clean, matrix, others
        outline = pickle.dumps(content, 5, buffer_callback=found.append)
        buffers, chunk = [each.raw() for each in found], block.chunk
        with self._lock:
            self._memory_left -= sum(map(len, buffers)) + len(outline)
            placed = buffers if self._memory_left >= 0 else self._spill(buffers)
            if placed is None:
                self.is_full = True
                return
            self._kept.setdefault(id(block.member), {})[number] = Kept(
                outline, placed, block.reading, chunk.size, chunk.progress, chunk.is_last
            )

    def _spill(self, buffers: list[memoryview]) -> _Spilled | None:
        try:
            if self._disk_left is None:
                # The output may need the same disk.
                free = shutil.disk_usage(tempfile.gettempdir()).free
                self._disk_left = min(SPILL_BYTES, free // 8)
            self._disk_left -= sum(map(len, buffers))
            if self.is_full or self._disk_left < 0:
                return None
            if self._file is None or self._file.size > _FILE_BYTES:
                self._file = _SpillFile()
            return self._file.append(buffers)
        except OSError:
            return None

    def get(
        self, member: Member, number: int, reading: Reading, is_last_use: bool
    ) -> tuple[Decoded, dict[int, Numbers]] | None:
        blocks = self._kept.get(id(member), {})
        if not (kept := blocks.pop(number, None) if is_last_use else blocks.get(number)):
            return None
        buffers = kept.buffers
        if isinstance(buffers, _Spilled):
            buffers = buffers.file.read(buffers.start, buffers.lengths)
        # This process pickled these bytes itself, and nothing else can reach them.
        decoded, clean, matrix, parsed = pickle.loads(kept.outline, buffers=buffers)
        parsed.update(zip(clean, map(Numbers, matrix), strict=True))
        return decoded, parsed if reading is kept.reading else {}
