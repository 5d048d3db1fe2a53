"""`xform check`"""

from contextlib import suppress
from typing import Any

import click

from xformcli.cli import options
from xformcli.cli.help import epilog
from xformcli.core.vocabulary import DEFAULT_MAX_DRIFT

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
@options.as_json
@options.report
@options.reading
@options.running
def check(max_drift: float, **given: Any) -> int:
    """Exit 3 unless new data looks like the fitted data.

    It fails when a column is absent, there are no rows, values are invalid, the missing share
    jumps, or a distribution has drifted.
    """
    from xformcli.cli.invocation import Invocation
    from xformcli.files.outputs import Outputs
    from xformcli.passes.check import check_table
    from xformcli.views import checkup as view
    from xformcli.views.terminal import print_json, say_remarks

    if not 0 <= max_drift <= 1:
        raise click.BadParameter("give a number from 0 to 1", param_hint="--max-drift")
    invocation = Invocation(given)
    params, table = invocation.load_params(), invocation.open()
    with invocation.runner() as runner:
        checkup = check_table(params, table, given["exclude"], invocation.na, max_drift, runner)
    if invocation.report_path:
        from xformcli.views.sections import of_checkup

        with Outputs() as outputs:
            invocation.write_report(f"xform check: {table.name}", of_checkup(checkup), outputs)
    with suppress(BrokenPipeError):  # a reader that stops early must not open the gate
        if not invocation.is_quiet:
            say_remarks(checkup.remarks)
        if given["as_json"]:
            print_json(view.document(checkup))
        elif not invocation.is_quiet:
            view.print_checkup(checkup)
        else:
            view.say_failures(checkup)
    return 0 if checkup.passed else FAILED
