"""Where a table goes and in which format, from its name and the user's options."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePath

from xformcli.core.errors import UsageError, printable
from xformcli.files.outputs import is_folder
from xformcli.files.sources import STANDARD_STREAM
from xformcli.formats.csv.cutting import Syntax
from xformcli.formats.csv.layout import Dialect
from xformcli.formats.csv.writer import COMPRESSORS
from xformcli.numbers.spelling import POINT
from xformcli.table.table import Table

PARQUET = "parquet"
_FORMATS = {".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".parquet": PARQUET, ".pq": PARQUET}
_OTHER_FORMATS = (
    ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".orc", ".avro", ".h5",
    ".pkl", ".npy", ".html", ".xml", ".zip", ".xz", ".lz4",
)  # fmt: skip


@dataclass(frozen=True)
class Destination:
    path: str = STANDARD_STREAM
    to: str | None = None
    delimiter: str | None = None

    def __post_init__(self) -> None:
        if self.is_folder:
            return
        kind, compression = _kind_and_compression(self.path)
        shown = printable(self.path)
        if not self.to and PurePath(self.path).suffix.lower() in _OTHER_FORMATS:
            raise UsageError(
                f"cannot write {shown}: xform does not write that format",
                "End the name in .csv, .tsv or .parquet, or pass --to.",
            )
        if (self.to or kind) == PARQUET and (compression or self.delimiter):
            raise UsageError(
                f"{shown} is Parquet, which takes neither a delimiter nor .gz, .bz2 or .zst"
            )

    @property
    def is_folder(self) -> bool:
        return self.path != STANDARD_STREAM and is_folder(self.path)

    @property
    def compression(self) -> str | None:
        return compression_of(self.path)

    @property
    def named_format(self) -> str | None:
        return self.to or (None if self.is_folder else _kind_and_compression(self.path)[0])

    def is_parquet(self, table: Table) -> bool:
        keeps_parquet = self.is_folder and not self.to and table.schema is not None
        return keeps_parquet or self.named_format == PARQUET

    def dialect(self, table: Table, marks: Collection[str]) -> Dialect:
        """`marks` are the selected columns' decimal marks, which outrank the rest of the file's."""
        dialect = table.dialect or Dialect()
        implied = "\t" if self.named_format == "tsv" else "," if self.to == "csv" else None
        delimiter = (self.delimiter or implied or "").encode() or dialect.syntax.delimiter
        mark = next(iter(marks)) if table.dialect and len(set(marks)) == 1 else dialect.decimal
        to_commas = delimiter == b"," != dialect.syntax.delimiter
        return replace(dialect, syntax=Syntax(delimiter), decimal=POINT if to_commas else mark)

    def part_names(self, table: Table) -> list[str]:
        """For a folder: each part's path in it, which is the input's with a fitting extension."""
        names = []
        for member in table.members:
            name = member.relative
            kind, compression = _kind_and_compression(name.name)
            wanted = (
                PARQUET
                if self.is_parquet(table)
                else self.to or (kind != PARQUET and kind) or "csv"
            )
            if kind != wanted or (compression and wanted == PARQUET):
                stem = name.with_suffix("") if compression else name
                stem = stem.with_suffix("") if kind else stem
                ending = "" if wanted == PARQUET else compression or ""
                name = stem.with_name(f"{stem.name}.{wanted}{ending}")
            names.append(str(name))
        commonest, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise UsageError(f"{count} inputs would all be written as {printable(commonest)}")
        return names


def compression_of(path: str) -> str | None:
    return _kind_and_compression(path)[1]


def _kind_and_compression(path: str) -> tuple[str | None, str | None]:
    name = PurePath(path.lower())
    if name.suffix in COMPRESSORS:
        return _FORMATS.get(name.with_suffix("").suffix), name.suffix
    return _FORMATS.get(name.suffix), None
