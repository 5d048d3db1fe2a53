"""xform from Python: a pandas DataFrame or a pyarrow Table in, and the same kind out."""

import os
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import pyarrow as pa

from xformcli.core.checked import Node
from xformcli.core.errors import UsageError
from xformcli.core.options import INVALID_MODES
from xformcli.engine import Runner
from xformcli.files.listing import single_source
from xformcli.files.outputs import Outputs, check_destinations
from xformcli.formats.memory.arrow_table import BLOCK_ROWS, ArrowPart, MemoryPart
from xformcli.params import Params, dump
from xformcli.params.load import from_bytes
from xformcli.passes.fitting.fit import fit as fit_table
from xformcli.passes.rewriting.apply import Applier
from xformcli.passes.rewriting.editor import Editor
from xformcli.passes.rewriting.invert import Inverter
from xformcli.passes.rewriting.write import WriteJob
from xformcli.passes.stored import read_params
from xformcli.plan import Request, parse_fill, parse_transform
from xformcli.table import Findings, Table

Data = TypeVar("Data")
Invalid = Literal["error", "missing", "clip"]
Words = str | float | Iterable[str | float]
Rules = str | Mapping[Any, str] | None
"""One rule for '*', or a rule for each COLUMNS argument or tuple of names."""


class Fitted:
    """Fitted parameters: the content of a params file."""

    def __init__(
        self,
        params: Params,
        passed_over: Mapping[str, str] | None = None,
        notices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._params = params
        self._last_used: tuple[Hashable, Editor] | None = None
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
        self, data: Data, *, invalid: Invalid | None = None, na: Words = (), jobs: int | None = None
    ) -> Data:
        """Drop, fill and transform, as `xform apply` does."""
        part, options = as_part(data), (_invalid(invalid), words(na))
        # A server sends the same columns again and again, so their editor is kept.
        layout, last = (tuple(part.names), part.types, options), self._last_used
        if last and last[0] == layout:
            editor = last[1]
        else:
            editor = Applier(self._params, Table.of(part), *options)
            self._last_used = None if editor.reader.reads_text else (layout, editor)
        result: Data = _edited(part, editor, jobs)
        return result

    def invert(
        self,
        data: Data,
        aliases: Mapping[str, str] | None = None,
        *,
        invalid: Invalid | None = None,
        na: Words = (),
        jobs: int | None = None,
    ) -> Data:
        """Back to original units. `aliases` maps a column to the fitted one, as `--as` does."""
        part = as_part(data)
        if not isinstance(aliases or {}, Mapping):
            raise UsageError("aliases takes a dict from a column to the fitted one")
        names = {str(name): str(fitted) for name, fitted in (aliases or {}).items()}
        editor = Inverter(self._params, Table.of(part), names, _invalid(invalid), words(na))
        result: Data = _edited(part, editor, jobs)
        return result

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
    na: Words = (),
    suffix: str = "",
    indicator: bool = False,
    invalid: Invalid = "error",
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
    )
    part = as_part(data)
    table = Table.of(part)
    with _runner_for(part, jobs) as runner:
        result, _ = fit_table(table, request, runner)
    passed_over = {table.names[at]: str(why) for at, why in sorted(result.plan.passed_over.items())}
    return Fitted(result.params, passed_over, result.notices)


def load(path: str | os.PathLike[str]) -> Fitted:
    """Read a params file, from a path or an s3:// URL."""
    return Fitted(read_params(single_source(os.fspath(path))))


def _runner_for(part: MemoryPart, jobs: int | None) -> Runner:
    if jobs is not None:
        jobs = Node(jobs, "jobs", UsageError).integer(1, 1024)
    return Runner(jobs if part.rows > BLOCK_ROWS else 1)


def _edited(part: MemoryPart, editor: Editor, jobs: int | None) -> Any:
    with _runner_for(part, jobs) as runner:
        blocks = [each for _, each in runner.scan(WriteJob(editor, part), [part], Findings())]
    return part.assemble(editor.fields, blocks, editor.keeps_rows)


def as_part(data: Any) -> MemoryPart:
    if isinstance(data, pa.Table):
        return ArrowPart(data)
    if isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ())):
        from xformcli.formats.memory.frames import FramePart

        return FramePart(data)
    raise UsageError(f"expected a pandas DataFrame or a pyarrow Table, not {type(data).__name__}")


def rule_pairs(rules: Rules, option: str) -> list[tuple[str, str]]:
    """Each rule with its COLUMNS, as the command takes them."""
    by_columns = {"*": rules} if isinstance(rules, str) else {} if rules is None else rules
    if not isinstance(by_columns, Mapping):
        raise UsageError(f"{option} takes a rule, or a dict from columns to rules")
    return [
        (Node(rule, f"{option}[{columns!r}]", UsageError).text(), each)
        for columns, rule in by_columns.items()
        for each in words(columns)
    ]


def words(given: Any) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)


def _invalid(mode: str | None) -> str | None:
    return None if mode is None else Node(mode, "invalid", UsageError).choice(INVALID_MODES)
