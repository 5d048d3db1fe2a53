"""From INPUT arguments (files, folders, globs, s3:// URLs) to sources, in sorted order."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any, NamedTuple

from xformcli.core.errors import DataError, UsageError, printable
from xformcli.core.options import STANDARD_STREAM
from xformcli.files.sources import FileSource, Source, local_source

S3 = "s3://"
SIDECAR_SUFFIX = ".xform.json"
_MAGIC = re.compile(r"[*?\[]")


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
    filesystem, path = _s3_filesystem(argument)
    return FileSource(argument, path, None, filesystem)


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
    return os.path.abspath(root), [each for each in map(local_source, kept) if each.size != 0]


def _files_below(path: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise DataError(f"cannot list {printable(error.filename)}: {error.strerror}")

    if not os.path.isdir(path):
        yield path
        return
    for folder, _, names in os.walk(path, onerror=refuse, followlinks=True):
        yield from (os.path.join(folder, name) for name in names)


def _s3_filesystem(url: str) -> tuple[Any, str]:
    from pyarrow import fs

    path = url.removeprefix(S3).rstrip("/")
    # Arrow's constructor reads the credentials and the region, but not the endpoint.
    if endpoint := os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
        return fs.S3FileSystem(endpoint_override=endpoint), path
    with _explaining_s3_errors(url):
        return fs.FileSystem.from_uri(S3 + path.partition("/")[0])[0], path


@contextmanager
def _explaining_s3_errors(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise DataError(
            f"cannot reach {printable(url)}: {printable(str(error))}",
            "Check AWS_ACCESS_KEY_ID or AWS_PROFILE, AWS_REGION and AWS_ENDPOINT_URL.",
        ) from error


def _list_s3(url: str) -> tuple[str, list[Source]]:
    from pyarrow import fs

    filesystem, pattern = _s3_filesystem(url)
    root = _before_magic(pattern)
    with _explaining_s3_errors(url):
        if root == pattern and (info := filesystem.get_file_info(root)).is_file:
            return os.path.dirname(root), [FileSource(url, root, info.size, filesystem)]
        selector = fs.FileSelector(root, allow_not_found=True, recursive=True)
        infos = filesystem.get_file_info(selector)
    return root, [
        FileSource(S3 + info.path, info.path, info.size, filesystem)
        for info in infos
        if info.is_file
        and info.size
        and _holds_data(info.path[len(root) + 1 :])
        and _matches(info.path.split("/"), pattern.split("/"))
    ]


def _matches(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether a key, or a folder above it, matches a glob: * stays in one folder, ** spans any."""
    if not patterns:
        return True
    if patterns[0] == "**":
        return any(_matches(parts[skip:], patterns[1:]) for skip in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:])
