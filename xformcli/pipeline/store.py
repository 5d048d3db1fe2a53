"""Parsed CSV blocks, kept from the first pass so that no later one parses them again."""

import pickle
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import IO, Any, NamedTuple

import numpy as np

from xformcli.pipeline.block import Block, Reading
from xformcli.tables.numbers import Numbers
from xformcli.tables.parts import Chunk, Decoded, Wanted
from xformcli.tables.table import Member

MEMORY_BYTES = 48 << 20
# Past this, a disk is unlikely to be quicker than parsing again.
SPILL_BYTES = 4 << 30
_ALIGNMENT = 64


class Kept(NamedTuple):
    """A pickled block, whose arrays are in memory or else in the spill file from `start` on."""

    outline: bytes
    buffers: list[Any] | None
    start: int
    lengths: list[int]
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
    """Holds blocks in memory, then in a temporary file with no name, and then no more."""

    def __init__(self, look_ahead: int) -> None:
        self._look_ahead = look_ahead
        self._kept: dict[int, dict[int, Kept]] = {}
        self._lock = threading.Lock()
        self._memory, self._disk, self._spilled = MEMORY_BYTES, 0, 0
        self._spill: IO[bytes] | None = None
        self.is_full = False

    def close(self) -> None:
        self._kept.clear()
        if self._spill:
            with suppress(OSError):
                self._spill.close()

    def chunks(self, member: Member, wanted: Wanted) -> Iterator[Chunk]:
        kept = self._kept.get(id(member), {})
        if len(kept) - 1 not in kept or not kept[len(kept) - 1].is_last:
            return member.part.chunks(member.own(wanted))
        rereader = _Rereader(member, self._look_ahead)
        return (_StandIn(rereader, number, kept[number]) for number in range(len(kept)))

    def put(self, block: Block, number: int, spent: Collection[int]) -> None:
        columns = {at: cells for at, cells in block.decoded.columns.items() if at not in spent}
        found: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(
            (replace(block.decoded, columns=columns), block.parsed), 5, buffer_callback=found.append
        )
        buffers = [each.raw() for each in found]
        lengths = [len(each) for each in buffers]
        chunk = block.chunk
        kept = Kept(
            outline, buffers, 0, lengths, block.reading, chunk.size, chunk.progress, chunk.is_last
        )
        with self._lock:
            self._memory -= sum(lengths) + len(outline)
            if self._memory < 0:
                kept = kept._replace(buffers=None, start=self._spilled)
                self.is_full = self.is_full or not self._write(buffers)
            if not self.is_full:
                self._kept.setdefault(id(block.member), {})[number] = kept

    def _write(self, buffers: list[memoryview]) -> bool:
        try:
            if self._spill is None:
                self._spill = tempfile.TemporaryFile()  # noqa: SIM115
                # The output may need the same disk.
                self._disk = min(SPILL_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 8)
            if self._spilled + sum(map(len, buffers)) > self._disk:
                return False
            self._spill.seek(self._spilled)
            for each in buffers:
                self._spill.write(each)
                self._spill.write(bytes(-len(each) % _ALIGNMENT))
            self._spill.flush()
            self._spilled = self._spill.tell()
        except OSError:
            return False
        return True

    def get(
        self, member: Member, number: int, reading: Reading
    ) -> tuple[Decoded, dict[int, Numbers]] | None:
        if not (kept := self._kept.get(id(member), {}).get(number)):
            return None
        buffers = kept.buffers
        if buffers is None:
            assert self._spill
            starts = [0, *accumulate(length + -length % _ALIGNMENT for length in kept.lengths)]
            data = np.empty(starts[-1], np.uint8).data
            with self._lock:
                self._spill.seek(kept.start)
                self._spill.readinto(data)  # type: ignore[attr-defined]
            buffers = [
                data[start : start + length]
                for start, length in zip(starts, kept.lengths, strict=False)
            ]
        # This process pickled these bytes itself, and nothing else can reach them.
        decoded, parsed = pickle.loads(kept.outline, buffers=buffers)
        return decoded, parsed if reading is kept.reading else {}
