"""Writing what `fit` makes: the params file, and the table as `apply` would write it."""

from xformcli.engine import Runner
from xformcli.files.outputs import Outputs, is_stream
from xformcli.formats.destination import Destination
from xformcli.params import dump
from xformcli.passes.fitting.fit import FitResult
from xformcli.passes.rewriting.apply import Applier
from xformcli.passes.rewriting.write import Written, write_table, writer_for
from xformcli.table import Table


def write_fit(
    fitted: FitResult,
    table: Table,
    destination: Destination | None,
    params_path: str | None,
    runner: Runner,
    outputs: Outputs,
) -> Written | None:
    """Write the params file, and the table if it has a destination."""
    # With --fit-where every row is written, so rare gaps are filled as `apply` would fill them.
    choices = {} if fitted.plan.conditions else fitted.plan.choices
    also_drop = [at for at, choice in choices.items() if choice.drops_at_fit]
    applier = Applier(fitted.params, table, reader=fitted.reader, also_drop=also_drop)
    writer = writer_for(applier, table, destination, fitted.types) if destination else None
    if params_path:
        with outputs.file(params_path) as stream:
            stream.write(dump.to_bytes(fitted.params))
    if not (writer and destination):
        return None
    if is_stream(destination.path):
        # The reader of a pipe may need the params before the rows end.
        outputs.publish(before_stream=destination.path)
    return write_table(applier, writer, table, destination, runner, outputs)
