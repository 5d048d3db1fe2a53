"""From INPUT arguments (files, folders, globs, s3:// URLs) to sources, in sorted order."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from itertools import product
from pathlib import PurePath
from typing import NamedTuple

from xformcli.core.errors import DataError, UsageError, printable, quote
from xformcli.core.options import STANDARD_STREAM
from xformcli.files.sources import FileSource, Source, local_source

S3 = "s3://"
SIDECAR_SUFFIX = ".xform.json"
MARKER = ".xform-parts"
"""In an output folder, it lists the files that xform wrote."""
_MAGIC = re.compile(r"[*?\[]")
# These tables keep deleted and overwritten rows in their files. Only their logs say which.
_LOGS = {
    "a Delta": "_delta_log",
    "a Hudi": ".hoodie",
    "an Iceberg": "metadata/[v0-9]*.metadata.json*",
}


class Listed(NamedTuple):
    source: Source
    relative: PurePath
    """Its path below the folder that all the inputs share."""


def list_inputs(arguments: Sequence[str]) -> list[Listed]:
    arguments = arguments or [STANDARD_STREAM]
    found: dict[str, Source] = {}
    roots = []
    for argument in arguments:
        root, sources = _list_s3(argument) if argument.startswith(S3) else _list_local(argument)
        if not sources:
            raise DataError(f"{printable(argument)} matches no file with data")
        roots.append(root)
        for source in sources:
            path = source.path if isinstance(source, FileSource) else source.name
            if found.setdefault(path, source) is not source:
                raise UsageError(f"{printable(source.name)} is named twice among the inputs")
    # Several names may be a glob that the shell expanded. One file alone is read as asked.
    if len(arguments) > 1 or not os.path.isfile(arguments[0]):
        local = (path for path, each in found.items() if not each.name.startswith(S3))
        folders = folders_above(map(os.path.realpath, filter(os.path.isfile, local)))
        _refuse_logged_tables(folders, lambda folder, log: bool(glob.glob(log, root_dir=folder)))
    shared = len(os.path.commonprefix([PurePath(root).parts for root in roots]))  # noqa: RUF071
    return [
        Listed(source, PurePath(*PurePath(path).parts[shared:]))
        if isinstance(source, FileSource)
        else Listed(source, PurePath("part"))
        for path, source in sorted(found.items(), key=lambda item: PurePath(item[0]).parts)
    ]


def single_source(argument: str) -> Source:
    if not argument.startswith(S3):
        return local_source(argument)
    from xformcli.files import s3

    path = argument.removeprefix(S3).rstrip("/")
    with s3.explaining_errors(argument):
        return FileSource(argument, path, None, s3.connect(path.partition("/")[0]))


def folders_above(paths: Iterable[str]) -> set[str]:
    folders = set()
    for path in paths:
        while (path := os.path.dirname(path)) and path not in folders:
            folders.add(path)
    return folders


def _refuse_logged_tables(folders: Iterable[str], holds: Callable[[str, str], bool]) -> None:
    for folder, (kind, log) in product(sorted(folders), _LOGS.items()):
        with suppress(OSError):  # a folder above the input may be closed to this user
            if holds(folder, log):
                raise DataError(
                    f"{printable(folder)} is {kind} table, whose files also hold deleted rows",
                    "Export its current rows to Parquet with a tool that reads its log.",
                )


def _refuse_earlier_outputs(paths: Sequence[str], exists: Callable[[str], bool]) -> None:
    """A folder of outputs alone is fine, as for `invert`."""
    outputs = [
        path
        for path in sorted(paths)
        if exists(path + SIDECAR_SUFFIX)
        or any(exists(f"{folder}/{MARKER}") for folder in folders_above([path]))
    ]
    if 0 < len(outputs) < len(paths):
        raise DataError(
            f"{printable(outputs[0])} is an earlier output of xform, and lies among the inputs",
            "Move it away, or name the inputs one by one.",
        )


def _holds_data(relative: str) -> bool:
    """Not hidden, not a marker such as _SUCCESS, and not a params file. _a=1/ is a Hive folder."""
    hidden = any(
        part.startswith(".") or (part.startswith("_") and "=" not in part)
        for part in PurePath(relative).parts
    )
    return not hidden and not relative.endswith((".crc", "_$folder$", SIDECAR_SUFFIX))


def _before_magic(pattern: str) -> str:
    magic = _MAGIC.search(pattern)
    return os.path.dirname(pattern[: magic.start()]) if magic else pattern


def _list_local(argument: str) -> tuple[str, list[Source]]:
    if os.path.isdir(argument):
        root, matches = argument, [argument]
    elif _MAGIC.search(argument) and not os.path.lexists(argument):
        root, matches = _before_magic(argument), glob.glob(argument, recursive=True)
    else:
        return os.path.dirname(os.path.abspath(argument)), [local_source(argument)]
    paths = {os.path.normpath(path) for match in matches for path in _files_below(match)}
    asks_for_hidden = os.path.basename(argument).startswith(("_", "."))
    named = set(map(os.path.normpath, matches)) if asks_for_hidden else set()
    kept = [
        each for each in paths if each in named or _holds_data(os.path.relpath(each, root or "."))
    ]
    sources = [each for each in map(local_source, kept) if each.size != 0]
    _refuse_earlier_outputs([each.name for each in sources], cache(os.path.exists))
    return os.path.abspath(root), sources


def _files_below(path: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise DataError(f"cannot list {printable(error.filename)}: {error.strerror}")

    if not os.path.isdir(path):
        yield path
        return
    for folder, _, names in os.walk(path, onerror=refuse, followlinks=True):
        yield from (os.path.join(folder, name) for name in names)


def _list_s3(url: str) -> tuple[str, list[Source]]:
    from xformcli.files import s3

    pattern = url.removeprefix(S3).rstrip("/")
    bucket = pattern.partition("/")[0]
    with s3.explaining_errors(url):
        filesystem = s3.connect(bucket)
        if (named := filesystem.get_file_info(pattern)).is_file:
            return os.path.dirname(pattern), [FileSource(url, pattern, named.size, filesystem)]
        root = pattern if s3.exists(named) else _before_magic(pattern)
        infos = {info.path: info for info in s3.entries(filesystem, root, recursive=True)}
        if not (infos or s3.exists(filesystem.get_file_info(bucket))):
            raise DataError(f"{printable(url)}: the bucket {quote(bucket)} does not exist")
    kept = [
        path
        for path, info in infos.items()
        if info.size
        and _holds_data(path[len(root) + 1 :])
        and (root == pattern or _matches(path.split("/"), pattern.split("/")))
    ]

    def holds(folder: str, log: str) -> bool:
        top = f"{folder}/{log.partition('/')[0]}"
        is_worth_asking = top in infos or len(folder) < len(root)
        paths = (info.path for info in s3.entries(filesystem, top)) if is_worth_asking else ()
        return any(_matches(path[len(folder) + 1 :].split("/"), log.split("/")) for path in paths)

    _refuse_logged_tables(folders_above(kept), holds)
    _refuse_earlier_outputs(kept, infos.__contains__)
    return root, [FileSource(S3 + path, path, infos[path].size, filesystem) for path in kept]


def _matches(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether a key, or a folder above it, matches a glob: * stays in one folder, ** spans any."""
    if not patterns:
        return True
    if patterns[0] == "**":
        return any(_matches(parts[skip:], patterns[1:]) for skip in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:])
