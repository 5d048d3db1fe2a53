"""Running a job over a table's blocks, on this machine's cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from operator import call, itemgetter
from types import SimpleNamespace
from typing import Any, Self, TypeVar

from xformcli.core.errors import CellError
from xformcli.engine.batches import batches
from xformcli.engine.cache import Cache
from xformcli.engine.heap import release_freed_memory
from xformcli.engine.job import Fold, Job, State, Write
from xformcli.engine.window import available_cores, in_order
from xformcli.numbers import Numbers
from xformcli.table import Block, BlockFindings, Chunk, Findings, Part, Place

_BYTES_A_JOB, _WORTH_A_THREAD_BYTES = 12 << 20, 400_000
_RELEASE_EVERY_BYTES = 400 << 20
T = TypeVar("T")
R = TypeVar("R")


class Progress:
    """Told of each pass and of the bytes done. This one shows nothing."""

    def start(self, phase: str, total: int | None) -> None:
        pass

    def advance(self, amount: int) -> None:
        pass


class Runner:
    """Results never depend on `jobs`: blocks, batches and the order of merges are fixed."""

    def __init__(
        self, jobs: int | None = None, progress: Progress | None = None, caches: bool = True
    ) -> None:
        self.jobs = jobs or available_cores()
        self.progress = progress or Progress()
        self._pool = ThreadPoolExecutor(self.jobs) if self.jobs > 1 else None
        self._cache, self._caches = Cache(), caches

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._cache.close()

    def forget_numbers(self) -> None:
        self._cache.close()
        self._cache = Cache()

    def map(
        self, function: Callable[[T], R], items: Iterable[T], size: Callable[[T], int]
    ) -> Iterator[R]:
        if (pool := self._pool) is None:
            return map(function, items)

        def submit(item: T) -> Any:
            if 0 < size(item) < _WORTH_A_THREAD_BYTES:  # its time goes to Python, and so to the GIL
                return SimpleNamespace(result=partial(function, item), cancel=lambda: None)
            return pool.submit(function, item)

        futures = in_order(submit, items, 2 * self.jobs, size, self.jobs * _BYTES_A_JOB)
        return (future.result() for future in futures)

    def run_all(self, tasks: Sequence[Callable[[], None]]) -> None:
        list((self._pool.map if self._pool and len(tasks) > 1 else map)(call, tasks))

    def start_phase(self, job: Job[Any], parts: Sequence[Part]) -> None:
        sizes = [part.size for part in parts]
        self.progress.start(job.phase, None if None in sizes else sum(filter(None, sizes)))

    def scan(
        self, job: Job[T], parts: Sequence[Part], findings: Findings
    ) -> Iterator[tuple[Part, T]]:
        """What the job reads from each block, in order, with the block's part."""
        self.start_phase(job, parts)

        def work(task: tuple[int, Chunk]) -> tuple[int, Block, BlockFindings, T | CellError]:
            number, found = task[0], BlockFindings()
            block, numbers = self._decode(job, *task)
            job.reader.note_findings(block, numbers, found)
            try:
                return number, block, found, job.read(block, numbers, found)
            except CellError as error:
                return number, block, found, error

        tasks = (task for part in parts for task in enumerate(part.chunks(job.wanted)))
        rows_before = unreleased = 0
        for number, block, found, result in self.map(work, tasks, lambda task: task[1].size):
            rows_before = rows_before if number else 0
            job.check(findings, findings.add_block(block, found, rows_before))
            if isinstance(result, CellError):
                raise result.at(str(Place.of(block, result.row, rows_before)))
            rows_before += block.rows
            if (unreleased := unreleased + block.chunk.size) > _RELEASE_EVERY_BYTES:
                release_freed_memory()
                unreleased = 0
            self.progress.advance(block.chunk.progress)
            yield block.part, result

    def _decode(self, job: Job[Any], number: int, chunk: Chunk) -> tuple[Block, dict[int, Numbers]]:
        key = job.reader, chunk.part, number
        kept, chunk.memo = self._cache.get(key) or (dict[int, Numbers](), None)
        block, unread = chunk.read(), [position for position in job.numeric if position not in kept]
        read = job.reader.read(block, unread, job.finds_codes)
        # Text is cut into the same blocks whichever columns are wanted, and is slow to parse.
        if self._caches and job.keeps_numbers and block.part.convention and not kept:
            self._cache.put(key, (read, chunk.make_memo()))
        return block, {position: kept.get(position) or read[position] for position in job.numeric}

    def fold(self, job: Fold[State], parts: Sequence[Part]) -> tuple[State, Findings]:
        """Each part's batches merge first, and then the parts, just as on a cluster."""
        findings, total = Findings(), job.start()
        for state in self.fold_each(job, parts, findings):
            total.merge(state, self.run_all)
        total.settle(self.run_all, is_final=True)
        return total, findings

    def fold_each(
        self, job: Fold[State], parts: Sequence[Part], findings: Findings
    ) -> Iterator[State]:
        every_batch = (
            (part, batch)
            for part, blocks in groupby(self.scan(job, parts, findings), itemgetter(0))
            for batch in batches((rows for _, rows in blocks), job.batch_rows)
        )
        reduced = self.map(
            lambda pair: (pair[0], job.reduce(pair[1])), every_batch, lambda pair: pair[1].size
        )
        for _, states in groupby(reduced, itemgetter(0)):
            state = job.start()
            for _, later in states:
                state.merge(later, self.run_all)
            state.settle(self.run_all, is_final=False)
            yield state

    def write_parts(
        self, job: Job[Any], write: Write, paths: dict[Part, str], findings: Findings
    ) -> None:
        """Write each part to a file of its own."""
        for part, blocks in groupby(self.scan(job, list(paths), findings), itemgetter(0)):
            with open(paths[part], "wb") as stream:
                write(stream, [part], (encoded for _, encoded in blocks))
