"""`xform fit`"""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from xformcli.cli import options
from xformcli.cli.completion import RuleCommand, rule_names
from xformcli.cli.help import ABOUT_STRATEGIES, epilog
from xformcli.core.options import ReadOptions, RunOptions, WriteOptions
from xformcli.transforms import ABOUT

if TYPE_CHECKING:
    from xformcli.passes.fitting.fit import FitResult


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
    "--fit-where",
    multiple=True,
    metavar="CONDITION",
    help="Fit only on the rows that meet 'COLUMN OP VALUE', and write them all. "
    "OP is =, !=, <, <=, > or >=. Repeats, as and.",
)
@click.option(
    "--rules",
    type=options.PATH,
    metavar="FILE",
    help="Read rules from a TOML file. Those given here win.",
)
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
def fit(
    transform: tuple[tuple[str, str], ...],
    missing: tuple[tuple[str, str], ...],
    exclude: tuple[str, ...],
    target: tuple[str, ...],
    by: tuple[str, ...],
    fit_where: tuple[str, ...],
    rules: str | None,
    suffix: str,
    indicator: bool,
    params_path: str | None,
    params_only: bool,
    report: str | None,
    writing: WriteOptions,
    reading: ReadOptions,
    running: RunOptions,
) -> None:
    """Fit transforms and fills; write the table and its params file.

    TRANSFORM is name[:key=value,...], and a+b chains two. COLUMNS is a comma-separated list of
    names or quoted globs. With no -t and no -m, the rule is -t auto '*'.
    """
    from xformcli.cli import session
    from xformcli.cli.hints import naming_shell_mistakes
    from xformcli.engine.heap import release_freed_memory
    from xformcli.files.listing import single_source
    from xformcli.files.outputs import Outputs, is_folder
    from xformcli.passes.fitting.fit import fit as fit_table
    from xformcli.passes.fitting.preview import Preview, preview_of
    from xformcli.passes.fitting.saving import write_fit
    from xformcli.plan import Request, parse_fill, parse_transform
    from xformcli.plan.conditions import column_of
    from xformcli.views.outcome import print_fit

    request = Request(
        [parse_transform(*rule) for rule in transform],
        [parse_fill(*rule) for rule in missing],
        exclude, target, by, reading.na, suffix, indicator, writing.invalid or "",
        fit_where, reading.as_is,
    )  # fmt: skip
    if rules:
        from xformcli.plan.rules_file import over_rules_file

        request, jobs = over_rules_file(request, rules, session.read_rules(rules))
        running = replace(running, jobs=running.jobs or jobs)
        reading = replace(reading, na=request.na, as_is=request.as_is)
    request = replace(request, invalid=request.invalid or "error")
    destination = None if params_only else session.destination_of(writing, running)
    if params_path is None:
        params_path = _beside(writing.output)
    elif is_folder(params_path):
        raise click.BadParameter("name a file, not a folder", param_hint="--params")
    output = destination.path if destination else None
    targets = session.Targets([params_path, output, report], writing.overwrite)
    keys = [name for each in request.by for name in each.split(",")]
    keys += map(column_of, request.fit_where)
    typed = [*(["-t", *each] for each in transform), *(["-m", *each] for each in missing)]
    lists = {"-x": exclude, "--target": target, "--by": by}
    typed += ([flag, columns] for flag in lists for columns in lists[flag])
    also_read = [single_source(rules)] if rules else []
    with naming_shell_mistakes(typed, reading.inputs):
        table = session.open_input(reading, running, targets, True, keys, also_read)

    with session.started(running, output) as runner, Outputs() as outputs:

        def fit_and_look() -> tuple["FitResult", Preview | None]:
            """The summaries end with this call, which leaves their memory to the write pass."""
            fitted, survey = fit_table(table, request, runner, destination)
            if report:
                from xformcli.views.report import write_report
                from xformcli.views.sections import of_fit

                write_report(report, f"xform fit: {table.name}", of_fit(fitted, survey), outputs)
            return fitted, None if running.quiet else preview_of(fitted.plan, fitted.params, survey)

        with naming_shell_mistakes(typed, reading.inputs):
            fitted, preview = fit_and_look()
        release_freed_memory()
        written = write_fit(fitted, table, destination, params_path, runner, outputs)
    if preview:
        print_fit(fitted, preview, table, written, params_path)


def _beside(output: str) -> str | None:
    from xformcli.files.listing import SIDECAR_SUFFIX
    from xformcli.files.outputs import is_stream

    return None if is_stream(output) else output.rstrip("/" + os.sep) + SIDECAR_SUFFIX
