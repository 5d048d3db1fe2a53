"""Whole-or-nothing output: files and folders take their names only once all are complete."""

import errno
import json
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from xformcli.core.errors import DataError, UsageError, printable
from xformcli.core.options import STANDARD_STREAM
from xformcli.core.signals import signals_held
from xformcli.files.listing import MARKER, S3, folders_above
from xformcli.files.replacing import Replacement, locked
from xformcli.files.sources import Source

_ANOTHER_NAME = "Choose another name."
_DESCRIPTOR_PATH = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/[^/]+/fd/\d+")


def is_folder(path: str) -> bool:
    return path.endswith(("/", os.sep)) or os.path.isdir(path)


def is_stream(path: str) -> bool:
    """Standard output, a device or a pipe: written in place, never replaced."""
    if path == STANDARD_STREAM or _DESCRIPTOR_PATH.fullmatch(os.path.abspath(path)):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def check_destinations(paths: Sequence[str], sources: Iterable[Source], overwrite: bool) -> None:
    """Refuse, before any work, outputs that cannot be written or would destroy an input."""
    inputs = {(at.st_dev, at.st_ino): each.name for each in sources if (at := each.identity())}
    taken: set[str] = set()
    for path in paths:
        shown, real = printable(path), os.path.realpath(path)
        if path.startswith(S3):
            raise UsageError(
                f"cannot write to {shown}: S3 output cannot be made whole-or-nothing",
                "Write to a local path, then upload it.",
            )
        if real in taken and real != os.devnull:
            raise UsageError(f"two outputs would both be written to {shown}")
        taken.add(real)
        with suppress(OSError):
            status = _status(path)
            if (status.st_dev, status.st_ino) in inputs:
                raise UsageError(f"the output {shown} is also an input", _ANOTHER_NAME)
        if not is_stream(path) and not os.path.isdir(os.path.dirname(real)):
            raise DataError(f"cannot write {shown}: its folder does not exist")
        if is_folder(path):
            if _holds_any(real, inputs.values()):
                raise UsageError(f"the output folder {shown} holds an input", _ANOTHER_NAME)
            if _holds_any(real, paths):
                raise UsageError(f"other outputs must go beside the folder {shown}, not in it")
            _check_replaceable(path, overwrite)


def _holds_any(folder: str, paths: Iterable[str]) -> bool:
    return any(os.path.realpath(path).startswith(folder + os.sep) for path in paths)


def _check_replaceable(folder: str, overwrite: bool) -> None:
    if not os.path.lexists(folder.rstrip("/")):
        return
    shown = printable(folder)
    if not overwrite:
        raise DataError(f"{shown} already exists", "Pass --overwrite to replace it.")
    ours: set[str] = set()
    with suppress(OSError, ValueError, TypeError):
        ours = set(json.loads(Path(folder, MARKER).read_bytes()))
    if not os.path.isdir(folder) or not _files_in(folder) <= ours | {MARKER}:
        raise DataError(
            f"{shown} holds files that xform did not write",
            "--overwrite replaces only xform's own folders. Remove it, or choose another name.",
        )


def _files_in(folder: str) -> set[str]:
    return {
        os.path.relpath(os.path.join(parent, name), folder)
        for parent, _, names in os.walk(folder)
        for name in names
    }


def _status(path: str) -> os.stat_result:
    return os.fstat(1) if path == STANDARD_STREAM else os.stat(path)


@contextmanager
def explaining_write_errors(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno == errno.EINVAL and is_stream(path) and stat.S_ISFIFO(_status(path).st_mode):
            raise BrokenPipeError from error  # as Windows reports a closed pipe
        shown = "standard output" if path == STANDARD_STREAM else printable(path)
        raise DataError(f"cannot write {shown}: {error.strerror or error}") from error


class Outputs:
    """Outputs under temporary names, published in order when the block ends without an error.

    The last is the table, if there is one, and the others are no more readable than it.
    """

    def __init__(self) -> None:
        self._pending: list[Replacement] = []
        self._published: list[Replacement] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            if kind is None:
                self.publish()
            elif not isinstance(error, BrokenPipeError):
                with locked(self._published), signals_held():
                    self._undo()
        finally:
            with signals_held():
                for each in (*self._pending, *self._published):
                    each.clean_up()

    @contextmanager
    def file(self, path: str) -> Iterator[IO[bytes]]:
        with explaining_write_errors(path):
            if path == STANDARD_STREAM:
                stream = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
            elif is_stream(path):
                stream = open(path, "ab")  # noqa: SIM115
            else:
                self._pending.append(new := Replacement(path))
                stream = open(new.temporary, "xb")  # noqa: SIM115
                new.keep_private()
            with stream:
                yield stream

    @contextmanager
    def folder(self, path: str, parts: Sequence[str]) -> Iterator[str]:
        """A temporary folder, with the subfolders that `parts` need."""
        with explaining_write_errors(path):
            self._pending.append(new := Replacement(path))
            os.mkdir(new.temporary)
            new.keep_private()
            _lay_out(new.temporary, parts)
            yield new.temporary
            # A worker that died may have left a part of its own unfinished.
            for stray in _files_in(new.temporary) - set(parts):
                os.unlink(os.path.join(new.temporary, stray))
            Path(new.temporary, MARKER).write_text(json.dumps(list(parts), indent=0), "ascii")

    def publish(self, before_stream: str | None = None) -> None:
        """Outputs that are published before a stream is written are taken back if that fails."""
        limit = _status(before_stream) if before_stream else None
        limit = limit if limit and stat.S_ISREG(limit.st_mode) else None
        with locked(self._pending), signals_held():
            for each in reversed(self._pending):
                status = each.set_mode(limit)
                limit = limit or status
            try:
                while self._pending:
                    self._published.append(each := self._pending.pop(0))
                    with explaining_write_errors(each.real):
                        each.publish()
            except BaseException:
                self._undo()
                raise

    def _undo(self) -> None:
        for each in reversed(self._published):
            each.undo()


def _lay_out(folder: str, parts: Sequence[str]) -> None:
    """Claim every name, since on some disks two spellings are one name."""
    subfolders = folders_above(parts)
    for name in sorted({*subfolders, *parts}):
        try:
            if name in subfolders:
                Path(folder, name).mkdir()
            else:
                Path(folder, name).touch(exist_ok=False)
        except FileExistsError:
            raise DataError(
                f"cannot write {printable(name)}: this disk ignores case, so it is another "
                "part's name too",
                "Write one file, or a folder on another disk.",
            ) from None
