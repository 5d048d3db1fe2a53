"""Why a glob passes over a column, or `auto` only scales it."""

from enum import Enum
from typing import NamedTuple


class Why(Enum):
    """Each value is the wording, with a slot for each of a `Reason`'s details."""

    IDENTIFIER = "identifier"
    FLAG = "two-valued flag"
    DATES = "dates written as numbers"
    EMPTY = "no values"
    CONSTANT = "constant"
    SMALL_CODES = "it holds small whole numbers"
    TWO_VALUES = "it has only two values"
    CALENDAR = "it is a calendar field"
    COORDINATE = "it is a coordinate"
    LEADING_ZEROS = "codes with leading zeros"
    LONG_DIGITS = "identifiers too long for float64"
    TEXT = "{} of text, such as {} in {}"
    UNITS = "numbers with units, such as {}"
    STORED_AS_TEXT = "stored as text"
    OTHER_TYPE = "its numbers stand for another type"
    REPEATED_NAME = "its name is not unique"
    NO_NAME = "it has no name"
    TARGET = "target"
    GROUP_KEY = "groups the rows"
    FOLDER_KEY = "names a folder of the dataset"


class Reason(NamedTuple):
    why: Why
    details: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.why.value.format(*self.details)
