"""Running the same jobs on a Dask cluster, a task for each part.

Workers read and write their own parts, and send back only summaries and counts.
"""

import logging
import os
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from operator import call
from typing import Any, TypeVar

from xformcli.core.errors import DataError, UsageError, printable
from xformcli.core.version import __version__
from xformcli.engine.job import Fold, Job, State, Write
from xformcli.engine.runner import Progress, Runner
from xformcli.engine.window import in_order
from xformcli.table import Findings, Part

R = TypeVar("R")
CONNECT_SECONDS = 5
SILENT_SECONDS = 20
"""How long a scheduler, or all of its workers, may give no sign of life."""
_TASKS_A_THREAD = 4


class ClusterRunner(Runner):
    def __init__(self, address: str, progress: Progress | None = None) -> None:
        super().__init__(jobs=1, progress=progress)
        if not find_spec("distributed"):
            raise UsageError("--cluster needs Dask", "Install the extra: xformcli[dask].")
        from distributed import Client

        self._address = printable(address)
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise DataError(
                f"cannot reach a Dask scheduler at {self._address}",
                "Give the address that `dask scheduler` printed, as in tcp://HOST:8786.",
            ) from error
        try:
            with self._explaining_loss():
                self._check_workers()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)

    @contextmanager
    def _explaining_loss(self) -> Iterator[None]:
        from distributed.comm import CommClosedError

        try:
            yield
        except Exception as error:  # a client without a scheduler fails in many ways
            is_lost = isinstance(error, TimeoutError | CommClosedError)
            if not is_lost and self._client.status == "running":
                raise
            raise DataError(f"lost the Dask scheduler at {self._address}") from error

    def _result(self, future: Any) -> Any:
        """Wait for as long as some worker sends heartbeats. Dask itself would wait for ever."""
        client, before = self._client, None
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=SILENT_SECONDS)
            if future.status == "error":
                raise DataError(f"a worker failed: {printable(str(future.exception()))}")
            cluster = client.sync(client.scheduler.identity, callback_timeout=SILENT_SECONDS)
            if (beats := [each["last_seen"] for each in cluster["workers"].values()]) == before:
                raise DataError(f"the Dask scheduler at {self._address} has lost all its workers")
            before = beats

    def _check_workers(self) -> None:
        def installed_version() -> str:
            # A nested function is pickled by value, so it runs even where xformcli is absent.
            try:
                return str(__import__("xformcli").__version__)
            except (ImportError, AttributeError):
                return "none"

        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise DataError(f"the Dask scheduler at {self._address} has no workers") from None
        versions = self._client.run(installed_version, callback_timeout=SILENT_SECONDS)
        for worker, version in versions.items():
            if version != __version__:
                raise DataError(
                    f"the worker {printable(worker)} has xformcli version {printable(version)}, "
                    f"and this machine has {__version__}",
                    "Install the same version on every worker.",
                )

    def _each(
        self,
        task: Callable[..., tuple[R, Findings]],
        job: Job[Any],
        paths: Mapping[Part, str | None],
        findings: Findings,
    ) -> Iterator[R]:
        """The result of `task(job, part, path)` for each part, in order."""
        from distributed import KilledWorker

        client = self._client
        self.start_phase(job, list(paths))
        with self._explaining_loss():
            # The job is sent once, as a task's result: Dask can recompute that if a worker dies.
            sent = client.submit(partial, task, job, pure=False)
            threads = sum(client.nthreads(callback_timeout=SILENT_SECONDS).values())
            submit = partial(client.submit, call, sent, pure=False)
            window = _TASKS_A_THREAD * max(threads, 1)
            futures = in_order(lambda part: submit(part, paths[part]), paths, window)
            for part, future in zip(paths, futures, strict=True):
                try:
                    result, found = self._result(future)
                except (KilledWorker, CancelledError) as error:
                    problem = f"the cluster could not finish {printable(part.name)}"
                    raise DataError(f"{problem}: {printable(str(error))}") from error
                if part.source:
                    part.source.check_unchanged()
                findings.merge(found)
                job.check(findings, sorted(found.firsts))
                self.progress.advance(part.size or 0)
                yield result

    def fold_each(
        self, job: Fold[State], parts: Sequence[Part], findings: Findings
    ) -> Iterator[State]:
        return self._each(_fold_part, job, dict.fromkeys(parts), findings)

    def write_parts(
        self, job: Job[Any], write: Write, paths: dict[Part, str], findings: Findings
    ) -> None:
        deque(self._each(partial(_write_part, write), job, paths, findings), maxlen=0)


def _fold_part(job: Fold[Any], part: Part, _: None) -> tuple[Any, Findings]:
    findings = Findings()
    (state,) = Runner(jobs=1, caches=False).fold_each(job, [part], findings)
    return state, findings


def _write_part(write: Write, job: Job[Any], part: Part, path: str) -> tuple[None, Findings]:
    # Two attempts at one task may overlap, so each writes under a name of its own.
    findings, attempt = Findings(), f"{path}.{secrets.token_hex(6)}.tmp"
    if not os.path.isdir(os.path.dirname(path)):
        raise DataError("a worker cannot see the output folder", "Use a path that they all share.")
    Runner(jobs=1, caches=False).write_parts(job, write, {part: attempt}, findings)
    os.replace(attempt, path)
    return None, findings
