"""Each row's group, whatever type holds its key.

A key is cast to text. Unless it was fitted as text, it is looked up among the ways that engines
write the stored keys.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from xformcli.numbers.spelling import POINT, read_cell
from xformcli.params import GroupKey, Params
from xformcli.sql.layers import Layers
from xformcli.table.keys import meaning
from xformcli.table.text import encode

# 7.50 means 7.5, 7.0 and 007 mean 7, but 01.50 is only a code.
_WITHOUT_ZEROS = """
WHEN {0} LIKE '%_.%0' AND LTRIM(RTRIM({0}, '0123456789'), '-0123456789') = '.'
  AND LTRIM({0}, '-') NOT LIKE '0_%.%' THEN RTRIM(RTRIM({0}, '0'), '.')
WHEN {0} LIKE '0%' AND LTRIM({0}, '0123456789') = '' THEN COALESCE(NULLIF(LTRIM({0}, '0'), ''), '0')
"""
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)\.?(\d*)(Z|[+-]\d{4})?)?")
# Engines write NaN for a missing float, and SQLite holds true and false as numbers.
_OTHER_WORDS = {"": ("nan", "NaN"), "true": ("True", "TRUE", "1"), "false": ("False", "FALSE", "0")}


def group_number(layers: Layers, params: Params, keys: Sequence[GroupKey]) -> str:
    """Name the place of each row's key in `keys`, counting from 1. Any other key has 0."""
    dialect, codes, code_of = layers.dialect, [], []
    for name, labels in zip(params.by, zip(*keys, strict=True), strict=True):
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels), 1)}
        text = layers.let(dialect.as_text(layers.source(name)))
        find = Layers.lookup if name in params.text_keys else _by_meaning
        codes.append(find(layers, text, numbers))
        code_of.append(numbers)
    if len(codes) == 1:
        return codes[0]
    joined = dialect.as_text(codes[0])
    for code in codes[1:]:
        joined = dialect.spell("{0} || ',' || {1}", joined, dialect.as_text(code))
    texts = (",".join(str(code_of[at][label]) for at, label in enumerate(key)) for key in keys)
    return layers.lookup(joined, {text: number for number, text in enumerate(texts, 1)})


def _by_meaning(layers: Layers, text: str, numbers: Mapping[str, int]) -> str:
    """As `KeyMatcher`: the stored key that is written so, or else the only one that means it."""
    meanings = Counter(map(meaning, numbers))
    sole = {meaning(key): number for key, number in numbers.items() if meanings[meaning(key)] == 1}
    others = {spelling: number for key, number in sole.items() for spelling in _spellings(key)}
    rivals = ", ".join(layers.dialect.literal(key) for key in numbers if meaning(key) not in sole)
    as_written = "WHEN {0} IN ({1}) THEN {0}" if rivals else ""
    text = layers.dialect.spell(f"CASE {as_written} {_WITHOUT_ZEROS} ELSE {{0}} END", text, rivals)
    return layers.lookup(text, {**others, **sole, **numbers})


def _spellings(label: str) -> Iterator[str]:
    yield from _OTHER_WORDS.get(label, ())
    if (number := read_cell(encode(label)).values.get(POINT)) is not None:
        short = f"{number:.15g}"
        if meaning(repr(number)) == label and (short != label or "." in label):
            in_sqlite = short if "." in short else short.replace("e", ".0e")
            yield from (repr(number), short, in_sqlite)
    if moment := _MOMENT.fullmatch(label):
        day, time, fraction, zone = moment.groups("")
        offset = "+0000" if zone == "Z" else zone
        zones = {zone, offset, re.sub(r"(..)$", r":\1", offset), offset.removesuffix("00")}
        for digits in {fraction, *(fraction.ljust(length, "0") for length in (3, 6, 9))}:
            clock = f"{time or '00:00:00'}.{digits}".rstrip(".")
            yield from (f"{day}{mark}{clock}{each}" for mark in " T" for each in zones)
