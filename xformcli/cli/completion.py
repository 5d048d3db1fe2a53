"""`xform completion`, and the completing of rules."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import click

from xformcli.cli.help import epilog

COMPLETION_VARIABLE = "_XFORM_COMPLETE"
Completer = Callable[[click.Context, click.Parameter, str], list[Any]]


@click.command(
    epilog=epilog(
        'eval "$(xform completion bash)"    # in ~/.bashrc',
        'eval "$(xform completion zsh)"     # in ~/.zshrc, after compinit',
        "xform completion fish > ~/.config/fish/completions/xform.fish",
    )
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> int:
    """Print a script that sets up tab completion."""
    from click.shell_completion import shell_complete

    xform = click.get_current_context().find_root().command
    return shell_complete(xform, {}, "xform", COMPLETION_VARIABLE, f"{shell}_source")


class RuleCommand(click.Command):
    """Remembers the last word, since click does not say which half of a rule it completes."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["last word"] = args[-1] if args else None
        return super().parse_args(ctx, args)


def rule_names(about: Mapping[str, str]) -> Completer:
    def complete(context: click.Context, option: click.Parameter, typed: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        if context.meta["last word"] not in option.opts:
            return []
        chain = re.sub(r"[^+]*$", "", typed)
        return [
            CompletionItem(chain + name, help=sentence)
            for name, sentence in about.items()
            if (chain + name).startswith(typed)
        ]

    return complete
