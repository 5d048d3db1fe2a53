"""Whole-or-nothing output: files and folders take their names only once all are complete."""

import json
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from xformcli.core.errors import DataError, UsageError, printable
from xformcli.core.options import STANDARD_STREAM
from xformcli.core.signals import signals_held
from xformcli.files.listing import S3
from xformcli.files.sources import Source

MARKER = ".xform-parts"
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
            status = os.fstat(1) if path == STANDARD_STREAM else os.stat(path)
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


def _beside(real: str) -> str:
    parent, name = os.path.split(real)
    return os.path.join(parent, f".{name[:60]}.{secrets.token_hex(6)}.tmp")


@contextmanager
def explaining_write_errors(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        shown = "standard output" if path == STANDARD_STREAM else printable(path)
        raise DataError(f"cannot write {shown}: {error.strerror or error}") from error


class Outputs:
    """Outputs under temporary names, published in order when the block ends without an error."""

    def __init__(self) -> None:
        self._pending: list[tuple[str, str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            if kind is None:
                self.publish()
        finally:
            with signals_held():
                for temporary, _ in self._pending:
                    _remove(temporary)

    @contextmanager
    def file(self, path: str) -> Iterator[IO[bytes]]:
        with explaining_write_errors(path):
            if path == STANDARD_STREAM:
                stream = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
            elif is_stream(path):
                stream = open(path, "ab")  # noqa: SIM115
            else:
                temporary, real = self._reserve(path)
                stream = open(temporary, "xb")  # noqa: SIM115
                with suppress(FileNotFoundError):
                    os.chmod(temporary, stat.S_IMODE(os.stat(real).st_mode))
            with stream:
                yield stream

    @contextmanager
    def folder(self, path: str, parts: Sequence[str]) -> Iterator[str]:
        """A temporary folder, with the subfolders that `parts` need."""
        with explaining_write_errors(path):
            temporary, _ = self._reserve(path)
            for parent in sorted({os.path.dirname(part) for part in parts}):
                os.makedirs(os.path.join(temporary, parent), exist_ok=True)
            yield temporary
            # A worker that died may have left a part of its own unfinished.
            for stray in _files_in(temporary) - set(parts):
                os.unlink(os.path.join(temporary, stray))
            Path(temporary, MARKER).write_text(json.dumps(list(parts), indent=0), "ascii")

    def _reserve(self, path: str) -> tuple[str, str]:
        real = os.path.realpath(path)
        self._pending.append((_beside(real), real))
        return self._pending[-1]

    def publish(self) -> None:
        with signals_held():
            while self._pending:
                temporary, real = self._pending[0]
                with explaining_write_errors(real):
                    if os.path.isdir(temporary) and os.path.isdir(real):
                        os.rename(real, replaced := _beside(real))
                        os.rename(temporary, real)
                        _remove(replaced)
                    else:
                        os.replace(temporary, real)
                del self._pending[0]


def _remove(path: str) -> None:
    """A file or a folder, if it is there."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        os.unlink(path)
