"""`xform show`"""

import click

from xformcli.cli import options
from xformcli.cli.help import epilog


@click.command(
    epilog=epilog("xform show train.parquet.xform.json", "xform show p.json --rules > rules.toml")
)
@click.argument("params_path", metavar="P", type=options.PATH)
@options.as_json
@click.option("--rules", is_flag=True, help="Print a rules file that refits the same transforms.")
def show(params_path: str, as_json: bool, rules: bool) -> None:
    """Print a params file as formulas with the fitted numbers."""
    if as_json and rules:
        raise click.UsageError("--json and --rules do not go together")
    from xformcli.files.listing import single_source
    from xformcli.passes.stored import read_params
    from xformcli.plan.rules_file import rules_text
    from xformcli.views import formulas
    from xformcli.views.terminal import print_json, write

    params = read_params(single_source(params_path))
    if rules:
        write(rules_text(params))
    elif as_json:
        print_json(formulas.document(params))
    else:
        write("".join(f"{line}\n" for line in formulas.lines(params)))
