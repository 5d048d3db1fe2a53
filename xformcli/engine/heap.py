"""Tuning glibc's allocator for a process that works through large buffers."""

import ctypes
import sys

import pyarrow as pa

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MOST_ARENAS = -1, -3, -8


def _call(function: str, *arguments: int) -> None:
    if found := sys.platform == "linux" and getattr(ctypes.CDLL(None), function, None):
        found(*arguments)


def reuse_freed_memory() -> None:
    """Otherwise each large buffer goes back to the kernel, which must zero it for the next."""
    _call("mallopt", _MOST_ARENAS, 1)  # what one thread frees, another can use
    _call("mallopt", _TRIM_THRESHOLD, 64 << 20)
    _call("mallopt", _MMAP_THRESHOLD, 32 << 20)


def release_freed_memory() -> None:
    """Now and then, or the holes between buffers would add up over a long run."""
    pa.default_memory_pool().release_unused()
    _call("malloc_trim", 0)
