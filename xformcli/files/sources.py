"""Where bytes come from: a file, an object in S3, or a pipe."""

import io
import os
import shutil
import stat
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, cast

import pyarrow as pa

from xformcli.core.errors import DataError, printable
from xformcli.core.options import STANDARD_STREAM

_LONG_READ_BYTES = 1 << 20


class Source(ABC):
    name: str
    size: int | None = None
    rereadable = True
    is_shareable = False
    """Whether it can be opened again while it is being read."""
    _version: object = None

    @abstractmethod
    def open(self, peek: bool = False) -> IO[bytes]:
        """A stream from the first byte. After a `peek`, even a pipe can be opened again."""

    def open_for_arrow(self) -> Any:
        return self.open()

    def spooled(self) -> "Source":
        """A source with the same bytes that can be read many times, and in any order."""
        return self

    def identity(self) -> os.stat_result | None:
        return None

    def check_unchanged(self) -> None:
        """Every pass must see the bytes that the first one saw."""
        self.check_file()

    def check_file(self) -> None:
        """As much of that check as costs no request."""
        if status := self.identity():
            self._check_version((status.st_ino, status.st_size, status.st_mtime_ns))

    def _check_version(self, version: object) -> None:
        self._version = self._version or version
        if version != self._version:
            raise self.changed()

    def changed(self) -> DataError:
        problem = f"{printable(self.name)} changed while xform was reading it"
        return DataError(problem, "Run again once it is complete, or work on a copy.")

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Around all reading."""
        try:
            self.check_unchanged()
            yield
            self.check_unchanged()
        except UnicodeError as error:
            hint = "Name the file's true encoding with --encoding."
            raise DataError(f"{printable(self.name)}: {error}", hint) from error
        except (OSError, pa.ArrowException) as error:
            if reason := getattr(error, "strerror", None):
                raise DataError(f"cannot read {printable(self.name)}: {reason}") from error
            problem = f"{printable(self.name)} is cut off, damaged or unreadable"
            raise DataError(f"{problem}: {printable(str(error).strip()[:300])}") from error


@dataclass
class FileSource(Source):
    name: str
    path: str
    size: int | None
    filesystem: Any = None
    is_shareable = True

    def open(self, peek: bool = False) -> IO[bytes]:
        if self.filesystem is None:
            return open(self.path, "rb")
        remote = self.filesystem.open_input_file(self.path)
        self._check_version(remote.metadata().get("ETag"))
        return cast(IO[bytes], remote)

    def check_unchanged(self) -> None:
        super().check_unchanged()
        # Opening checks an object. Only a long read is worth another request at its end.
        if self.filesystem and (self.size or 0) > _LONG_READ_BYTES:
            self.open().close()

    def __getstate__(self) -> dict[str, Any]:
        # A cluster's worker may see the same file with another inode.
        return vars(self) if self.filesystem else {**vars(self), "_version": None}

    def open_for_arrow(self) -> Any:
        # Arrow's own file is read without the GIL.
        return self.open() if self.filesystem else pa.OSFile(self.path)

    def identity(self) -> os.stat_result | None:
        return None if self.filesystem else os.stat(self.path)


class HandleSource(Source):
    """A regular file that is open already, and may have no name."""

    def __init__(self, name: str, descriptor: int) -> None:
        self.name, self._descriptor = name, descriptor
        self.size = os.fstat(descriptor).st_size

    def open(self, peek: bool = False) -> IO[bytes]:
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        return open(self._descriptor, "rb", closefd=False)

    def identity(self) -> os.stat_result | None:
        return os.fstat(self._descriptor)


@dataclass
class PipeSource(Source):
    name: str
    descriptor: int
    peeked: bytearray = field(default_factory=bytearray)
    rereadable = False

    def open(self, peek: bool = False) -> IO[bytes]:
        return io.BufferedReader(_Replay(self, peek))

    def spooled(self) -> Source:
        try:
            with tempfile.TemporaryFile() as spool:
                shutil.copyfileobj(self.open(), spool, 1 << 20)
                spool.flush()
                return HandleSource(self.name, os.dup(spool.fileno()))
        except OSError as error:
            raise DataError(
                f"cannot copy {printable(self.name)} to a temporary file: {error.strerror}",
                "Set TMPDIR to a folder with room, or name a file in place of the pipe.",
            ) from error


class _Replay(io.RawIOBase):
    """Gives the bytes that earlier peeks took from a pipe, and then the rest of it."""

    def __init__(self, pipe: PipeSource, peek: bool) -> None:
        self._pipe, self._peek, self._position = pipe, peek, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = bytes(self._pipe.peeked[self._position : self._position + len(buffer)])
        if not data:
            data = os.read(self._pipe.descriptor, min(len(buffer), 1 << 16))
            if self._peek:
                self._pipe.peeked += data
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def local_source(path: str) -> Source:
    try:
        if path != STANDARD_STREAM:
            if stat.S_ISREG((status := os.stat(path)).st_mode):
                return FileSource(path, os.path.abspath(path), status.st_size)
            return PipeSource(path, os.open(path, os.O_RDONLY))
        descriptor = sys.stdin.fileno()
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        is_unread_file = is_file and os.lseek(descriptor, 0, os.SEEK_CUR) == 0
        return (HandleSource if is_unread_file else PipeSource)("standard input", descriptor)
    except OSError as error:
        raise DataError(f"cannot read {printable(path)}: {error.strerror}") from error
