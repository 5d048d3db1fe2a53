"""`xform apply`"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from xformcli.cli import options
from xformcli.cli.help import epilog
from xformcli.core.options import ReadOptions, RunOptions, WriteOptions

if TYPE_CHECKING:
    from xformcli.params import Params
    from xformcli.passes.rewriting.editor import Editor
    from xformcli.table import Table


@click.command(
    epilog=epilog(
        "xform apply --params train.parquet.xform.json new.csv -o new.parquet",
        "zcat new.csv.gz | xform apply --params p.json --invalid clip | head",
    )
)
@options.params
@options.aliases
@options.writing
@options.reading
@options.running
def apply(
    params_path: str,
    aliases: tuple[str, ...],
    writing: WriteOptions,
    reading: ReadOptions,
    running: RunOptions,
) -> None:
    """Apply a params file to new data, without refitting."""
    from xformcli.passes.rewriting.apply import Applier

    make_editor = partial(Applier, invalid=writing.invalid, na=reading.na)
    rewrite(params_path, make_editor, "transform", writing, reading, running, aliases)


def rewrite(
    params_path: str,
    make_editor: "Callable[[Params, Table], Editor]",
    heading: str,
    writing: WriteOptions,
    reading: ReadOptions,
    running: RunOptions,
    aliases: tuple[str, ...] = (),
) -> None:
    """All that `apply` and `invert` do alike."""
    from xformcli.cli import session
    from xformcli.passes.rewriting import files

    destination = session.destination_of(writing, running)
    targets = session.Targets([destination.path], writing.overwrite)
    # Parquet needs each column's type before its first row, which takes a pass of its own.
    many_passes = destination.needs_types
    params, table = session.open_with_params(
        params_path, reading, running, targets, many_passes, aliases
    )
    editor = make_editor(params, table)
    with session.started(running, destination.path) as runner:
        written = files.rewrite(params, editor, table, destination, runner)
    if not running.quiet:
        from xformcli.views.outcome import print_rewrite

        print_rewrite(editor, written, heading)
