"""Each row's group, whatever type holds its key.

A key is cast to text, and looked up among the ways that engines write the stored keys.
"""

import re
from collections.abc import Iterator, Sequence

from xformcli.numbers.spelling import POINT, read_cell
from xformcli.params.model import GroupKey
from xformcli.sql.layers import Layers
from xformcli.table.labels import group_label
from xformcli.table.text import encode

# 7.50 is 7.5 and 7.0 is 7, but a code such as 01.50 stays as it is.
_WITHOUT_TRAILING_ZEROS = (
    "CASE WHEN {0} LIKE '%_.%0' AND LTRIM(RTRIM({0}, '0123456789'), '-0123456789') = '.' "
    "AND LTRIM({0}, '-') NOT LIKE '0_%.%' THEN RTRIM(RTRIM({0}, '0'), '.') ELSE {0} END"
)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)\.?(\d*)(Z|[+-]\d{4})?)?")
# Engines write NaN for a missing float, and SQLite holds true and false as numbers.
_OTHER_WORDS = {"": ("nan", "NaN"), "true": ("True", "TRUE", "1"), "false": ("False", "FALSE", "0")}


def group_number(layers: Layers, by: Sequence[str], keys: Sequence[GroupKey]) -> str:
    """Name the place of each row's key in `keys`, counting from 1. Any other key has 0."""
    dialect, codes, code_of = layers.dialect, [], []
    for name, labels in zip(by, zip(*keys, strict=True), strict=True):
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels), 1)}
        others = {text: number for label, number in numbers.items() for text in _spellings(label)}
        text = layers.let(dialect.as_text(layers.source(name)))
        codes.append(layers.lookup(dialect.spell(_WITHOUT_TRAILING_ZEROS, text), others | numbers))
        code_of.append(numbers)
    if len(by) == 1:
        return codes[0]
    joined = dialect.as_text(codes[0])
    for code in codes[1:]:
        joined = dialect.spell("{0} || ',' || {1}", joined, dialect.as_text(code))
    texts = (",".join(str(code_of[at][label]) for at, label in enumerate(key)) for key in keys)
    return layers.lookup(joined, {text: number for number, text in enumerate(texts, 1)})


def _spellings(label: str) -> Iterator[str]:
    yield from _OTHER_WORDS.get(label, ())
    if (number := read_cell(encode(label)).values.get(POINT)) is not None:
        short = f"{number:.15g}"
        if group_label(repr(number)) == label and (short != label or "." in label):
            in_sqlite = short if "." in short else short.replace("e", ".0e")
            yield from (repr(number), short, in_sqlite)
    if moment := _MOMENT.fullmatch(label):
        day, time, fraction, zone = moment.groups("")
        offset = "+0000" if zone == "Z" else zone
        zones = {zone, offset, re.sub(r"(..)$", r":\1", offset), offset.removesuffix("00")}
        for digits in {fraction, *(fraction.ljust(length, "0") for length in (3, 6, 9))}:
            clock = f"{time or '00:00:00'}.{digits}".rstrip(".")
            yield from (f"{day}{mark}{clock}{each}" for mark in " T" for each in zones)
