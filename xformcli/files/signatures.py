"""What a file is, going by its first bytes."""

import codecs
import re

from xformcli.core.errors import DataError, printable

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d(1AY&|\x17rE8)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame
}
# UTF-32's mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-8": codecs.BOM_UTF8,
}
_EXPORT = "Save or export it as CSV or Parquet."
_UNPACK = "Unpack it first; xform reads only text that is compressed with gzip, bzip2 or zstd."
_OTHER_KINDS = [
    (rb"PK\x03\x04.*(\[Content_Types\]|xl/|docProps/|_rels/)", "an Excel workbook", _EXPORT),
    (rb"PK\x03\x04.*opendocument", "an OpenDocument spreadsheet", _EXPORT),
    (rb"PK\x03\x04", "a zip archive or an Excel workbook", f"{_UNPACK} {_EXPORT}"),
    (rb"\xd0\xcf\x11\xe0", "an Excel 97-2003 workbook", _EXPORT),
    (rb"\xfd7zXZ", "compressed with xz", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb"\x1f\x9d|LZIP\x01|\x89LZO|\xff\x06\0\0sNaPpY", "compressed in another way", _UNPACK),
    (rb".{257}ustar[\x00 ]", "a tar archive", _UNPACK),
    (rb"PAR1[\x00-\x08\x15-\x19]", "a Parquet file inside a compressed one", _UNPACK),
    (rb"%PDF-", "a PDF document", _EXPORT),
    (rb"PARE.{0,16}[\x00-\x08]", "an encrypted Parquet file", "Decrypt it first."),
    (rb"ARROW1|FEA1\x00|\xff{4}", "an Arrow or Feather file", _EXPORT),
    (rb"ORC.{0,16}[\x00-\x08]", "an ORC file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", "a Stata file", _EXPORT),
    (rb"\x00{12}\xc2\xea\x81|HEADER RECORD\*{7}|\*\*COMPRESSED\*\*", "a SAS file", _EXPORT),
    (rb"\$FL[23]@|.{40}ASCII SPSS PORT FILE", "an SPSS file", _EXPORT),
    (rb"RD[ABX][23]\n[ABX]\n|[BX]\n(\0\0\0[\x02\x03]|[\x02\x03]\0\0\0)", "an R data file", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb".{8}DUCK.\x00", "a DuckDB database", _EXPORT),
    (rb"\x00\x01\0\0Standard (Jet|ACE)", "an Access database", _EXPORT),
    (rb"SQLite format 3", "an SQLite database", _EXPORT),
    (rb"\x89HDF", "an HDF5 file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", _EXPORT),
    (rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:', "JSON", _EXPORT),
    (rb"(?i)\s*<(!doctype|html|table|\?xml)", "an HTML or XML page", _EXPORT),
    (rb"version https://git-lfs", "a Git LFS pointer", "Run git lfs pull."),
    (
        rb"[^\n\r]*\x00",
        "binary, or UTF-16 with no byte order mark",
        "For UTF-16, pass --encoding utf-16-le.",
    ),
]


def marked_compression(head: bytes) -> str | None:
    return next((name for name, start in _COMPRESSIONS.items() if re.match(start, head)), None)


def marked_encoding(head: bytes) -> str | None:
    return next((name for name, mark in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def refuse_other_kinds(name: str, head: bytes) -> None:
    for start, kind, hint in _OTHER_KINDS:
        if re.match(start, head[:4096], re.DOTALL):
            raise DataError(f"{printable(name)} is {kind}, not CSV or Parquet", hint)
