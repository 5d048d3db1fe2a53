"""The signals that stop a run."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
STOPPING = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


@contextmanager
def signals_held() -> Iterator[None]:
    """Put them off until the block ends, for work that must be done whole."""
    caught: list[int] = []
    handlers = {}
    with suppress(ValueError):  # only the main thread handles signals
        for number in STOPPING:
            handlers[number] = signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for held in caught:
            signal.raise_signal(held)
