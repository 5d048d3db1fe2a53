"""What `apply` and `invert` share: finding the fitted columns in a table, and their groups."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xformcli.core.arrays import Ints
from xformcli.core.errors import DataError, listing, quote
from xformcli.engine.block import INVALID, POOLED, Block, Reading
from xformcli.engine.findings import Findings
from xformcli.numbers.columns import is_numeric
from xformcli.params.model import Column, Params
from xformcli.passes.probe import probe
from xformcli.passes.rewriting.fits import ColumnFits
from xformcli.table.edits import Edited, Field
from xformcli.table.table import Table


@dataclass
class Bound:
    """A fitted column, and where a table has it."""

    name: str
    position: int
    column: Column
    fits: ColumnFits


class Editor(ABC):
    """Turns blocks of a table into blocks of the output."""

    fields: list[Field]
    heading = "transform"
    keeps_rows = True
    removed: Sequence[str] = ()

    def __init__(
        self,
        params: Params,
        table: Table,
        names: Mapping[int, str],
        invalid: str | None,
        na: tuple[str, ...],
        reading: Reading | None,
    ) -> None:
        """`names` has the fitted column for each of the table's positions that has one."""
        self.invalid = invalid or params.invalid
        self.by = list(find_columns(table, params.by, "the rows were grouped by"))
        keys = dict.fromkeys(key for name in names.values() for key in params.columns[name].groups)
        self._group_numbers = {key: number for number, key in enumerate(keys)}
        self.bound = {
            position: Bound(
                table.names[position],
                position,
                params.columns[name],
                ColumnFits(params.columns[name], self._group_numbers),
            )
            for position, name in sorted(names.items())
        }
        numeric = self.numeric = [
            position for position, each in self.bound.items() if not each.column.is_text
        ]
        self.suits_any_rows = table.schema is not None and all(
            is_numeric(table.schema.field(position).type) for position in numeric
        )
        """Whether nothing was learned from the cells, such as a decimal mark."""
        facts, dialect = params.csv, table.dialect
        is_alike = facts and facts.delimiter.encode() == (
            dialect.syntax.delimiter if dialect else b","
        )
        decimals = facts.decimals if facts and is_alike else {}
        stored = {at: decimals[name] for at, name in names.items() if name in decimals}
        self.reading = reading or probe(table, numeric, na, stored).reading
        self.marks = {**(stored if dialect else {}), **self.reading.marks}
        """Each column's decimal mark, if the first rows or a fit with this delimiter showed it."""

    @abstractmethod
    def edit(self, block: Block) -> Edited: ...

    @abstractmethod
    def explain_invalid(self, bound: Bound, findings: Findings) -> tuple[str, str]:
        """What is wrong with the column's first invalid value, and what might help."""

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        for position in positions:
            bound = self.bound[position]
            name = bound.name
            if error := findings.text_error(position, name) or findings.mark_error(position, name):
                raise error
            if self.invalid == "error" and findings.first(position, INVALID):
                raise findings.invalid_error(position, name, *self.explain_invalid(bound, findings))

    def group_numbers(self, block: Block) -> Ints | None:
        if not self.by:
            return None
        codes, keys = block.groups(self.by)
        return np.array([self._group_numbers.get(key, -1) for key in keys], np.intp)[codes]

    def fit_numbers(self, block: Block, bound: Bound, groups: Ints | None) -> Ints | None:
        which = bound.fits.numbers(groups)
        if groups is not None and bound.column.varies_by_group:
            block.count(
                bound.position, POOLED, np.ones(block.rows, bool) if which is None else which == 0
            )
        return which


def match_names(table: Table, names: Iterable[str]) -> dict[str, int | None]:
    """Each name's position, if it has one. A loose match cannot take an exact match's column."""
    positions = {name: table.index.find(name, DataError) for name in names}
    owners = {at: name for name, at in positions.items() if name in table.index.exact}
    return {
        name: at if owners.setdefault(at, name) == name else None for name, at in positions.items()
    }


def find_columns(
    table: Table, names: Iterable[str], needed_as: str, optional: Collection[str] = ()
) -> dict[int, str]:
    positions = match_names(table, names)
    if absent := [name for name, at in positions.items() if at is None and name not in optional]:
        noun = "the column" if len(absent) == 1 else "the columns"
        raise DataError(
            f"{table.name} lacks {noun} {listing(absent)}, which {needed_as}",
            table.index.hint(absent[0]),
        )
    return {at: name for name, at in positions.items() if at is not None}


def refuse_repeated_names(fields: Iterable[Field], table: Table) -> None:
    added: set[str] = set()
    for field in fields:
        if field.name != table.names[field.source]:
            if field.name in table.index.exact or field.name in added:
                raise DataError(
                    f"the output would have two columns named {quote(field.name)}",
                    "Rename it in the input, or fit with another --suffix or no --indicator.",
                )
            added.add(field.name)
