"""Matching a name that a user typed, or that a params file holds, to a table's columns."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from xformcli.core.errors import UsageError, XformError, listing, quote, suggestion

_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_ASCII = re.compile("[^\x00-\x7f]")


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def is_undecoded(name: str) -> bool:
    """Whether the name has bytes that are not UTF-8."""
    return bool(_UNDECODED.search(name))


def _outline(name: str) -> str:
    """What is known of a name whose encoding is not: its ASCII letters, and where the rest are."""
    return _NOT_ASCII.sub("?", unicodedata.normalize("NFC", name)).strip().lower()


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.exact: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self.exact[name].append(position)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        loose = defaultdict(list)
        for position, name in enumerate(self.names):
            loose[folded(name)].append(position)
            if not name.isascii():
                loose[f"\0{is_undecoded(name)}{_outline(name)}"].append(position)
        return loose

    def candidates(self, name: str) -> list[int]:
        """Columns with this name; else those that differ in case, outer spaces or encoding."""
        return (
            self.exact.get(name)
            or self._loose.get(folded(name))
            or self._loose.get(f"\0{not is_undecoded(name)}{_outline(name)}", [])
        )

    def find(self, name: str, error: type[XformError] = UsageError) -> int | None:
        found = self.candidates(name)
        if len(found) > 1:
            raise error(
                f"{quote(name)} could be any of {len(found)} columns: "
                f"{listing(self.names[position] for position in found)}",
                "Give the exact name, or rename duplicate columns in the file.",
            )
        return found[0] if found else None

    def hint(self, name: str) -> str:
        hint = suggestion(name, self.names)
        if any(map(is_undecoded, self.names)):
            hint += " The header is not UTF-8; name its encoding with --encoding."
        elif len(self.names) == 1 or any(each.startswith("#") for each in self.names[:1]):
            hint += " If the header is further down, pass --skip N."
        return hint
