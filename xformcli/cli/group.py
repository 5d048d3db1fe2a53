"""The `xform` command and its subcommands, which import the pipeline only when they run."""

import click

from xformcli.cli.apply import apply
from xformcli.cli.check import check
from xformcli.cli.completion import completion
from xformcli.cli.export import export
from xformcli.cli.fit import fit
from xformcli.cli.help import epilog
from xformcli.cli.inspect import inspect
from xformcli.cli.invert import invert
from xformcli.cli.show import show
from xformcli.core.version import __version__


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Group,
    commands=[fit, apply, invert, inspect, show, check, export, completion],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=epilog(
        "xform inspect train.csv",
        "xform fit train.csv -o train.parquet -t log price -m median age",
        "xform apply --params train.parquet.xform.json new.csv -o new.parquet",
        registries=True,
    ),
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def xform() -> None:
    """Make the numeric columns of a CSV or Parquet file fit for modelling."""
