"""Where a table goes and in which format, from its name and the user's options."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath

from xformcli.core.errors import UsageError, printable
from xformcli.core.options import STANDARD_STREAM, WriteOptions
from xformcli.files.outputs import is_folder
from xformcli.formats import FORMATS, WRITABLE, Format
from xformcli.table import Table

_BY_EXTENSION = {ending: name for name, each in FORMATS.items() for ending in each.extensions}
_COMPRESSIONS = (".gz", ".bz2", ".zst")
_OTHER_FORMATS = {
    "Excel": "xlsx xlsm xlsb xls", "OpenDocument": "ods", "JSON": "json jsonl ndjson geojson",
    "Arrow": "arrow arrows feather ipc", "ORC": "orc", "Avro": "avro", "HDF5": "h5 hdf hdf5",
    "Stata": "dta", "SAS": "sas7bdat xpt", "SPSS": "sav zsav por", "R data": "rds rda rdata fst",
    "MATLAB": "mat", "NetCDF": "nc", "NumPy": "npy npz", "pickle": "pkl pickle joblib",
    "database": "db sqlite sqlite3 duckdb mdb accdb dbf", "ARFF": "arff", "PDF": "pdf",
    "HTML": "html htm", "XML": "xml", "YAML": "yaml yml", "archive": "zip tar tgz 7z rar",
    "xz": "xz lzma", "LZ4": "lz4", "Brotli": "br", "Snappy": "snappy sz",
}  # fmt: skip


@dataclass(frozen=True)
class Destination:
    options: WriteOptions

    def __post_init__(self) -> None:
        if self.is_folder:
            return
        shown, name = printable(self.path), self.named_format
        for other, endings in () if self.options.to else _OTHER_FORMATS.items():
            if _extension(self.path).lstrip(".") in endings.split():
                raise UsageError(
                    f"cannot write {shown}: xform does not write {other} files",
                    "End the name in .csv, .tsv or .parquet, or pass --to.",
                )
        if self.needs_types and (compression_of(self.path) or self.options.out_delimiter):
            raise UsageError(
                f"{shown} is {name}, which takes neither a delimiter nor .gz, .bz2 or .zst"
            )

    @property
    def path(self) -> str:
        return self.options.output

    @property
    def is_folder(self) -> bool:
        return self.path != STANDARD_STREAM and is_folder(self.path)

    @property
    def named_format(self) -> str | None:
        return self.options.to or (None if self.is_folder else _format_of(self.path))

    @property
    def needs_types(self) -> bool:
        return bool(self.named_format and FORMATS[self.named_format].has_types)

    def _format_name(self, table: Table) -> str:
        """Where the user names none, a folder keeps the types of its parts, and a file is text."""
        keeps_types = self.is_folder and table.has_types
        alike = (name for name in WRITABLE if FORMATS[name].has_types == keeps_types)
        return self.named_format or next(alike)

    def format_for(self, table: Table) -> Format:
        return FORMATS[self._format_name(table)]

    def part_names(self, table: Table) -> list[str]:
        """For a folder: each part's path in it, which is the input's with a fitting extension."""
        names, kind = [], self.format_for(table)
        for part in table.parts:
            name = part.placement.relative
            own, compression = _format_of(name.name), compression_of(name.name)
            is_alike = own and FORMATS[own].folder == kind.folder
            wanted = own if is_alike and not self.options.to else self._format_name(table)
            if own != wanted or (compression and kind.has_types):
                stem = name.with_suffix("") if compression else name
                stem = stem.with_suffix("") if own else stem
                ending = "" if kind.has_types else compression or ""
                name = stem.with_name(f"{stem.name}.{wanted}{ending}")
            names.append(str(name))
        commonest, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise UsageError(f"{count} inputs would all be written as {printable(commonest)}")
        return names


def compression_of(path: str) -> str | None:
    ending = PurePath(path.lower()).suffix
    return ending if ending in _COMPRESSIONS else None


def _extension(path: str) -> str:
    return PurePath(path.lower().removesuffix(compression_of(path) or "")).suffix


def _format_of(path: str) -> str | None:
    return _BY_EXTENSION.get(_extension(path))
