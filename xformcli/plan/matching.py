"""The columns that a COLUMNS argument names."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from xformcli.core.errors import UsageError, quote
from xformcli.core.names import Names, folded

_GLOB = re.compile(r"[*?\[]")


class Match(NamedTuple):
    exact: list[int]
    globbed: list[int]


def match_columns(columns: str, index: Names, flag: str) -> Match:
    """The columns that a COLUMNS argument names, and those that its globs cover."""
    match = Match([], [])
    for item in (
        [columns]
        if columns in index.exact or ("," in columns and index.candidates(columns))
        else columns.split(",")
    ):
        if not item.strip() and item != columns:
            continue
        if (position := index.find(item)) is not None:
            match.exact.append(position)
        elif covered := _GLOB.search(item) and _covered(item.strip(), index.names):
            match.globbed.extend(covered)
        else:
            raise UsageError(f"{flag}: no column matches {quote(item)}", index.hint(item))
    if not (match.exact or match.globbed):
        raise UsageError(f"{flag}: no column matches {quote(columns)}", index.hint(columns))
    return match


def _covered(glob: str, names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if fnmatchcase(name, glob)] or [
        at for at, name in enumerate(names) if fnmatchcase(folded(name), folded(glob))
    ]


def named_columns(arguments: Sequence[str], index: Names, flag: str) -> list[int]:
    matches = [match_columns(argument, index, flag) for argument in arguments]
    return list(dict.fromkeys(at for match in matches for at in match.exact + match.globbed))
