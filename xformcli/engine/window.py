"""An ordered map over threads, whose look-ahead is bounded in bytes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_BYTES_A_JOB = 12 << 20


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    pool: Executor | None,
    jobs: int,
    function: Callable[[T], R],
    items: Iterable[T],
    size: Callable[[T], int],
) -> Iterator[R]:
    if pool is None:
        yield from map(function, items)
        return
    pending: deque[tuple[Future[R], int]] = deque()
    held = 0
    try:
        for item in items:
            pending.append((pool.submit(function, item), size(item)))
            held += pending[-1][1]
            del item
            while len(pending) > 2 * jobs or (len(pending) > 1 and held > jobs * _BYTES_A_JOB):
                held -= pending[0][1]
                yield pending.popleft()[0].result()
        while pending:
            yield pending.popleft()[0].result()
    finally:
        for future, _ in pending:
            future.cancel()
