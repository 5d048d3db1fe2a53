"""Numbers that were parsed from text, kept so that a later pass need not parse them again."""

import pickle
import shutil
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import IO

import numpy as np

from xformcli.numbers import Numbers

MEMORY_BYTES = 48 << 20
# Past this, a disk is unlikely to be quicker than parsing again.
SPILL_BYTES = 4 << 30


class NumberCache:
    """It holds blocks in memory, then in a temporary file with no name, and then no more."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[bytes, int, int | list[np.ndarray]]] = {}
        """For a block: all but its values, pickled; its rows; its values or their place on disk."""
        self._lock = threading.Lock()
        self._memory_left, self._disk_left = MEMORY_BYTES, SPILL_BYTES
        self._file: IO[bytes] | None = None

    def close(self) -> None:
        self._kept.clear()
        with self._lock, suppress(OSError):  # on a full disk, closing tries the failed write again
            if self._file:
                self._file.close()

    def put(self, key: Hashable, rows: int, columns: dict[int, Numbers]) -> None:
        values = [each.values for each in columns.values()]
        outline = pickle.dumps({at: each[1:] for at, each in columns.items()})
        size = 8 * rows * len(values) + len(outline)
        with self._lock:
            self._memory_left -= size
            place = values if self._memory_left >= 0 else self._spill(values, size)
            if place is not None:
                self._kept[key] = outline, rows, place

    def _spill(self, values: list[np.ndarray], size: int) -> int | None:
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
            self._file.writelines(each.data for each in values)
            self._file.flush()
        except OSError:
            self._disk_left = 0
            self._kept.clear()  # a file that failed to flush can no longer seek
            return None
        return start

    def get(self, key: Hashable) -> dict[int, Numbers]:
        with self._lock:
            if key not in self._kept:
                return {}
            outline, rows, place = self._kept[key]
            # This process pickled these bytes itself, and nothing else can reach them.
            others = pickle.loads(outline)
            if isinstance(place, int):
                assert self._file
                self._file.seek(place)
                self._file.readinto(matrix := np.empty((len(others), rows)))  # type: ignore[attr-defined]
                place = list(matrix)
        return {at: Numbers(values, *others[at]) for at, values in zip(others, place, strict=True)}
