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


def match_columns(columns: str | Sequence[str], index: Names, flag: str) -> Match:
    """The columns that COLUMNS arguments name, and those that their globs cover."""
    match, arguments = Match([], []), [columns] if isinstance(columns, str) else columns
    for item in (item for argument in arguments for item in _items(argument, index)):
        if (position := index.find(item)) is not None:
            match.exact.append(position)
        elif covered := _GLOB.search(item) and _covered(item.strip(), index.names):
            match.globbed.extend(covered)
        else:
            raise UsageError(f"{flag}: no column matches {quote(item)}", index.hint(item))
    return match


def _items(columns: str, index: Names) -> list[str]:
    """Split at commas, but for those within a name whose pieces would match nothing."""
    if columns in index.exact or ("," in columns and index.candidates(columns)):
        return [columns]
    items = columns.split(",")
    if not all(index.candidates(each) or _GLOB.search(each) for each in items if each.strip()):
        whole = sorted((re.escape(name) for name in index.exact if "," in name), reverse=True)
        items = re.findall(f"(?:^|,)({'|'.join([*whole, '[^,]*'])})(?=,|$)", columns)
    return [each for each in items if each.strip()] or [columns]


def _covered(glob: str, names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if fnmatchcase(name, glob)] or [
        at for at, name in enumerate(names) if fnmatchcase(folded(name), folded(glob))
    ]


def named_columns(arguments: Sequence[str], index: Names, flag: str) -> list[int]:
    matches = [match_columns(argument, index, flag) for argument in arguments]
    return list(dict.fromkeys(at for match in matches for at in match.exact + match.globbed))
