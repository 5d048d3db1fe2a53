"""How an output's columns come from a block: what a pass hands to a writer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from xformcli.core.arrays import Floats, Mask
from xformcli.table.parts import Block


class Role(Enum):
    COPY = "the source's cells"
    NUMBERS = "new numbers"
    PATCH = "the source's cells, with some replaced"
    FLAG = "0 or 1"


class Field(NamedTuple):
    name: str
    source: int
    role: Role = Role.COPY
    fills: Sequence[float] | Sequence[str] | None = None
    """All that a patch may put in, or None for any number."""
    is_percent: bool = False
    """Whether the source's cells, where they are text, are percentages."""

    @property
    def is_text(self) -> bool:
        return bool(self.fills) and isinstance((self.fills or ())[0], str)


class Patch(NamedTuple):
    where: Mask
    values: Any
    """For numbers, the whole column with its new values; for text, a binary array of fills."""


@dataclass(frozen=True)
class Edits:
    block: Block
    values: Mapping[int, Floats | Mask | Patch]
    """By position among the fields, for all but copies."""
    keep: Mask | None = None
    """The rows that are not dropped, or None for all."""
