"""xform from Python: a pandas, Polars or Arrow table in, and the same kind out."""

import os
import sys
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from traceback import walk_stack
from typing import Any, Literal, TypeVar, cast

import numpy as np
import pyarrow as pa

from xformcli.core.checked import Node
from xformcli.core.errors import DataError, UsageError, XformWarning, counted, listing
from xformcli.core.options import INVALID_MODES
from xformcli.engine import Runner
from xformcli.files.listing import single_source
from xformcli.files.outputs import Outputs, check_destinations
from xformcli.formats.memory.arrow_table import (
    BLOCK_ROWS,
    ArrowPart,
    MemoryPart,
    PolarsPart,
    row_part,
)
from xformcli.params import Params, dump
from xformcli.params.load import from_bytes
from xformcli.passes.aliases import with_aliases
from xformcli.passes.fitting.fit import IDLE_CONDITION
from xformcli.passes.fitting.fit import fit as fit_table
from xformcli.passes.rewriting.apply import Applier
from xformcli.passes.rewriting.editor import Editor
from xformcli.passes.rewriting.invert import Inverter
from xformcli.passes.rewriting.row import Shortcut
from xformcli.passes.rewriting.write import WriteJob
from xformcli.passes.stored import read_params
from xformcli.plan import Request, parse_fill, parse_transform
from xformcli.table import Findings, Role, Seen, Table, buffers

Data = TypeVar("Data")
Invalid = Literal["error", "missing", "clip"]
Words = str | float | Iterable[str | float]
Aliases = Mapping[Any, str] | None
Rules = str | Mapping[Any, str] | None
"""One rule for '*', or a rule for each COLUMNS argument or tuple of names."""
_MOST_SHORTCUTS = 4096


