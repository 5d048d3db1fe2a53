"""`xform inspect`"""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from xformcli.cli import options
from xformcli.cli.help import epilog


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
def inspect(**given: Any) -> None:
    """Profile the columns, and show what auto would pick and why."""
    from xformcli.cli.invocation import Invocation
    from xformcli.files.outputs import Outputs
    from xformcli.passes.inspect import inspect_table
    from xformcli.views import inspection as view
    from xformcli.views.terminal import print_json, say_remarks

    invocation = Invocation(given)
    table = invocation.open(many_passes=True)
    with invocation.runner() as runner:
        found = inspect_table(table, given["columns"], given["exclude"], invocation.na, runner)
    if invocation.report_path:
        from xformcli.views.sections import of_inspection

        with Outputs() as outputs:
            invocation.write_report(f"xform inspect: {table.name}", of_inspection(found), outputs)
    if not invocation.is_quiet:
        say_remarks(found.remarks)
    command = view.recommended_command(found, given["inputs"], list(_flags_to_repeat(given)))
    if given["as_json"]:
        print_json(view.document(found, command))
    else:
        view.print_inspection(found, command)


def _flags_to_repeat(given: Mapping[str, Any]) -> Iterator[str]:
    for key in ("delimiter", "decimal", "encoding", "skip", "skip_footer"):
        if given[key] is not None:
            yield from (f"--{key.replace('_', '-')}", str(given[key]))
    if given["no_header"]:
        yield "--no-header"
    for flag, values in (("--na", given["na"]), ("-x", given["exclude"])):
        for value in values:
            yield from (flag, value)
