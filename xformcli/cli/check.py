"""`xform check`"""

from contextlib import suppress

import click

from xformcli.cli import options
from xformcli.cli.help import epilog
from xformcli.core.options import DEFAULT_MAX_DRIFT, ReadOptions, RunOptions

FAILED = 3


@click.command(
    epilog=epilog(
        "xform check --params p.json new.csv && xform apply --params p.json new.csv",
        "xform check --params p.json new.csv -x year --report drift.html",
    )
)
@options.params
@click.option(
    "--max-drift",
    type=float,
    default=DEFAULT_MAX_DRIFT,
    show_default=True,
    metavar="D",
    help="The share of rows, from 0 to 1, that may have moved beyond sampling noise.",
)
@options.exclude
@options.aliases
@options.as_json
@options.report
@options.reading
@options.running
def check(
    params_path: str,
    max_drift: float,
    exclude: tuple[str, ...],
    aliases: tuple[str, ...],
    as_json: bool,
    report: str | None,
    reading: ReadOptions,
    running: RunOptions,
) -> int:
    """Exit 3 unless new data looks like the fitted data.

    It fails when a column is absent, there are no rows, values are invalid, the missing share
    jumps, a distribution or a group's has drifted, or values lie far beyond the fitted range.
    """
    from xformcli.cli import session
    from xformcli.files.outputs import Outputs
    from xformcli.passes.check import check_table
    from xformcli.views import checkup as view
    from xformcli.views.reading import say_how_it_was_read
    from xformcli.views.terminal import print_json

    if not 0 <= max_drift <= 1:
        raise click.BadParameter("give a number from 0 to 1", param_hint="--max-drift")
    targets = session.Targets([report])
    params, table = session.open_with_params(params_path, reading, running, targets, False, aliases)
    with session.started(running) as runner:
        checkup = check_table(params, table, exclude, reading.na, max_drift, runner)
    if report:
        from xformcli.views.report import write_report
        from xformcli.views.sections import of_checkup

        with Outputs() as outputs:
            write_report(report, f"xform check: {table.name}", of_checkup(checkup), outputs)
    with suppress(BrokenPipeError):  # a reader that stops early must not open the gate
        if not running.quiet:
            say_how_it_was_read(checkup.findings, range(len(table.names)))
        if as_json:
            print_json(view.document(checkup))
        elif not running.quiet:
            view.print_checkup(checkup)
        else:
            view.say_failures(checkup)
    return 0 if checkup.passed else FAILED
