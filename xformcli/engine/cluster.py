"""Running the same jobs on a Dask cluster, a task for each part.

Workers read and write their own parts, and send back only summaries and counts.
"""

import logging
import os
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.util import find_spec
from typing import Any, TypeVar

from xformcli import __version__
from xformcli.core.errors import DataError, UsageError, printable
from xformcli.engine.findings import Findings
from xformcli.engine.runner import Fold, Progress, Runner, State
from xformcli.table.table import Member

R = TypeVar("R")
CONNECT_SECONDS = 5
_TASKS_A_THREAD = 4


class ClusterRunner(Runner):
    def __init__(self, address: str, progress: Progress | None = None) -> None:
        super().__init__(jobs=1, progress=progress)
        if not find_spec("distributed"):
            raise UsageError(
                "--cluster needs Dask", "Install xformcli with its extra: xformcli[dask]."
            )
        import distributed

        self._address = printable(address)
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise DataError(
                f"cannot reach a Dask scheduler at {self._address}",
                "Give the address that `dask scheduler` printed, as in tcp://HOST:8786.",
            ) from error
        try:
            self._check_workers()
        except BaseException:
            self._client.close()
            raise

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def _check_workers(self) -> None:
        def installed_version() -> str:
            # Defined here so that it travels whole, to workers that cannot import this module.
            try:
                return str(__import__("xformcli").__version__)
            except (ImportError, AttributeError):
                return "none"

        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise DataError(f"the Dask scheduler at {self._address} has no workers") from None
        for worker, version in self._client.run(installed_version).items():
            if version != __version__:
                raise DataError(
                    f"the worker {printable(worker)} has xformcli version {printable(version)}, "
                    f"and this machine has {__version__}",
                    "Install the same version on every worker.",
                )

    def _each(
        self,
        task: Callable[..., tuple[R, Findings]],
        job: Any,
        members: Sequence[Member],
        findings: Findings,
        *extras: Sequence[str],
    ) -> Iterator[R]:
        """Results in the members' order, with a bounded number of tasks out at once."""
        from distributed import KilledWorker

        self.start_phase(job, members)
        # A task, not scattered data, so that Dask can make it again if a worker dies.
        shared = self._client.submit(_unchanged, [job], pure=False)
        window = _TASKS_A_THREAD * max(sum(self._client.nthreads().values()), 1)
        pending: deque[tuple[Any, Member]] = deque()

        def collect() -> R:
            future, member = pending.popleft()
            try:
                result, found = future.result()
            except (KilledWorker, CancelledError) as error:
                problem = f"the cluster could not finish {printable(member.part.name)}"
                raise DataError(f"{problem}: {printable(str(error))}") from error
            findings.merge(found)
            job.check(findings, sorted(found.firsts))
            self.progress.advance(member.part.size or 0)
            return result  # type: ignore[no-any-return]

        for member, *extra in zip(members, *extras, strict=True):
            pending.append((self._client.submit(task, shared, member, *extra, pure=False), member))
            if len(pending) > window:
                yield collect()
        while pending:
            yield collect()

    def fold_each(
        self, job: Fold[State], members: Sequence[Member], findings: Findings
    ) -> Iterator[State]:
        return self._each(_fold_member, job, members, findings)

    def write_parts(
        self, job: Any, members: Sequence[Member], paths: Sequence[str], findings: Findings
    ) -> None:
        deque(self._each(_write_member, job, members, findings, paths), maxlen=0)


def _unchanged(value: R) -> R:
    return value


def _fold_member(job: list[Fold[State]], member: Member) -> tuple[State, Findings]:
    findings = Findings()
    (state,) = Runner(jobs=1, keeps_blocks=False).fold_each(job[0], [member], findings)
    return state, findings


def _write_member(job: list[Any], member: Member, path: str) -> tuple[None, Findings]:
    # Two attempts at one task may overlap, so each writes under a name of its own.
    findings, attempt = Findings(), f"{path}.{secrets.token_hex(6)}.tmp"
    if not os.path.isdir(os.path.dirname(path)):
        raise DataError(
            "a worker cannot see the output folder", "Use a path that all workers share."
        )
    Runner(jobs=1, keeps_blocks=False).write_parts(job[0], [member], [attempt], findings)
    os.replace(attempt, path)
    return None, findings