class Fitted:
    """Fitted parameters: the content of a params file."""

    def __init__(
        self,
        params: Params,
        passed_over: Mapping[str, str] | None = None,
        notices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._params = params
        # A server sends the same columns again and again, so the plans for them are kept.
        self._last_used: tuple[Hashable, Editor] | None = None
        self._shortcuts: dict[Hashable, Shortcut] = {}
        self.passed_over = dict(passed_over or {})
        """The numeric columns that a glob left, each with the reason."""
        self.notices = dict(notices or {})
        """Each remark that the command would print, and the columns that it is about."""

    @property
    def columns(self) -> list[str]:
        return list(self._params.columns)

    @property
    def is_invertible(self) -> bool:
        return any(column.fit.steps for column in self._params.columns.values())

    def output_sources(self, data: Any) -> dict[str, str]:
        """Each column that `apply` would give, and the column of `data` that it comes from."""
        table = Table.of(as_part(data))
        fields = Applier(self._params, table).fields
        return {field.name: table.names[field.source] for field in fields}

    def apply(
        self,
        data: Data,
        aliases: Aliases = None,
        *,
        invalid: Invalid | None = None,
        na: Words = (),
        jobs: int | None = None,
    ) -> Data:
        """Drop, fill and transform, as `xform apply` does. A dict is one row: None if dropped."""
        options = (_alias_pairs(aliases), _invalid(invalid), words(na))
        if isinstance(data, Mapping):
            return cast(Data, self._apply_to_row(data, options))
        part = as_part(data)
        return cast(Data, _edited(part, self._applier(part, options), jobs)[0])

    def _applier(self, part: MemoryPart, options: Any) -> Editor:
        layout, last = (tuple(part.names), part.types, options), self._last_used
        if last and last[0] == layout:
            return last[1]
        table = with_aliases(self._params, Table.of(part), dict(options[0]))
        editor = Applier(self._params, table, *options[1:])
        self._last_used = None if editor.reader.reads_text else (layout, editor)
        return editor

    def _apply_to_row(self, row: Mapping[Any, Any], options: Any) -> Any:
        by, cells = [*self._params.by], list(row.values())
        by += [name for name, fitted in options[0] if fitted in by]
        layout = tuple(row), options, repr([row.get(name) for name in by])
        if (shortcut := self._shortcuts.get(layout)) and (result := shortcut.apply(cells)):
            return result
        editor = self._applier(part := row_part(row), options)
        table, fell_back = _edited(part, editor, 1)
        labels = dict(zip(part.names, row, strict=True))
        keys = [labels.get(field.name, field.name) for field in editor.fields]
        is_known_group = not fell_back and all([*row][at] in by for at in editor.by)
        if is_known_group and not shortcut and len(self._shortcuts) < _MOST_SHORTCUTS:
            self._shortcuts[layout] = Shortcut(editor, part, keys)
        return {
            key: cells[field.source] if field.role is Role.COPY else column[0].as_py()
            for key, field, column in zip(keys, editor.fields, table.columns, strict=True)
            if len(column)
        } or None

    def invert(
        self,
        data: Any,
        aliases: Aliases | str = None,
        *,
        invalid: Invalid | None = None,
        na: Words = (),
        exclude: Words = (),
        clip: bool = False,
        residual_sd: float | None = None,
        jobs: int | None = None,
    ) -> Any:
        """Back to original units. `aliases` maps a column to the fitted one, as `--as` does.

        With a fitted column's name in its place, `data` is predictions of it, in any shape.
        """

        if isinstance(aliases, str) and self._params.by:
            hint = "Pass a table that has these keys, and {its column: the fitted one}."
            raise UsageError(f"each group of {listing(self._params.by)} has its own fit", hint)

        def inverted(table: Any, names: Aliases | str) -> Any:
            part = as_part(table)
            if isinstance(names, str) and len(part.names) == 1:
                names = {part.names[0]: names}
            names = dict(_alias_pairs(names))
            options = (_invalid(invalid), words(na), clip, residual_sd, words(exclude))
            return _edited(part, Inverter(self._params, Table.of(part), names, *options), jobs)[0]

        if not isinstance(aliases, str) or hasattr(data, "columns"):
            return inverted(data, aliases)
        if type(data).__name__ == "Series":
            return inverted(data.to_frame(aliases), aliases)[aliases].rename(data.name)
        try:
            values = np.asarray(data, np.float64)
        except (TypeError, ValueError) as error:
            raise DataError(f"the predictions are not an array of numbers: {error}") from error
        table = inverted(pa.table({aliases: buffers.from_numbers(values.ravel())}), aliases)
        values = buffers.to_floats(table[0].combine_chunks()).reshape(values.shape).copy()
        return values.tolist() if isinstance(data, list | tuple) or np.isscalar(data) else values

    def save(self, path: str | os.PathLike[str]) -> None:
        check_destinations([os.fspath(path)], [], overwrite=False)
        with Outputs() as outputs, outputs.file(os.fspath(path)) as stream:
            stream.write(dump.to_bytes(self._params))

    def __repr__(self) -> str:
        chains = {
            name: "+".join(step.transform.name for step in column.fit.steps) or column.strategy.name
            for name, column in self._params.columns.items()
        }
        return f"Fitted({chains})"

    def __reduce__(self) -> tuple[Any, ...]:
        # By way of the params file, so that a pickle outlives this release's classes.
        return _unpickled, (dump.to_bytes(self._params), self.passed_over, self.notices)


def _unpickled(data: bytes, *remarks: Any) -> Fitted:
    return Fitted(from_bytes(data), *remarks)


def fit(
    data: Any,
    transform: Rules = None,
    missing: Rules = None,
    *,
    exclude: Words = (),
    target: Words = (),
    by: Words = (),
    fit_where: Words = (),
    na: Words = (),
    suffix: str = "",
    indicator: bool = False,
    invalid: Invalid = "error",
    as_is: bool = False,
    jobs: int | None = None,
) -> Fitted:
    """Fit transforms and fills, as `xform fit` does. With no rules, the rule is auto for '*'."""
    request = Request(
        [parse_transform(*rule) for rule in rule_pairs(transform, "transform")],
        [parse_fill(*rule) for rule in rule_pairs(missing, "missing")],
        exclude=words(exclude),
        targets=words(target),
        by=words(by),
        na=words(na),
        suffix=str(suffix),
        indicator=bool(indicator),
        invalid=_invalid(invalid) or "error",
        fit_where=words(fit_where),
        as_is=bool(as_is),
    )
    part = as_part(data)
    table = Table.of(part)
    with _runner_for(part, jobs) as runner:
        result, _ = fit_table(table, request, runner, strict=False)
    for doubt in result.doubts:
        _warn(str(doubt))
    if idle := result.notices.get(IDLE_CONDITION):
        _warn(f"{listing(idle)}: {IDLE_CONDITION}")
    passed_over = {table.names[at]: str(why) for at, why in sorted(result.plan.passed_over.items())}
    return Fitted(result.params, passed_over, result.notices)


def load(path: str | os.PathLike[str]) -> Fitted:
    """Read a params file, from a path or an s3:// URL."""
    return Fitted(read_params(single_source(os.fspath(path))))


def _runner_for(part: MemoryPart, jobs: int | None) -> Runner:
    if jobs is not None:
        jobs = Node(jobs, "jobs", UsageError).integer(1, 1024)
    return Runner(jobs if part.rows > BLOCK_ROWS else 1)


def _edited(part: MemoryPart, editor: Editor, jobs: int | None) -> tuple[Any, bool]:
    """The new table, and whether any of its rows fell back to the whole table's fit."""
    findings = Findings()
    with _runner_for(part, jobs) as runner:
        blocks = [each for _, each in runner.scan(WriteJob(editor, part), [part], findings)]
    pooled = {part.names[at]: n for (at, what), n in findings.counts.items() if what is Seen.POOLED}
    if pooled:
        _warn(
            f"{listing(pooled)}: the whole table's fit was used for "
            f"{counted(max(pooled.values()), 'row')} in small or unseen groups"
        )
    return part.assemble(editor.fields, blocks, editor.keeps_rows), bool(pooled)


def _warn(message: str) -> None:
    """At the caller's line, as Python shows a warning only once for each line."""
    modules = (frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe()))
    level = next((at for at, module in enumerate(modules, 1) if module != __name__), 1)
    warnings.warn(message, XformWarning, stacklevel=level)


