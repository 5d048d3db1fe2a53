"""`xform invert`"""

from functools import partial
from typing import Any

import click

from xformcli.cli import options
from xformcli.cli.apply import rewrite
from xformcli.cli.help import epilog
from xformcli.core.options import ReadOptions, RunOptions, WriteOptions


@click.command(
    epilog=epilog(
        "xform invert --params out.csv.xform.json out.csv -o restored.csv",
        "xform invert --params p.json --as predicted=price scores.csv",
    )
)
@options.params
@click.option(
    "--as",
    "aliases",
    multiple=True,
    metavar="NAME=FITTED",
    help="Invert the column NAME with FITTED's parameters. Repeats.",
)
@options.writing
@options.reading
@options.running
def invert(
    params_path: str,
    aliases: tuple[str, ...],
    writing: WriteOptions,
    reading: ReadOptions,
    running: RunOptions,
) -> None:
    """Bring transformed columns back to their original units."""
    from xformcli.passes.rewriting.invert import Inverter, split_alias

    def make_inverter(params: Any, table: Any) -> Inverter:
        pairs = dict(map(partial(split_alias, params), aliases))
        if len(pairs) < len(set(aliases)):
            raise click.BadParameter("a column is named twice", param_hint="--as")
        return Inverter(params, table, pairs, writing.invalid, reading.na)

    rewrite(params_path, make_inverter, "inverse of", writing, reading, running)
