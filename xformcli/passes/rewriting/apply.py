"""`apply` on one block: drop, fill, transform. `fit` writes its output with this too."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xformcli.core.arrays import Floats, Ints, Mask
from xformcli.core.errors import CellError, ParamsError
from xformcli.missing import DROP, DROP_COLUMN, REGRESSION
from xformcli.numbers import PERCENT, NumberReader, Numbers
from xformcli.params import Params
from xformcli.passes.rewriting.editor import Bound, Editor, find_columns, refuse_repeated_names
from xformcli.passes.rewriting.fits import bundled
from xformcli.passes.screening import Screened, screen
from xformcli.steps.step import forward
from xformcli.table import (
    Block,
    BlockFindings,
    Edits,
    Field,
    Findings,
    Patch,
    Role,
    Seen,
    Table,
    buffers,
    text,
    text_gaps,
)
from xformcli.transforms.shared.power import outside_domain

INDICATOR_SUFFIX = "_missing"


@dataclass
class _Work:
    """One column of one block, on its way through. A mask of None holds no rows."""

    bound: Bound
    which: Ints | None
    x: Floats
    y: Floats
    gaps: Mask | None = None
    invalid: Mask | None = None
    beyond: Mask | None = None

    def transform(self, x: Floats, rows: Any = slice(None)) -> Floats:
        if self.bound.column.is_unfitted:
            return np.full(len(x), np.nan)
        return self.bound.fits.run(forward, x, None if self.which is None else self.which[rows])

    def clipped(self, x: Floats, rows: Any = slice(None)) -> Floats:
        low, high = self.bound.fits.range(None if self.which is None else self.which[rows])
        return x.clip(low, high)

    def put(self, rows: Any, x: Floats) -> None:
        """Give some rows new values, in original units."""
        self.y = self.y.copy() if self.y is self.x or not self.y.flags.writeable else self.y
        self.y[rows] = self.transform(x, rows)


class Applier(Editor):
    reads_original_units = True

    def __init__(
        self,
        params: Params,
        table: Table,
        invalid: str | None = None,
        na: tuple[str, ...] = (),
        reader: NumberReader | None = None,
        also_drop: Collection[int] = (),
    ) -> None:
        optional = {name for name, column in params.columns.items() if column.may_be_absent}
        names = find_columns(table, params.columns, "the params file needs", optional)
        removed = {at for at, name in names.items() if params.columns[name].strategy is DROP_COLUMN}
        kept = {at: name for at, name in names.items() if at not in removed}
        super().__init__(params, table, kept, invalid, na, reader)
        dropping = (at for at, each in self.bound.items() if each.column.strategy is DROP)
        self._dropping = {*dropping, *also_drop}
        self.removed = [names[position] for position in sorted(removed)]
        self.keeps_rows = not self._dropping
        self._positions = {name: position for position, name in names.items()}
        self._models = params.regressions
        self._bundles = list(bundled({at: each.column for at, each in self.bound.items()}))
        self.fields = [
            field
            for position, name in enumerate(table.names)
            if position not in removed
            for field in self._fields_of(position, name, names.get(position), params, table)
        ]
        if not self.fields:
            raise ParamsError("every column is dropped, so there is nothing to write")
        refuse_repeated_names(self.fields, table)

    def _fields_of(
        self, position: int, name: str, stored: str | None, params: Params, table: Table
    ) -> Iterator[Field]:
        if stored is None:
            yield Field(name, position)
            return
        bound = self.bound[position]
        column = bound.column
        changes = column.is_transformed or column.is_filled
        if params.suffix and changes:
            yield Field(name, position)
            name = stored + params.suffix
        elif not changes:
            # Untyped cells that were read as numbers are numbers in a typed output, too.
            is_untyped = not (table.has_types or position in table.partition_columns)
            if column.is_text or not (
                is_untyped or (self.invalid != "error" and not params.suffix)
            ):
                yield Field(name, position)
                return
        if column.is_transformed:
            yield Field(name, position, Role.NUMBERS)
        else:
            fills: Any = [fill for fill in bound.fits.fills if fill is not None]
            if self.invalid == "clip" and not column.is_text:
                fits = (column.fit, *column.groups.values())
                fills += [end for fit in fits for end in fit.range or ()]
            fills = None if column.strategy is REGRESSION else fills
            yield Field(
                name, position, Role.PATCH, fills, self._signs.get(position) == PERCENT.sign
            )
        if params.indicator and column.is_filled:
            yield Field(stored + INDICATOR_SUFFIX, position, Role.FLAG)

    def explain_invalid(self, bound: Bound, findings: Findings) -> tuple[str, str]:
        if bound.column.is_unfitted:
            return "cannot be transformed, as the column had no values to fit", "Fit again."
        fit, (first, lowest) = bound.column.fit, findings.invalid[bound.position]
        if fit.steps and first <= fit.domain_floor:
            name = fit.steps[0].transform.name
            return outside_domain(name, fit.domain_floor, lowest)
        whose = "its group's" if bound.column.groups else "the fitted"
        return (
            f"is outside what {whose} transform can take",
            "Fitting with tails=slow takes any value.",
        )

    def edit(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Edits:
        works, (keep, gaps) = self._screen(block, numbers, found)
        for position, work in works.items():
            work.gaps = gaps.get(position)
            if work.invalid is not None:
                self._replace_invalid(work, work.invalid)
        self._predict(works)
        for position, work in works.items():
            column = work.bound.column
            if position in self._dropping and work.gaps is not None:
                found.count(position, Seen.DROPPED, work.gaps)
            if work.gaps is not None:
                what = Seen.FILLED if column.is_filled else Seen.MISSING
                found.count(position, what, work.gaps if keep is None else work.gaps & keep)
            if work.gaps is not None and isinstance(column.fit.fill, float):
                self._fill(work, work.gaps)
        values = {
            at: _values(field, works[field.source], numbers.get(field.source), block.rows)
            for at, field in enumerate(self.fields)
            if field.role is not Role.COPY
        }
        return Edits(block, values, keep)

    def valid_values(
        self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings
    ) -> tuple[dict[int, Floats], Screened]:
        """The numeric columns with NaN for what `edit` finds invalid, its rows, and its gaps."""
        works, screened = self._screen(block, numbers, found)
        values = {
            at: work.x if work.invalid is None else np.where(work.invalid, np.nan, work.x)
            for at, work in works.items()
            if at in numbers
        }
        return values, screened

    def _screen(
        self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings
    ) -> tuple[dict[int, _Work], Screened]:
        """Transform every column, and find the rows that need more."""
        which, works = self.fits_by_row(block, found), dict[int, _Work]()
        for positions, chain, lows, highs in self._bundles if block.is_short else ():
            columns = [numbers[position].values for position in positions]
            y = forward(chain, x := np.array(columns))
            for at, before, after in zip(positions, columns, y, strict=True):
                works[at] = _Work(self.bound[at], None, before, after)
            _mark_rows([works[at] for at in positions], x, y, lows, highs)
        for at, bound in self.bound.items():
            if bound.column.is_text:
                gaps = text_gaps(block.cells(at), self.reader.missing(at).tokens)
                works[at] = _Work(bound, which[at], np.empty(0), np.empty(0), gaps)
            elif at not in works:
                x = bound.fits.on_landmarks(numbers[at].values, block, at)
                works[at] = _transformed(bound, which[at], x)
        keep, _ = screened = screen(
            {at: work.x for at, work in works.items()},
            {at: work.gaps for at, work in works.items() if work.gaps is not None},
            {at: work.invalid for at, work in works.items() if work.invalid is not None},
            self._dropping,
            self.invalid == "missing",
            found,
        )
        for at, work in works.items():
            if work.beyond is not None:
                found.count(at, Seen.BEYOND, work.beyond if keep is None else work.beyond & keep)
        return works, screened

    def _replace_invalid(self, work: _Work, invalid: Mask) -> None:
        values = np.full(np.count_nonzero(invalid), np.nan)
        column = work.bound.column
        if self.invalid == "clip" and column.fit.steps and not column.fit.range:
            problem = "the params file has no range to clip this invalid value to"
            raise CellError(
                problem, "Use --invalid missing.", work.bound.name, int(invalid.argmax())
            )
        if self.invalid == "clip" and column.fit.range:
            values = work.clipped(work.x[invalid], invalid)
        else:
            work.gaps = invalid if work.gaps is None else work.gaps | invalid
        work.put(invalid, values)
        work.x = work.x.copy()
        work.x[invalid] = values

    def _fill(self, work: _Work, gaps: Mask) -> None:
        rows = np.flatnonzero(gaps)
        fills = np.array(work.bound.fits.fills, dtype=np.float64)
        work.put(
            rows, np.full(len(rows), fills[0]) if work.which is None else fills[work.which[rows]]
        )
        if not np.isfinite(work.y[rows]).all():
            raise CellError(
                "the stored fill is outside the transform's domain",
                "Fit again.",
                work.bound.name,
                int(rows[0]),
            )

    def _predict(self, works: dict[int, _Work]) -> None:
        for model in self._models:
            members = [works[self._positions[name]] for name in model.columns]
            filled = {
                at: work.gaps
                for at, work in enumerate(members)
                if work.gaps is not None and model.columns[at] in model.fills
            }
            if not filled:
                continue
            is_needed = np.logical_or.reduce(list(filled.values()))
            rows = np.flatnonzero(is_needed)
            try:
                predicted = model.predict(
                    [work.x[rows].clip(*work.bound.fits.range(None)) for work in members]
                )
            except np.linalg.LinAlgError:
                raise ParamsError(
                    "regressions.coefficients give equations with no solution"
                ) from None
            for at, gaps in filled.items():
                work, among = members[at], np.flatnonzero(gaps[rows])
                values = predicted[among, at].clip(*work.bound.fits.range(None))
                work.put(rows[among], values)
                if (refused := ~np.isfinite(work.y[rows[among]])).any():  # by a group's own steps
                    outside = rows[among][refused]
                    work.put(outside, work.clipped(values[refused], outside))


def _transformed(bound: Bound, which: Ints | None, x: Floats) -> _Work:
    work = _Work(bound, which, x, x)
    work.y = work.transform(x)
    _mark_rows([work], x[None], work.y[None], *bound.fits.range(which))
    return work


def _mark_rows(works: Sequence[_Work], x: Floats, y: Floats, low: Any, high: Any) -> None:
    """`x` and `y` have a row for each of `works`."""
    is_inside, is_finite = (x >= low) & (x <= high), np.isfinite(y)
    if (is_inside & is_finite).all():
        return
    gaps = np.isnan(x)
    invalid = ~(is_finite | gaps) | np.isinf(x)
    masks = gaps, invalid, ~(is_inside | gaps | invalid)
    found = np.array([mask.any(axis=1) for mask in masks]).T.tolist()
    for at, work in enumerate(works):
        work.gaps, work.invalid, work.beyond = (
            mask[at] if is_found else None for mask, is_found in zip(masks, found[at], strict=True)
        )


def _values(field: Field, work: _Work, read: Numbers | None, rows: int) -> Floats | Mask | Patch:
    if field.role is Role.NUMBERS:
        return work.y
    gaps = np.zeros(rows, dtype=bool) if work.gaps is None else work.gaps
    if field.role is Role.FLAG:
        return gaps
    if not field.is_text:
        where = gaps if work.bound.column.is_filled else np.zeros(rows, dtype=bool)
        for replaced in (work.invalid, read and read.unreadable):
            where = where if replaced is None else where | replaced
        return Patch(where, work.y)
    fills = buffers.from_cells([text.encode(str(fill)) for fill in work.bound.fits.fills])
    which = np.zeros(rows, np.intp) if work.which is None else work.which
    return Patch(gaps, fills.take(buffers.from_numbers(which[gaps])))
