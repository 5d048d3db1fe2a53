"""The registry of file formats. Each is a folder here, imported when it is first used.

A folder's `reader.py` has `open_parts`, and its `writer.py`, if it can be written, `make_writer`.
`protocol.py` describes the two.
"""

from importlib import import_module
from typing import Any, NamedTuple


class Format(NamedTuple):
    folder: str
    signature: bytes
    """A pattern for a file's first bytes."""
    extensions: tuple[str, ...] = ()
    """Of the outputs that get this format. With none, it is only read."""
    has_types: bool = True

    def module(self, name: str) -> Any:
        return import_module(f"{__name__}.{self.folder}.{name}")


# An input has the first format whose signature it matches.
FORMATS = {
    "parquet": Format("parquet", rb"PAR1[\x00-\x08\x15-\x19]", (".parquet", ".pq")),
    "csv": Format("csv", b"", (".csv", ".txt"), has_types=False),
    "tsv": Format("csv", b"", (".tsv",), has_types=False),
}
WRITABLE = sorted(name for name, each in FORMATS.items() if each.extensions)
