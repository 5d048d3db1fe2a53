"""`xform export`"""

import sys
from importlib.util import find_spec

import click

from xformcli.cli import options
from xformcli.cli.help import epilog
from xformcli.core.errors import UsageError, printable


@click.command(
    epilog=epilog(
        "xform export p.json --to sql --table sales.orders > features.sql",
        "xform export p.json --to sql --table scores --invert --as predicted=price",
    )
)
@click.argument("params_path", metavar="P", type=options.PATH)
@click.option("--to", type=click.Choice(["sql"]), required=True, help="What to print.")
@click.option("--table", metavar="NAME", required=True, help="The table, or schema.table.")
@click.option(
    "--dialect", metavar="D", default="duckdb", help="duckdb (default), postgres, sqlite."
)
@click.option("--keep", multiple=True, metavar="NAMES", help="Pass these columns through.")
@options.exclude
@click.option("--invert", is_flag=True, help="Invert: with --as, only the columns it names.")
@options.aliases
def export(
    params_path: str,
    to: str,
    table: str,
    dialect: str,
    keep: tuple[str, ...],
    exclude: tuple[str, ...],
    invert: bool,
    aliases: tuple[str, ...],
) -> None:
    """Print one SELECT that does what apply or invert does."""
    if aliases and not invert:
        raise UsageError("--as needs --invert")
    if not find_spec("sqlglot"):
        hint = "Run `pip install sqlglot`, or install xformcli with its extra: xformcli[sql]."
        raise UsageError("export needs sqlglot", hint)
    from xformcli.files.listing import single_source
    from xformcli.passes.aliases import read_aliases
    from xformcli.passes.stored import read_params
    from xformcli.sql.query import Query
    from xformcli.views.terminal import write

    params = read_params(single_source(params_path))
    kept = [name for names in keep for name in names.split(",") if name]
    query = Query(params, dialect, table, kept, exclude)
    names = read_aliases(params, aliases)
    sql = query.invert(names) if invert else query.apply()
    if sys.stdout.isatty():
        sql = "\n".join(map(printable, sql.split("\n")))
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
        write(f"{sql}\n", stream)
