"""A source as text: decompressed, and in UTF-8."""

from collections.abc import Generator
from contextlib import closing
from io import TextIOWrapper
from typing import IO

import pyarrow as pa

from xformcli.core import limits
from xformcli.core.errors import DataError, printable
from xformcli.files import signatures
from xformcli.files.sources import Source
from xformcli.formats.csv.cutting import count_lines

_HEAD_BYTES, _HEAD_LINES = 1 << 16, 8


class Text:
    """A source's bytes, decompressed, and as UTF-8 if its encoding is known."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        with source.open(peek=True) as raw:
            magic = raw.read(16)
        self.compression = signatures.marked_compression(magic)
        if self.compression:
            with source.open(peek=True) as raw:
                magic = self._decompressed(raw).read(8)
        self.encoding = signatures.marked_encoding(magic) or encoding or "utf-8"

    def _decompressed(self, raw: IO[bytes]) -> IO[bytes]:
        return pa.CompressedInputStream(raw, self.compression) if self.compression else raw

    def pieces(self, size: int, peek: bool = False) -> Generator[tuple[bytes, int]]:
        """Pieces of the text, each with how far into the source the reading has come."""
        with self.source.explaining_errors(), self.source.open(peek) as raw:
            stream = self._decompressed(raw)
            if self.encoding == "utf-8":
                while piece := stream.read(size):
                    yield piece, raw.tell()
            else:
                with TextIOWrapper(stream, self.encoding, newline="") as decoded:
                    while characters := decoded.read(size):
                        yield characters.encode(), raw.tell()

    def head(self, lines: int) -> bytes:
        """At least the first few lines and `lines` more, all whole."""
        taken, seen, size = list[bytes](), 0, 0
        with closing(self.pieces(_HEAD_BYTES, peek=True)) as pieces:
            for piece, _ in pieces:
                if not taken:
                    signatures.refuse_other_kinds(self.source.name, piece)
                taken.append(piece)
                seen, size = seen + count_lines(piece), size + len(piece)
                if size > limits.ROW_BYTES * (seen + 1):
                    raise row_too_long(self.source.name, seen + 1)
                enough = seen > lines + _HEAD_LINES or (seen > lines and size > limits.ROW_BYTES)
                if enough and size >= _HEAD_BYTES:
                    head = b"".join(taken)
                    return head[: max(head.rfind(b"\n"), head.rfind(b"\r", 0, -1)) + 1]
        return b"".join(taken)


def row_too_long(name: str, line: int) -> DataError:
    return DataError(
        f"{printable(name)}, line {line}: the row is longer than the limit of "
        f"{limits.ROW_BYTES >> 20} MB",
        "Look for a quote that opens on this line and is never closed.",
    )
