"""Print docs/commands.md, from the commands' own help and the registries."""

import click

from xformcli.cli.group import xform
from xformcli.transforms import ABOUT, TRANSFORMS


def sections():
    yield "# Commands\n\n`make docs` writes this page from `--help` and the registries."
    root = click.Context(xform, info_name="xform", terminal_width=96, **xform.context_settings)
    for name, command in xform.commands.items():
        help_page = command.get_help(click.Context(command, root, name))
        yield f"## xform {name}\n\n```text\n{help_page}\n```"
    rows = ["| Transform | Does | Parameters |", "|---|---|---|"]
    for name, about in ABOUT.items():
        keys = TRANSFORMS[name].kind.options if name in TRANSFORMS else ()
        rows.append(f"| `{name}` | {about} | {', '.join(f'`{key}`' for key in keys)} |")
    yield "## Transforms\n\nAll but `auto` also take `standardize` and `tails`.\n\n" + "\n".join(
        rows
    )


if __name__ == "__main__":
    print("\n\n".join(sections()))
