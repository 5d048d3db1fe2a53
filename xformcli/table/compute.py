"""`pyarrow.compute`, imported at its first use. Most Parquet runs need none, and save 30 ms."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    return getattr(import_module("pyarrow.compute"), name)
