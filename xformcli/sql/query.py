"""`apply` and `invert` as one SELECT."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from xformcli.core.errors import UsageError, listing, quote
from xformcli.core.names import Names
from xformcli.missing import DROP, DROP_COLUMN, REGRESSION
from xformcli.numbers import is_number
from xformcli.numbers.tokens import MissingTokens
from xformcli.params import Column, Fit, Params
from xformcli.passes.rewriting.apply import INDICATOR_SUFFIX
from xformcli.passes.rewriting.invert import fitted_name
from xformcli.plan import named_columns
from xformcli.sql.dialect import Dialect
from xformcli.sql.keys import group_number
from xformcli.sql.layers import Layers
from xformcli.sql.steps import run_step
from xformcli.steps.step import forward
from xformcli.table.text import encode
from xformcli.transforms.shared.formula import variable


class Query:
    def __init__(
        self, params: Params, dialect: str, table: str, keep: Sequence[str], exclude: Sequence[str]
    ) -> None:
        """`keep` has the columns to pass through, where the dialect needs their names."""
        self._params, self._dialect = params, Dialect(dialect)
        known = Names(list(dict.fromkeys([*params.seen, *keep, *params.by, *params.columns])))
        excluded = {known.names[at] for at in named_columns(exclude, known, "-x")}
        self._columns = {
            name: params.columns[name] for name in params.columns if name not in excluded
        }
        self._removed = [
            name for name, each in self._columns.items() if each.strategy is DROP_COLUMN
        ]
        self._kept, absent = {*keep, *params.by}, {*excluded, *self._removed}
        self._names = [
            name
            for name in known.names
            if name not in absent and (not keep or name in self._kept or name in self._columns)
        ]
        self._layers = Layers(self._dialect, table, known.names)
        keys = (key for column in self._columns.values() for key in column.groups)
        self._keys = list(dict.fromkeys(keys))
        self._group = group_number(self._layers, params, self._keys) if self._keys else "0"
        self._outputs: dict[str, str | None] = {}
        """Each column's new value, or None if it passes through."""
        self._added: list[str] = []
        self._conditions: list[str] = []

    @np.errstate(all="ignore")
    def apply(self) -> str:
        columns = self._columns
        if predicted := [name for name, each in columns.items() if each.strategy is REGRESSION]:
            raise UsageError(
                f"SQL cannot do the regression fill of {listing(predicted)}",
                "Fit again with another fill, such as -m median.",
            )
        for name in self._names:
            self._outputs[name] = None
            if name in columns:
                self._apply(name, columns[name])
        return self._select(self._removed)

    def _apply(self, name: str, column: Column) -> None:
        params = self._params
        gap, value = (self._text if column.is_text else self._numbers)(name, column)
        if column.strategy is DROP:
            self._conditions.append(f"NOT ({gap})")
        changes = column.is_transformed or column.is_filled
        treats_invalid = params.invalid != "error" and not column.is_text
        if params.suffix and changes:
            self._add(name + params.suffix, value)
        elif not params.suffix and (changes or treats_invalid):
            self._outputs[name] = value
        if params.indicator and column.is_filled:
            self._add(name + INDICATOR_SUFFIX, f"CASE WHEN {gap} THEN 1 ELSE 0 END")

    def _add(self, name: str, value: str) -> None:
        if name in self._outputs or name in self._names:
            hint = "Fit with another --suffix or no --indicator."
            raise UsageError(f"the output would have two columns named {quote(name)}", hint)
        self._outputs[name] = value
        self._added.append(name)

    def _text(self, name: str, column: Column) -> tuple[str, str]:
        """The condition for a gap, and the column's new value."""
        original = self._layers.carried(name)
        text = self._dialect.as_text(original)
        gap = f"{text} IN ({self._listed(['', *self._params.na, *column.na])})"
        fill = self._by_group([fit.fill for fit in self._fits(column)])
        # One literal takes the column's own type, such as a date; a table of them is text.
        return gap, _case([(gap, fill)], text if column.groups else original)

    def _numbers(self, name: str, column: Column) -> tuple[str, str]:
        """The condition for a gap, and the column's new value."""
        mode, cell = self._params.invalid, self._layers.source(name)
        x, tokens = self._dialect.as_number(cell), (*self._params.na, *column.na)
        if codes := MissingTokens(tokens).values:
            codes += np.array(codes, np.float32).tolist()  # as 32-bit columns hold them
            x = _case([(f"{x} IN ({self._listed(codes)})", "NULL")], x)
        if words := [token for token in tokens if not is_number(encode(token))]:
            x = _case([(f"{self._dialect.as_text(cell)} IN ({self._listed(words)})", "NULL")], x)
        x, fits = self._layers.let(x), self._fits(column)
        y = self._run(x, column, invert=False)
        gap = f"{y if mode == 'missing' else x} IS NULL"
        cases, invalid = [], f"{y} IS NULL AND {x} IS NOT NULL"
        if column.is_filled:
            cases.append((gap, self._forward(fits, [fit.fill for fit in fits])))
        if mode == "clip" and column.fit.range:
            lows, highs = _ends(fits)
            below = f"{invalid} AND {x} < {self._by_group(lows)}"
            cases += [(below, self._forward(fits, lows)), (invalid, self._forward(fits, highs))]
        if column.is_transformed or column.is_filled:
            return gap, _case(cases, y)
        return gap, _case([*cases, (f"{y} IS NULL", "NULL")], self._layers.carried(name))

    @np.errstate(all="ignore")
    def invert(self, aliases: Mapping[str, str]) -> str:
        """Invert only the `aliases` if there are any, as the table may hold nothing else."""
        params = self._params
        names = {alias: fitted_name(params, name) for alias, name in aliases.items()} or {
            name + params.suffix: name for name, column in self._columns.items() if column.fit.steps
        }
        if not names:
            raise UsageError("the params file has no transform to invert")
        for name in self._names:
            if name in self._kept or not aliases:
                self._outputs[name] = None
            if not aliases and (each := self._columns.get(name)):
                if each.is_transformed or each.is_filled:
                    self._outputs[name + params.suffix] = None
                if params.indicator and each.is_filled:
                    self._outputs[name + INDICATOR_SUFFIX] = None
        for name, fitted in names.items():
            column = params.columns[fitted]
            y = self._layers.let(self._dialect.as_number(self._layers.source(name)))
            x, fits, cases = self._run(y, column, invert=True), self._fits(column), []
            if column.fit.range and params.invalid == "clip":
                (lows, highs), invalid = _ends(fits), f"{x} IS NULL AND {y} IS NOT NULL"
                below = f"{invalid} AND {y} < {self._forward(fits, highs)}"
                cases += [(below, self._by_group(lows)), (invalid, self._by_group(highs))]
            if column.is_nonnegative and (aliases or column.is_target):
                cases.append((f"{x} < 0", self._dialect.literal(0.0)))
            self._outputs[name] = _case(cases, x)
        return self._select([])

    def _run(self, x: str, column: Column, invert: bool) -> str:
        """Name the result of a column's steps."""
        if column.is_unfitted:
            return self._layers.let(self._dialect.spell("CAST(NULL AS DOUBLE)"))
        fits = [column.fit, *column.groups.values()]
        numbers = {key: number for number, key in enumerate(column.groups, 1)}
        of_group = [0, *(numbers.get(key, 0) for key in self._keys)]
        if not column.fit.steps:
            return run_step(self._layers, x, [variable(x)], np.zeros(1), "0", [0])
        middles = np.array([np.mean(fit.range or np.nan) for fit in fits])
        positions = range(len(column.fit.steps))
        for at in reversed(positions) if invert else positions:
            steps, before = [fit.steps[at] for fit in fits], at + 1 if invert else at
            formulas = [(step.inverse if invert else step.forward)(variable(x)) for step in steps]
            inside = [forward(fit.steps[:before], middles[[n]])[0] for n, fit in enumerate(fits)]
            x = run_step(self._layers, x, formulas, np.array(inside), self._group, of_group)
        return x

    def _fits(self, column: Column) -> list[Fit]:
        """The fit for each group number."""
        return [column.fit, *(column.groups.get(key, column.fit) for key in self._keys)]

    def _by_group(self, values: Sequence[Any]) -> str:
        return self._dialect.pick(self._group, values)

    def _forward(self, fits: Sequence[Fit], values: Sequence[Any]) -> str:
        pairs = zip(fits, np.array(values, np.float64)[:, None], strict=True)
        return self._by_group([forward(fit.steps, value).item() for fit, value in pairs])

    def _listed(self, values: Iterable[Any]) -> str:
        return ", ".join(map(self._dialect.literal, dict.fromkeys(values)))

    def _select(self, removed: Sequence[str]) -> str:
        named, layers = self._dialect.identifier, self._layers
        items = {
            name: f"{value or layers.carried(name)} AS {named(name)}"
            for name, value in self._outputs.items()
            if value or not self._dialect.traits.star_except
        }
        if not self._dialect.traits.star_except:
            return layers.select(",\n  ".join(items.values()), self._conditions)
        added = [items.pop(name) for name in self._added]
        hidden = ", ".join([*map(named, removed), *layers.depths])
        star = f"* {self._dialect.traits.star_except} ({hidden})" if hidden else "*"
        star += " REPLACE (\n    " + ",\n    ".join(items.values()) + "\n  )" if items else ""
        return layers.select(",\n  ".join([star, *added]), self._conditions)


def _case(cases: Sequence[tuple[str, str]], otherwise: str) -> str:
    branches = " ".join(f"WHEN {condition} THEN {value}" for condition, value in cases)
    return f"CASE {branches} ELSE {otherwise} END" if cases else otherwise


def _ends(fits: Sequence[Fit]) -> Any:
    return np.array([fit.range or (np.nan, np.nan) for fit in fits]).T.tolist()
