"""Running a job over a table's blocks, on this machine's cores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from xformcli.core.errors import CellError
from xformcli.engine.batches import Rows, batches
from xformcli.engine.block import Block, Reading
from xformcli.engine.cache import BlockStore
from xformcli.engine.findings import Findings, place
from xformcli.engine.heap import release_freed_memory
from xformcli.engine.window import available_cores, ordered_map
from xformcli.table.parts import Chunk, Typed, Wanted
from xformcli.table.table import Member

_RELEASE_EVERY_BYTES = 400 << 20
T = TypeVar("T")
R = TypeVar("R")


class Mergeable(Protocol):
    def merge(self, later: Self) -> None: ...

    def settle(self) -> None:
        """Shrink to the form that a worker sends back."""


State = TypeVar("State", bound=Mergeable)


class Job(ABC, Generic[T]):
    """One pass over the blocks. Jobs are pickled for a cluster's workers."""

    phase: str
    reading: Reading
    wanted: Wanted
    typed: Typed | None = None
    spent: Collection[int] | None = None
    """Set to keep blocks for the next pass: the columns whose text that pass will not need."""
    is_last_pass = False

    @abstractmethod
    def read(self, block: Block) -> T: ...

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        """Raise if what was just found in these columns must stop the run."""


class Fold(Job[Rows], Generic[State]):
    """A pass that reduces batches of rows to states, and merges those in order."""

    batch_rows: int

    @abstractmethod
    def start(self) -> State: ...

    @abstractmethod
    def reduce(self, rows: Rows) -> State: ...


class Progress:
    """Told of each pass and of the bytes done. This one shows nothing."""

    def start(self, phase: str, total: int | None) -> None:
        pass

    def advance(self, amount: int) -> None:
        pass


class _Task(NamedTuple):
    member: int
    number: int
    chunk: Chunk


class Runner:
    """Results never depend on `jobs`: blocks, batches and the order of merges are fixed."""

    def __init__(
        self, jobs: int | None = None, progress: Progress | None = None, keeps_blocks: bool = True
    ) -> None:
        self.jobs = jobs or available_cores()
        self.progress = progress or Progress()
        self._pool = ThreadPoolExecutor(self.jobs) if self.jobs > 1 else None
        self._store = BlockStore(look_ahead=2 * self.jobs + 2)
        self._store.is_full = not keeps_blocks

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._store.close()

    def map(
        self, function: Callable[[T], R], items: Iterable[T], size: Callable[[T], int]
    ) -> Iterator[R]:
        return ordered_map(self._pool, self.jobs, function, items, size)

    def start_phase(self, job: Job[Any], members: Sequence[Member]) -> None:
        sizes = [member.part.size for member in members]
        self.progress.start(job.phase, None if None in sizes else sum(filter(None, sizes)))

    def scan(
        self, job: Job[T], members: Sequence[Member], findings: Findings
    ) -> Iterator[tuple[int, T]]:
        """What the job reads from each block, in order, with the index of the block's member."""
        self.start_phase(job, members)

        def tasks() -> Iterator[_Task]:
            for index, member in enumerate(members):
                for number, chunk in enumerate(self._store.chunks(member, job.wanted)):
                    yield _Task(index, number, chunk)

        def work(task: _Task) -> tuple[_Task, Block, T | CellError]:
            block, will_keep = self._block(job, members[task.member], task)
            try:
                result = job.read(block)
                if will_keep:
                    self._store.put(block, task.number, job.spent or ())
                return task, block, result
            except CellError as error:
                return task, block, error

        rows_before = unreleased = 0
        for task, block, result in self.map(work, tasks(), lambda task: task.chunk.size):
            rows_before *= task.number > 0
            findings.add_block(block, rows_before)
            job.check(findings, sorted({position for position, _ in block.firsts}))
            if isinstance(result, CellError):
                raise result.at(place(block, result.row, rows_before))
            rows_before += block.rows
            if (unreleased := unreleased + task.chunk.size) > _RELEASE_EVERY_BYTES:
                release_freed_memory()
                unreleased = 0
            self.progress.advance(task.chunk.progress)
            yield task.member, result

    def _block(self, job: Job[Any], member: Member, task: _Task) -> tuple[Block, bool]:
        """The block, and whether to keep it."""
        kept = self._store.get(member, task.number, job.reading, job.is_last_pass)
        is_csv = member.part.schema is None
        will_keep = is_csv and job.spent is not None and not (kept or self._store.is_full)
        # Arrow splits a row into all its cells anyway, so keeping them costs little more.
        wanted = None if will_keep else job.wanted
        decoded, parsed = kept or (member.decode(task.chunk, wanted, job.typed), {})
        block = Block(member, task.chunk, decoded, job.reading)
        block.parsed, block.is_first = parsed, task.number == 0
        return block, will_keep

    def fold(self, job: Fold[State], members: Sequence[Member]) -> tuple[State, Findings]:
        """Each member's batches merge first, and then the members, just as on a cluster."""
        findings, total = Findings(), job.start()
        for state in self.fold_each(job, members, findings):
            total.merge(state)
        total.settle()
        return total, findings

    def fold_each(
        self, job: Fold[State], members: Sequence[Member], findings: Findings
    ) -> Iterator[State]:
        every_batch = (
            (index, batch)
            for index, blocks in groupby(
                self.scan(job, members, findings), key=lambda pair: pair[0]
            )
            for batch in batches((rows for _, rows in blocks), job.batch_rows)
        )
        reduced = self.map(
            lambda pair: (pair[0], job.reduce(pair[1])), every_batch, lambda pair: pair[1].size
        )
        for _, states in groupby(reduced, key=lambda pair: pair[0]):
            state = job.start()
            for _, later in states:
                state.merge(later)
            state.settle()
            yield state

    def write_parts(
        self, job: Any, members: Sequence[Member], paths: Sequence[str], findings: Findings
    ) -> None:
        """Write each member, as the write job encodes it, to a file of its own."""
        for index, blocks in groupby(self.scan(job, members, findings), key=lambda pair: pair[0]):
            with open(paths[index], "wb") as stream:
                job.writer_for(members[index]).write(stream, (block for _, block in blocks))
