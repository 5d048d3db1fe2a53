"""Running tasks ahead of their turn, and taking the results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    submit: Callable[[T], Any],
    items: Iterable[T],
    most: int,
    size: Callable[[T], int] = lambda _: 0,
    most_bytes: int = 0,
) -> Iterator[Any]:
    """Each item's future, with at most `most` others out, and those of at most `most_bytes`."""
    pending: deque[tuple[Any, int]] = deque()
    held = 0
    try:
        for item in items:
            pending.append((submit(item), size(item)))
            held += pending[-1][1]
            del item
            while len(pending) > most or (len(pending) > 1 and held > most_bytes):
                held -= pending[0][1]
                yield pending.popleft()[0]
        while pending:
            yield pending.popleft()[0]
    finally:
        for future, _ in pending:
            future.cancel()