def is_frame(data: Any, library: str) -> bool:
    """Without importing the library: if nobody has, `data` cannot be its frame."""
    return isinstance(data, getattr(sys.modules.get(library), "DataFrame", ()))


def as_part(data: Any) -> MemoryPart:
    if is_frame(data, "pandas"):
        from xformcli.formats.memory.frames import FramePart

        return FramePart(data)
    if is_frame(data, "polars"):
        return PolarsPart(data)
    if isinstance(data, pa.Table):
        return ArrowPart(data)
    kind = type(data).__name__
    raise UsageError(f"expected a pandas or Polars DataFrame or a pyarrow Table, not {kind}")


def rule_pairs(rules: Rules, option: str) -> list[tuple[str, tuple[str, ...]]]:
    """Each rule with its COLUMNS arguments."""
    by_columns = {"*": rules} if isinstance(rules, str) else {} if rules is None else rules
    if not isinstance(by_columns, Mapping):
        raise UsageError(f"{option} takes a rule, or a dict from columns to rules")
    return [
        (Node(rule, f"{option}[{columns!r}]", UsageError).text(), arguments)
        for columns, rule in by_columns.items()
        if (arguments := words(columns))
    ]


def words(given: Any) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)


def _alias_pairs(aliases: Any) -> tuple[tuple[str, str], ...]:
    if aliases is not None and not isinstance(aliases, Mapping):
        raise UsageError("aliases takes a dict from a column to the fitted one")
    return tuple((str(name), str(fitted)) for name, fitted in (aliases or {}).items())


def _invalid(mode: str | None) -> str | None:
    return None if mode is None else Node(mode, "invalid", UsageError).choice(INVALID_MODES)
