"""Whole runs of `fit`, `apply` and `invert`, from files to files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from xformcli.core.errors import quote
from xformcli.engine.findings import Findings
from xformcli.engine.runner import Runner
from xformcli.files.outputs import Outputs, is_stream
from xformcli.formats.arrow.column_types import ARROW_TYPES, EMPTY
from xformcli.formats.destination import Destination
from xformcli.params import dump
from xformcli.params.model import Params
from xformcli.passes.rewriting.apply import Applier
from xformcli.passes.rewriting.editor import Editor, match_names
from xformcli.passes.rewriting.types import find_types
from xformcli.passes.rewriting.write import WriteJob, write_table
from xformcli.table.table import Table

if TYPE_CHECKING:
    from xformcli.passes.fitting.fit import FitResult


@dataclass
class Written:
    path: str
    findings: Findings
    notices: Sequence[str] = ()


def write_fit(
    fitted: "FitResult",
    table: Table,
    destination: Destination | None,
    params_path: str | None,
    runner: Runner,
    outputs: Outputs,
) -> Written | None:
    """Write the params file, and the table if it has a destination."""
    params, selection = fitted.params, fitted.selection
    applier = Applier(params, table, reading=selection.reading, also_drop=selection.dropped_at_fit)
    needs_all_types = destination is None or destination.is_parquet(table)
    types = {}
    if needs_all_types or params_path:
        types = find_types(table, applier.fields, {}, runner if needs_all_types else None)
    if params.csv:
        unique = {
            at: kind for at, kind in types.items() if len(table.index.exact[table.names[at]]) == 1
        }
        named = {table.names[at]: kind for at, kind in unique.items() if kind != EMPTY}
        params = replace(params, csv=replace(params.csv, types=named))
    job = WriteJob(applier, table, destination, types) if destination else None
    if params_path:
        with outputs.file(params_path) as stream:
            stream.write(dump.to_bytes(params))
    if not (job and destination):
        return None
    if is_stream(destination.path):
        outputs.publish()  # the reader of a pipe may need the params before the rows end
    return Written(
        destination.path, write_table(job, table, destination, runner, outputs), job.notices
    )


def rewrite(
    params: Params, editor: Editor, table: Table, destination: Destination, runner: Runner
) -> Written:
    types, notices = {}, []
    if destination.is_parquet(table):
        by_name = params.csv.types if params.csv else {}
        unique = [name for name in by_name if len(table.index.candidates(name)) == 1]
        stored = {
            at: by_name[name] for name, at in match_names(table, unique).items() if at is not None
        }
        types = find_types(table, editor.fields, stored, runner)
        notices = [
            f"{quote(table.names[at])} is written as {ARROW_TYPES[kind]}, since some values do not "
            f"fit the {ARROW_TYPES[stored[at]]} that fit found"
            for at, kind in types.items()
            if at in stored and ARROW_TYPES[kind] != ARROW_TYPES[stored[at]]
        ]
    job = WriteJob(editor, table, destination, types)
    with Outputs() as outputs:
        return Written(
            destination.path,
            write_table(job, table, destination, runner, outputs),
            notices + job.notices,
        )
