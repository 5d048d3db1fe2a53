"""Putting a finished file or folder in the place of an earlier one, so that it can be undone."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


class Replacement:
    def __init__(self, path: str) -> None:
        self.real = os.path.realpath(path)
        self.temporary, self._earlier = (_beside(self.real, os.urandom(6).hex()) for _ in range(2))

    def keep_private(self) -> None:
        """Call it once the temporary exists. A cluster's workers need a folder's lasting mode."""
        self._created = os.stat(self.temporary)
        self.set_mode()
        if not os.path.isdir(self.temporary):
            _change_mode(self.temporary, 0o600)

    def set_mode(self, limit: os.stat_result | None = None) -> os.stat_result:
        """As readable as what it replaces, and no more so than `limit`."""
        model = os.stat(self.real) if os.path.exists(self.real) else self._created
        with suppress(OSError, AttributeError):
            os.chown(self.temporary, -1, model.st_gid)
        group = os.stat(self.temporary).st_gid
        mode = _mode_for(group, model) & (_mode_for(group, limit) | 0o700 if limit else 0o7777)
        if os.path.isdir(self.temporary):
            inside = {each.lstat().st_mode for each in Path(self.real).rglob("*")}
            mode &= ~sum(who for who in (0o070, 0o007) if not all(old & who for old in inside))
            mode |= 0o700
        _change_mode(self.temporary, mode)
        return os.stat(self.temporary)

    def publish(self) -> None:
        if (os.path.isdir if os.path.isdir(self.temporary) else os.path.isfile)(self.real):
            try:
                os.link(self.real, self._earlier)
            except OSError:  # a folder, or a disk without hard links
                os.rename(self.real, self._earlier)
        os.replace(self.temporary, self.real)

    def undo(self) -> None:
        """However far `publish` came, unless another run has replaced the result since."""
        with suppress(OSError):
            if _is_at(self.real, self._created):
                os.rename(self.real, self.temporary)
            if not os.path.exists(self.real):
                os.rename(self._earlier, self.real)

    def clean_up(self) -> None:
        for path in (self.temporary, self._earlier):
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                os.unlink(path)


def _beside(real: str, tag: str) -> str:
    parent, name = os.path.split(real)
    return os.path.join(parent, f".{name[:50]}.{tag}.tmp")


def _mode_for(group: int, model: os.stat_result) -> int:
    """The model's mode, in which a group that is not its own has only what others have."""
    mode = stat.S_IMODE(model.st_mode)
    return mode if group == model.st_gid else mode & (~0o070 | mode << 3)


def _change_mode(path: str, mode: int) -> None:
    with suppress(PermissionError):  # a disk without modes
        os.chmod(path, mode)


@contextmanager
def locked(replacements: Iterable[Replacement]) -> Iterator[None]:
    """Make other runs wait to replace these paths, where the system has locks."""
    with ExitStack() as stack:
        for path in sorted({_beside(each.real, "lock") for each in replacements}):
            with suppress(ImportError, OSError):  # even on a full disk, an undo must go ahead
                _lock(path, stack)
        yield


def _lock(path: str, stack: ExitStack) -> None:
    from fcntl import LOCK_EX, flock

    # A holder removes its file, so a lock counts only if its file still has the name.
    while True:
        lock = stack.enter_context(open(path, "ab"))  # noqa: SIM115
        with suppress(OSError):  # some network disks
            flock(lock, LOCK_EX)
        if _is_at(path, os.fstat(lock.fileno())):
            stack.callback(Path(path).unlink, missing_ok=True)
            return


def _is_at(path: str, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(path), status)
    except FileNotFoundError:
        return False
