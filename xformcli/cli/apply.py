"""`xform apply`"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from xformcli.cli import options
from xformcli.cli.help import epilog

if TYPE_CHECKING:
    from xformcli.passes.rewriting.editor import Editor


@click.command(
    epilog=epilog(
        "xform apply --params train.parquet.xform.json new.csv -o new.parquet",
        "zcat new.csv.gz | xform apply --params p.json --invalid clip | head",
    )
)
@options.params
@options.writing
@options.reading
@options.running
def apply(**given: Any) -> None:
    """Apply a params file to new data, without refitting."""
    from xformcli.passes.rewriting.apply import Applier

    rewrite(given, Applier)


def rewrite(given: Mapping[str, Any], make_editor: "Callable[..., Editor]") -> None:
    """All that `apply` and `invert` do alike."""
    from xformcli.cli.invocation import Invocation
    from xformcli.passes.rewriting import files

    invocation = Invocation(given)
    destination, params = invocation.destination(), invocation.load_params()
    # Parquet needs each column's type before its first row.
    table = invocation.open([destination.path], many_passes=destination.named_format == "parquet")
    editor = make_editor(params, table, invalid=given["invalid"], na=invocation.na)
    with invocation.runner() as runner:
        written = files.rewrite(params, editor, table, destination, runner)
    if not invocation.is_quiet:
        from xformcli.views.outcome import print_rewrite

        print_rewrite(editor, written)
