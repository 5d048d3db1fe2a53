"""The user's own spellings of a missing value."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import pyarrow as pa

from xformcli.numbers.marks import typed_number
from xformcli.numbers.spelling import MISSING_WORDS, POINT, is_ambiguous, read_cell
from xformcli.table import buffers
from xformcli.table.text import encode


@dataclass(frozen=True)
class MissingTokens:
    """Those that are numbers match by value. In one such as 9.999, the point is decimal."""

    tokens: tuple[str, ...] = ()

    @cached_property
    def values(self) -> list[float]:
        numbers = (typed_number(token, POINT) for token in self.tokens)
        return [number for number in numbers if number is not None and not math.isnan(number)]

    @cached_property
    def words(self) -> frozenset[bytes]:
        cells = (encode(token).strip().lower() for token in self.tokens)
        return frozenset(cell for cell in cells if not is_ambiguous(read_cell(cell)))

    @cached_property
    def common_cells(self) -> pa.Array:
        words = product(MISSING_WORDS | self.words, (bytes.lower, bytes.upper, bytes.title))
        return buffers.from_cells(sorted({change(word) for word, change in words}))


missing_tokens = lru_cache(MissingTokens)
