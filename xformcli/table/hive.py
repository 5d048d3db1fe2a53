"""The columns that folders such as year=2024/ supply."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePath
from urllib.parse import unquote

import pyarrow as pa

from xformcli.core.errors import DataError, printable
from xformcli.table import buffers, text
from xformcli.table.parts import Part

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


def keys_in(path: PurePath) -> dict[str, str | None]:
    return {
        unquote(key): None if value == _HIVE_NULL else unquote(value)
        for key, equals, value in (folder.partition("=") for folder in path.parent.parts)
        if key and equals
    }


def folder_columns(
    parts: Sequence[Part], paths: Sequence[PurePath], keys: Collection[str]
) -> dict[str, pa.Array]:
    """Each column's value for each part."""
    first, by_part = parts[0], []
    for part, path in zip(parts, paths, strict=True):
        below = keys_in(path)
        every = keys_in(PurePath(getattr(part.source, "path", ""))) if keys else below
        used = [key for key in every if (key in below or key in keys) and key not in first.names]
        by_part.append({key: every[key] for key in used})
        if by_part[-1].keys() != by_part[0].keys():
            raise DataError(
                f"{printable(part.name)} is not under the same key=value folders "
                f"as {printable(first.name)}"
            )
    columns = {}
    for key in by_part[0]:
        labels = [found[key] for found in by_part]
        cells = buffers.from_cells([None if each is None else text.encode(each) for each in labels])
        whole = all(each is None or _INTEGER.fullmatch(each) for each in labels)
        columns[key] = (
            cells if first.convention else cells.cast(pa.int64() if whole else pa.string())
        )
    return columns
