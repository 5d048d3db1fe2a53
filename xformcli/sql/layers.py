"""A query built of layers, each a SELECT from the one before, that give names to values.

Nothing is joined, so the rows stay as they come. Tables of numbers are written inline.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from xformcli.sql.dialect import Dialect

_MOST_CASES = 200


class Layers:
    def __init__(self, dialect: Dialect, table: str, names: Iterable[str]) -> None:
        self.dialect, self._table = dialect, dialect.table(table)
        taken = " ".join([table, *names]).lower()
        prefixes = ("xform" + "_" * length for length in count(1))
        self._prefix = next(each for each in prefixes if each not in taken)
        self.depths: dict[str, int] = {}
        """Each name's layer."""
        self._layers: list[dict[str, str]] = []

    def _names_in(self, sql: str) -> set[str]:
        return self.depths.keys() & re.findall(rf"{self._prefix}\d+", sql)

    def let(self, sql: str) -> str:
        """A name for a value, in the first layer that can compute it."""
        if sql in self.depths:
            return sql
        depth = max((self.depths[name] + 1 for name in self._names_in(sql)), default=0)
        if depth == len(self._layers):
            self._layers.append({})
        name = f"{self._prefix}{len(self.depths) + 1}"
        self.depths[name], self._layers[depth][name] = depth, sql
        return name

    def source(self, name: str) -> str:
        """A column of the table, for the first layer. SQLite takes a bare unknown name for text."""
        return f"t.{self.dialect.identifier(name)}"

    def carried(self, name: str) -> str:
        """A column of the table, for any layer."""
        return self.source(name) if self.dialect.traits.star_except else self.let(self.source(name))

    def search(self, value: str, starts: Sequence[Sequence[Any]], row: str = "0") -> str:
        """Where in `padded(starts)` the last start that is at most `value` is, within one row.

        It is a binary search, with a layer for each halving.
        """
        flat, index = padded(starts), row
        step = len(flat) // len(starts)
        while step := step // 2:
            middle = self.dialect.pick(index, flat[step :: 2 * step])
            index = self.let(f"2*{index} + CASE WHEN {value} >= {middle} THEN 1 ELSE 0 END")
        return index

    def lookup(self, text: str, numbers: Mapping[str, int]) -> str:
        """The number for a text, or 0."""
        dialect, keys = self.dialect, sorted(numbers)
        text = f"{self.let(text)} {dialect.traits.bytewise}".rstrip()
        if len(keys) <= _MOST_CASES or not dialect.traits.bytewise:
            cases = (f"WHEN {dialect.literal(key)} THEN {numbers[key]}" for key in keys)
            return self.let(f"CASE {text} {' '.join(cases)} ELSE 0 END")
        index, keys = self.search(text, [keys]), padded([keys])
        key, number = dialect.pick(index, keys), dialect.pick(index, [numbers[at] for at in keys])
        return self.let(f"CASE WHEN {text} = {key} THEN {number} ELSE 0 END")

    def select(self, outputs: str, conditions: Sequence[str]) -> str:
        query = f"SELECT\n  {outputs}\nFROM {self._name_of(len(self._layers))} AS t"
        query += "\nWHERE " + "\n  AND ".join(conditions) if conditions else ""
        needed, layers = self._names_in(query), list[str]()
        for depth, layer in reversed(list(enumerate(self._layers))):
            own = {name: sql for name, sql in layer.items() if name in needed}
            # Engines limit a SELECT's width, so a layer passes on only what is still needed.
            passed = ["*"] if self.dialect.traits.star_except else sorted(needed - own.keys())
            items = ",\n    ".join([*passed, *(f"{sql} AS {name}" for name, sql in own.items())])
            needed = (needed - own.keys()).union(*map(self._names_in, own.values()))
            fence = self.dialect.traits.fence if depth and len(self._layers) > 2 else ""
            source = f"{self._name_of(depth)} AS t {fence}".rstrip()
            layers.append(f"{self._name_of(depth + 1)} AS (\n  SELECT {items}\n  FROM {source}\n)")
        return "WITH " + ", ".join(reversed(layers)) + f"\n{query}" if layers else query

    def _name_of(self, depth: int) -> str:
        return f"{self._prefix}layer{depth}" if depth else self._table


def padded(rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Rows end to end, each filled up with its last item to one length, a power of 2."""
    length = 1 << (max(map(len, rows)) - 1).bit_length()
    return [item for row in rows for item in [*row, *[row[-1]] * (length - len(row))]]
