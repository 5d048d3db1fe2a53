"""`xform fit`"""

import os
from typing import Any

import click

from xformcli.cli import options
from xformcli.cli.completion import RuleCommand, rule_names
from xformcli.cli.help import ABOUT_STRATEGIES, epilog
from xformcli.transforms import ABOUT


@click.command(
    cls=RuleCommand,
    epilog=epilog(
        "xform fit train.csv -o out.csv",
        "xform fit train.csv -o out.parquet -t log price,area -m median age",
        "xform fit prices.csv -o out.csv -t sinh-arcsinh 'ret_*' --by ticker",
        "zcat big.csv.gz | xform fit -t quantile:bins=10 '*' | head",
        registries=True,
    ),
)
@click.option(
    "-t",
    "--transform",
    nargs=2,
    multiple=True,
    metavar="TRANSFORM COLUMNS",
    shell_complete=rule_names(ABOUT),
    help="Transform these columns. Repeats.",
)
@click.option(
    "-m",
    "--missing",
    nargs=2,
    multiple=True,
    metavar="STRATEGY COLUMNS",
    shell_complete=rule_names(ABOUT_STRATEGIES),
    help="Treat the missing values of these columns. Repeats.",
)
@options.exclude
@click.option(
    "--target",
    multiple=True,
    metavar="COLUMNS",
    help="Outcomes: globs skip them, they are never filled and never predict, "
    "and apply does not need them.",
)
@click.option("--by", multiple=True, metavar="COLUMNS", help="Fit each group of rows on its own.")
@click.option(
    "--suffix",
    default="",
    metavar="S",
    help="Keep each original, and put the result beside it as NAME + S.",
)
@click.option("--indicator", is_flag=True, help="Add NAME_missing after each filled column.")
@click.option(
    "-p",
    "--params",
    "params_path",
    type=options.PATH,
    metavar="P",
    help="Where to write the params file. The default is OUTPUT.xform.json.",
)
@click.option("--params-only", is_flag=True, help="Write the params file, and no table.")
@options.report
@options.writing
@options.reading
@options.running
def fit(**given: Any) -> None:
    """Fit transforms and fills; write the table and its params file.

    TRANSFORM is name[:key=value,...], and a+b chains two. COLUMNS is a comma-separated list of
    names or quoted globs. With no -t and no -m, the rule is -t auto '*'.
    """
    from xformcli.cli.invocation import Invocation
    from xformcli.engine.heap import release_freed_memory
    from xformcli.files.outputs import Outputs, is_folder
    from xformcli.passes.fitting.fit import fit as fit_table
    from xformcli.passes.rewriting import files
    from xformcli.plan.rules import Request, parse_fill, parse_transform
    from xformcli.views.outcome import print_fit, shape_changes

    request = Request(
        [parse_transform(*rule) for rule in given["transform"]],
        [parse_fill(*rule) for rule in given["missing"]],
        **{key: given[key] for key in ("exclude", "by", "na", "suffix", "indicator")},
        targets=given["target"],
        invalid=given["invalid"] or "error",
    )
    invocation = Invocation(given)
    destination = None if given["params_only"] else invocation.destination()
    params_path = given["params_path"]
    if params_path is None:
        params_path = _beside(given["output"])
    elif is_folder(params_path):
        raise click.BadParameter("name a file, not a folder", param_hint="--params")
    paths = [params_path, destination.path if destination else None]
    table = invocation.open(paths, many_passes=True)
    with invocation.runner() as runner, Outputs() as outputs:
        fitted = fit_table(table, request, runner, will_write=True)
        if invocation.report_path:
            from xformcli.views.sections import of_fit

            invocation.write_report(f"xform fit: {table.name}", of_fit(fitted), outputs)
        shapes = {} if invocation.is_quiet else shape_changes(fitted)
        fitted.selection.summaries.clear()  # the write pass can use their memory
        release_freed_memory()
        written = files.write_fit(fitted, table, destination, params_path, runner, outputs)
    if not invocation.is_quiet:
        print_fit(fitted, shapes, table, written, params_path)


def _beside(output: str) -> str | None:
    from xformcli.files.listing import SIDECAR_SUFFIX
    from xformcli.files.outputs import is_stream

    return None if is_stream(output) else output.rstrip("/" + os.sep) + SIDECAR_SUFFIX
