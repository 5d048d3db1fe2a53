"""The keys of `--by`: how they are stored, and which stored key a new one stands for."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from decimal import Context, Decimal
from functools import lru_cache

from xformcli.core import limits
from xformcli.core.errors import DataError, quote
from xformcli.core.names import is_undecoded
from xformcli.table.parts import Block
from xformcli.table.table import Storage, storage_of

_FRACTION = re.compile(r"-?(0|[1-9]\d*)((\.\d+)?e[+-]\d{1,3}|\.\d+|,(?!\d{3}$)\d+)", re.ASCII)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)?")
_ZERO_PADDED = re.compile(r"0\d{1,30}", re.ASCII)
_WHOLE = re.compile(r"-?\d+[.,]0+")


@lru_cache(maxsize=limits.GROUPS)
def meaning(label: str) -> str:
    """One spelling for a key, whether CSV, Parquet or pandas holds it and with whichever type."""
    if _FRACTION.fullmatch(label) or _ZERO_PADDED.fullmatch(label):
        return f"{Decimal(label.replace(',', '.')).normalize(Context(prec=len(label))):f}"
    if moment := _MOMENT.fullmatch(label):
        day, time, fraction, zone = moment.groups("")
        time += fraction.rstrip("0").rstrip(".")
        zone = "Z" if zone in ("+00:00", "+0000") else zone.replace(":", "")
        return day if time + zone == "00:00:00" else f"{day} {time}{zone}"
    return label.lower() if label in ("True", "False", "TRUE", "FALSE") else label


def _untyped_key(cell: str) -> str:
    """With no type to go by, 01 and 1 may be two codes, and 3.1 and 3.10 two versions."""
    may_differ = _ZERO_PADDED.fullmatch(cell) or _FRACTION.fullmatch(cell)
    return cell if may_differ and not _WHOLE.fullmatch(cell) else meaning(cell)


def key_to_store(block: Block, position: int) -> Callable[[str], str]:
    if block.part.convention:
        return _untyped_key
    kind = getattr(block.cells(position), "type", None)
    return str if kind and storage_of(kind) is Storage.STRINGS else meaning


class KeyMatcher:
    """Gives the stored key for one that arrives: itself, or else the one that means the same."""

    def __init__(self, stored: Collection[str], is_exact: bool) -> None:
        self._stored, self._is_exact = stored, is_exact
        self._encodings = {is_undecoded(key) for key in stored if not key.isascii()}
        meanings = Counter(map(meaning, stored))
        self._by_meaning = {meaning(key): key for key in stored if meanings[meaning(key)] == 1}

    def __call__(self, label: str, is_text: bool) -> str:
        if not label.isascii() and self._encodings == {not is_undecoded(label)}:
            raise DataError(
                f"the group {quote(label)} is in another encoding than the fitted groups",
                "Pass --encoding wherever a file is not UTF-8, to fit as well as here.",
            )
        if label in self._stored or (self._is_exact and is_text):
            return label
        return self._by_meaning.get(meaning(label), meaning(label))
