"""`xform invert`"""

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
@options.aliases
@options.exclude
@click.option("--clip", is_flag=True, help="Keep the results within the fitted range.")
@click.option(
    "--residual-sd",
    type=float,
    metavar="S",
    help="Give the mean, not the median, for a model whose errors have this sd, in "
    "transformed units.",
)
@options.writing
@options.reading
@options.running
def invert(
    params_path: str,
    aliases: tuple[str, ...],
    exclude: tuple[str, ...],
    clip: bool,
    residual_sd: float | None,
    writing: WriteOptions,
    reading: ReadOptions,
    running: RunOptions,
) -> None:
    """Bring transformed columns back to their original units."""
    from xformcli.passes.aliases import read_aliases
    from xformcli.passes.rewriting.invert import Inverter

    def make_inverter(params: Any, table: Any) -> Inverter:
        pairs = read_aliases(params, aliases)
        return Inverter(
            params, table, pairs, writing.invalid, reading.na, clip, residual_sd, exclude
        )

    rewrite(params_path, make_inverter, "inverse of", writing, reading, running)
