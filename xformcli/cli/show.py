"""`xform show`"""

import click

from xformcli.cli import options
from xformcli.cli.help import epilog


@click.command(epilog=epilog("xform show train.parquet.xform.json"))
@click.argument("params_path", metavar="P", type=options.PATH)
@options.as_json
def show(params_path: str, as_json: bool) -> None:
    """Print a params file as formulas with the fitted numbers."""
    from xformcli.files.listing import single_source
    from xformcli.passes.stored import read_params
    from xformcli.views import formulas
    from xformcli.views.terminal import print_json, write

    params = read_params(single_source(params_path))
    if as_json:
        print_json(formulas.document(params))
    else:
        write("".join(f"{line}\n" for line in formulas.lines(params)))
