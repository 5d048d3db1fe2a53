"""`xform inspect`"""

from collections.abc import Iterator
from dataclasses import asdict

import click

from xformcli.cli import options
from xformcli.cli.help import epilog
from xformcli.core.options import ReadOptions, RunOptions


@click.command(
    epilog=epilog(
        "xform inspect train.csv",
        "xform inspect train.csv -c price --report price.png",
    )
)
@click.option(
    "-c",
    "--columns",
    multiple=True,
    metavar="COLUMNS",
    help="Only these columns, with every candidate's score. Repeats.",
)
@options.exclude
@options.as_json
@options.report
@options.reading
@options.running
def inspect(
    columns: tuple[str, ...],
    exclude: tuple[str, ...],
    as_json: bool,
    report: str | None,
    reading: ReadOptions,
    running: RunOptions,
) -> None:
    """Profile the columns, and show what auto would pick and why."""
    from xformcli.cli import session
    from xformcli.files.outputs import Outputs
    from xformcli.passes.inspect import inspect_table
    from xformcli.views import inspection as view
    from xformcli.views.reading import say_how_it_was_read
    from xformcli.views.terminal import print_json

    table = session.open_input(reading, running, session.Targets([report]), many_passes=True)
    with session.started(running) as runner:
        found = inspect_table(table, columns, exclude, reading.na, runner)
    if report:
        from xformcli.views.report import write_report
        from xformcli.views.sections import of_inspection

        with Outputs() as outputs:
            write_report(report, f"xform inspect: {table.name}", of_inspection(found), outputs)
    if not running.quiet:
        numeric = {each.position for each in found.columns if not each.is_text}
        say_how_it_was_read(found.findings, numeric)
    flags = [*_flags_to_repeat(reading), *(word for each in exclude for word in ("-x", each))]
    command = view.recommended_command(found, reading.inputs, flags)
    if as_json:
        print_json(view.document(found, command))
    else:
        view.print_inspection(found, command)


def _flags_to_repeat(reading: ReadOptions) -> Iterator[str]:
    for key, given in asdict(reading).items():
        flag = f"--{key.replace('_', '-')}"
        if isinstance(given, bool):
            yield from [flag] if given else []
        elif given is not None and key != "inputs":
            for value in given if isinstance(given, tuple) else [given]:
                yield from (flag, str(value))
