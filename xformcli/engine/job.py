"""What a pass gives the engine to run. Jobs are pickled for a cluster's workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from operator import add
from typing import IO, Any, Generic, Protocol, Self, TypeVar

from xformcli.engine.batches import Batch
from xformcli.numbers import NumberReader, Numbers
from xformcli.table import Block, BlockFindings, Findings, Part, Wanted

T = TypeVar("T")


class Job(ABC, Generic[T]):
    """One pass over the blocks."""

    phase: str
    reader: NumberReader
    wanted: Wanted
    numeric: Collection[int] = ()
    """The wanted columns that are to be read as numbers."""
    finds_codes = False
    keeps_numbers = False
    """Whether a later pass will want the same numbers."""

    @abstractmethod
    def read(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> T:
        """A block's value. What else the job sees in it goes into `found`."""

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        """Raise if what was just found in these columns must stop the run."""


RunAll = Callable[[Sequence[Callable[[], None]]], None]
"""Runs independent tasks, perhaps at once."""


class Mergeable(Protocol):
    def merge(self, later: Self, run_all: RunAll) -> None: ...

    def settle(self, run_all: RunAll, is_final: bool) -> None:
        """Shrink to the form that a worker sends back, or to the final one."""


class Sums(list[Any]):
    """The simplest state: arrays or lists, which merge by `+`. It is empty until there are rows."""

    def merge(self, later: "Sums", run_all: RunAll) -> None:
        self[:] = map(add, self, later) if self and later else self or later

    def settle(self, run_all: RunAll, is_final: bool) -> None:
        pass


State = TypeVar("State", bound=Mergeable)


class Fold(Job[Batch], Generic[State]):
    """A pass that reduces batches of rows to states, and merges those in order."""

    batch_rows: int

    @abstractmethod
    def start(self) -> State: ...

    @abstractmethod
    def reduce(self, batch: Batch) -> State: ...


class Write(Protocol):
    def __call__(self, stream: IO[bytes], parts: Sequence[Part], encoded: Iterator[Any], /) -> None:
        """Make one file of a job's values for these parts."""
