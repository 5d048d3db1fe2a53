"""Telling the real mistake, where the shell has split or expanded a rule's COLUMNS."""

import glob
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import click

from xformcli.core.errors import UsageError, XformError, printable, quote


@contextmanager
def naming_shell_mistakes(rules: Sequence[Sequence[str]], inputs: Sequence[str]) -> Iterator[None]:
    """`rules` are each an option's words, ending in COLUMNS. Only a failure is second-guessed."""
    try:
        yield
    except XformError as error:
        strays = [word for word in inputs if not ({*word} & {*"./*-"} or os.path.lexists(word))]
        typed = pairwise(click.get_current_context().obj or ())
        before = next((word for word, following in typed if following in strays[:1]), "")
        for *option, columns in reversed(rules):
            start = printable(shlex.join(option))
            is_expanded = {*glob.glob("*")} <= {columns, *inputs} or quote(columns) in error.problem
            if os.path.lexists(columns) and is_expanded:
                raise UsageError(
                    f"{quote(columns)} is a file, so the shell may have expanded an unquoted *",
                    f"Put the glob in quotes, as in {start} '*'.",
                ) from error
            if before in (columns, f"{start}={columns}") and strays and strays[0] in error.problem:
                joined = ",".join([columns.rstrip(","), *(each.rstrip(",") for each in strays)])
                raise UsageError(
                    f"{quote(strays[0])} was taken for an input file, and there is no such file",
                    f"Columns need commas, and no spaces: {start} {printable(shlex.quote(joined))}",
                ) from error
        raise
