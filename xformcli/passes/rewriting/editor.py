"""What `apply` and `invert` share: finding the fitted columns in a table, and their groups."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xformcli.core.arrays import Ints
from xformcli.core.errors import DataError, listing, quote
from xformcli.numbers import Foreknown, NumberReader, Numbers, is_number, notation_error, text_error
from xformcli.params import Column, Params
from xformcli.passes.rewriting.fits import ColumnFits
from xformcli.passes.screening import invalid_error
from xformcli.table import Block, BlockFindings, Coded, Edits, Field, Findings, Seen, Table, groups
from xformcli.table.keys import KeyMatcher
from xformcli.table.text import encode


@dataclass(frozen=True)
class Bound:
    """A fitted column, and where a table has it."""

    name: str
    position: int
    column: Column
    fits: ColumnFits


class Editor(ABC):
    """Turns blocks of a table into blocks of the output."""

    fields: list[Field]
    reads_original_units = False
    keeps_rows = True
    removed: Sequence[str] = ()

    def __init__(
        self,
        params: Params,
        table: Table,
        names: Mapping[int, str],
        invalid: str | None,
        na: tuple[str, ...],
        reader: NumberReader | None,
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
        self.numeric = [at for at, each in self.bound.items() if not each.column.is_text]
        self.wanted = {*self.bound, *self.by}
        self._matchers = [
            KeyMatcher({key[at] for key in keys}, name in params.text_keys)
            for at, name in enumerate(params.by)
        ]
        known = {at: self._foreknown(params, name) for at, name in names.items()}
        self.reader = reader or NumberReader(table, self.numeric, na, known)
        units = params.units if self.reads_original_units else None
        self._signs = (
            {} if units is None else {at: units.get(name, "") for at, name in names.items()}
        )

    def _foreknown(self, params: Params, name: str) -> Foreknown:
        tokens, is_original = (*params.na, *params.columns[name].na), self.reads_original_units
        return Foreknown(
            # Numeric tokens are in original units: a transformed 0 or -1 is a real value.
            tuple(each for each in tokens if is_original or not is_number(encode(each))),
            {key: marks[name] for key, marks in params.csv.decimals.items() if name in marks},
            may_group_thousands=is_original,
            is_accounting=is_original and name in params.csv.accounting,
            blanks_text=self.invalid == "missing",
        )

    @abstractmethod
    def edit(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Edits: ...

    @abstractmethod
    def explain_invalid(self, bound: Bound, findings: Findings) -> tuple[str, str]:
        """What is wrong with the column's first invalid value, and what might help."""

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        for at in positions:
            bound, name = self.bound[at], self.bound[at].name
            if error := text_error(findings, at, name) or notation_error(
                findings, at, name, self._signs.get(at)
            ):
                raise error
            if self.invalid == "error" and at in findings.invalid:
                raise invalid_error(findings, at, name, *self.explain_invalid(bound, findings))

    def groups(self, block: Block) -> Coded:
        return groups(block, self.by, self._matchers)

    def fits_by_row(self, block: Block, found: BlockFindings) -> dict[int, Ints | None]:
        """For each column, the number of each row's fit; or None if all have the whole table's."""
        if not self.by:
            return dict.fromkeys(self.bound)
        codes, keys = self.groups(block)
        numbers = np.array([self._group_numbers.get(key, -1) for key in keys], np.intp)[codes]
        fits = {at: bound.fits.for_groups(numbers) for at, bound in self.bound.items()}
        for at, which in fits.items():
            if self.bound[at].column.varies_by_group:
                found.count(
                    at, Seen.POOLED, np.ones(block.rows, bool) if which is None else which == 0
                )
        return fits


def match_names(table: Table, names: Iterable[str]) -> dict[str, int | None]:
    """Each name's position, if it has one. A loose match cannot take an exact match's column."""
    positions = {name: table.index.find(name, DataError) for name in names}
    owners = {at: name for name, at in positions.items() if name in table.index.exact}
    owners |= {at: name for name, at in table.known_as.items()}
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
