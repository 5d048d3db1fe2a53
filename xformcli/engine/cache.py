"""What a pass parsed from text, kept so that a later pass need not parse it again."""

import pickle
import shutil
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import IO, Any

import numpy as np

MEMORY_BYTES = 16 << 20
# Past this, a disk is unlikely to be quicker than parsing again.
SPILL_BYTES = 4 << 30


class Cache:
    """It holds blocks in memory, then in a temporary file with no name, and then no more."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[bytes, list[int], int | list[Any]]] = {}
        """A value, pickled without its arrays; their sizes; and them, or their place on disk."""
        self._lock = threading.Lock()
        self._memory_left, self._disk_left = MEMORY_BYTES, SPILL_BYTES
        self._file: IO[bytes] | None = None

    def close(self) -> None:
        self._kept.clear()
        with self._lock, suppress(OSError):  # on a full disk, closing tries the failed write again
            if self._file:
                self._file.close()

    def put(self, key: Hashable, value: Any) -> None:
        arrays: list[memoryview] = []
        outline = pickle.dumps(value, 5, buffer_callback=lambda each: arrays.append(each.raw()))
        sizes = [each.nbytes for each in arrays]
        with self._lock:
            self._memory_left -= (size := sum(sizes) + len(outline))
            place = arrays if self._memory_left >= 0 else self._spill(arrays, size)
            if place is not None:
                self._kept[key] = outline, sizes, place

    def _spill(self, arrays: list[memoryview], size: int) -> int | None:
        try:
            if self._file is None:
                # The output may need the same disk.
                self._disk_left = min(
                    SPILL_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 8
                )
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._disk_left -= size
            if self._disk_left < 0:
                return None
            start = self._file.seek(0, 2)
            self._file.writelines(arrays)
            self._file.flush()
        except OSError:
            self._disk_left = 0
            self._kept.clear()  # a file that failed to flush can no longer seek
            return None
        return start

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key not in self._kept:
                return None
            outline, sizes, place = self._kept[key]
            if isinstance(place, int):
                assert self._file
                self._file.seek(place)
                place = [np.empty(size, np.uint8) for size in sizes]
                for array in place:
                    self._file.readinto(array)  # type: ignore[attr-defined]
        # This process pickled these bytes itself, and nothing else can reach them.
        return pickle.loads(outline, buffers=place)
