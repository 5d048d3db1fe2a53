"""How an engine spells names, values and functions. sqlglot knows most of it."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from xformcli.core.errors import UsageError, quote, suggestion

_NOT_SQL = {"", "dax", "prql", "solr", "tableau"}
_NAME_PART = r'"(?:[^"]|"")+"|[^."]+'
_BRANCHES = 32
_NOT_NAN = "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"
# Any SQLite column can hold text, and a cast would make 0 of an empty cell.
_NOT_TEXT = "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS DOUBLE) END"


class Traits(NamedTuple):
    number: str = "CAST({0} AS DOUBLE)"
    fence: str = ""
    """Keeps a planner from pasting a subquery's expressions into each of their uses."""
    bytewise: str = ""
    """Makes text sort as Python sorts it."""
    star_except: str = ""
    """The word that takes columns out of *, where they can be replaced in it too."""
    has_arrays: bool = False
    refuses_underflow: bool = False


_TRAITS = {
    "duckdb": Traits(_NOT_NAN, "OFFSET 0", 'COLLATE "C"', "EXCLUDE", has_arrays=True),
    "postgres": Traits(
        _NOT_NAN, "OFFSET 0", 'COLLATE "C"', has_arrays=True, refuses_underflow=True
    ),
    "sqlite": Traits(_NOT_TEXT, "LIMIT -1 OFFSET 0", "COLLATE BINARY"),
    "snowflake": Traits(_NOT_NAN, star_except="EXCLUDE"),
    "bigquery": Traits(star_except="EXCEPT"),
}


class Dialect:
    def __init__(self, name: str) -> None:
        known = sorted({each.value for each in sqlglot.Dialects} - _NOT_SQL)
        if name not in known:
            raise UsageError(f"unknown dialect {quote(name)}", suggestion(name, known))
        self.name, self._generator = name, sqlglot.Dialect.get_or_raise(name).generator()
        self.traits = _TRAITS.get(name, Traits())

    def spell(self, template: str, *operands: str) -> str:
        return _translated(template, self.name).format(*operands)

    def as_number(self, value: str) -> str:
        return self.spell(self.traits.number, value)

    def as_text(self, value: str) -> str:
        return self.spell("COALESCE(CAST({0} AS TEXT), '')", value)

    def identifier(self, name: str) -> str:
        return self._generator.sql(exp.to_identifier(_encodable(name), quoted=True))

    def table(self, name: str) -> str:
        """A dot parts a schema from its table, unless it is within double quotes."""
        if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", name):
            return self.identifier(name)
        parts = (part[1:-1] if part[0] == '"' else part for part in re.findall(_NAME_PART, name))
        return ".".join(self.identifier(part.replace('""', '"')) for part in parts)

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            return self._generator.sql(exp.Literal.string(_encodable(value)))
        if isinstance(value, int):
            return str(value)
        if value is None or not math.isfinite(value):
            return "NULL"
        # SQLite can misread the last bit of the shortest digits. An exponent marks a float.
        digits = f"{value:.19g}" if self.name == "sqlite" else repr(float(value))
        return digits if "e" in digits else f"{digits.removesuffix('.0')}e0"

    def pick(self, index: str, values: Sequence[Any]) -> str:
        """values[index], counting from 0."""
        if len(set(values)) == 1:
            return self.literal(values[0])
        literals = [self.literal(value) for value in values]
        if not self.traits.has_arrays:
            return _branching(index, literals, 0)
        array = f"ARRAY[{', '.join(literals)}]"
        is_float = isinstance(values[0], float)
        return f"({self.spell('CAST({0} AS DOUBLE[])', array) if is_float else array})[{index} + 1]"


def _branching(index: str, literals: list[str], first: int) -> str:
    """A tree of CASEs that is wide, as engines limit how deep they nest."""
    if len(literals) <= _BRANCHES:
        cases = (f"WHEN {at} THEN {literal}" for at, literal in enumerate(literals))
        return f"CASE {index}{f' - {first}' if first else ''} {' '.join(cases)} END"
    size = _BRANCHES ** math.ceil(math.log(len(literals) - 0.5, _BRANCHES) - 1)
    cases = (
        f"WHEN {index} - {first} < {at + size} "
        f"THEN {_branching(index, literals[at : at + size], first + at)}"
        for at in range(0, len(literals), size)
    )
    return f"CASE {' '.join(cases)} END"


@cache
def _translated(template: str, dialect: str) -> str:
    marked = template.format(*(f"operand{at}" for at in range(4)))
    return re.sub(r"operand(\d)", r"{\1}", sqlglot.transpile(marked, dialect, dialect)[0])


def _encodable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        hint = "Fit again with the input's --encoding, or rename it."
        raise UsageError(f"{quote(text)} holds bytes that SQL text cannot", hint)
    return text
