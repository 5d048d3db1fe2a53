"""`--as NAME=FITTED`: a column that is to be treated as a fitted one of another name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from xformcli.core.errors import UsageError, quote
from xformcli.core.names import Names
from xformcli.params import Params
from xformcli.passes.rewriting.editor import find_columns
from xformcli.table import Table


def read_aliases(params: Params, words: Iterable[str]) -> dict[str, str]:
    """The fitted name for each NAME. Either name may hold an equals sign."""
    fitted, aliases = Names([*params.columns, *params.by]), dict[str, str]()
    for word in words:
        splits = [(word[:at], word[at + 1 :]) for at, char in enumerate(word) if char == "="]
        if not splits:
            raise UsageError(f"--as takes NAME=FITTED, not {quote(word)}")
        name, target = next((each for each in splits if fitted.candidates(each[1])), splits[0])
        if not fitted.candidates(target) and fitted.candidates(name):
            problem = (
                f"--as {quote(word)} is the wrong way round: {quote(name)} is the fitted column"
            )
            raise UsageError(problem, f"Write --as {quote(f'{target}={name}')}.")
        if aliases.setdefault(name, target) != target:
            raise UsageError(f"--as names the column {quote(name)} twice")
    return aliases


def with_aliases(params: Params, table: Table, aliases: Mapping[str, str]) -> Table:
    """The same table, in which each NAME answers to its fitted name."""
    fitted, known_as = Names([*dict.fromkeys([*params.columns, *params.by])]), {}
    for position, name in find_columns(table, aliases, "--as names").items():
        if (found := fitted.find(aliases[name])) is None:
            problem = f"--as: the params file has no column {quote(aliases[name])}"
            raise UsageError(problem, fitted.hint(aliases[name]))
        if fitted.names[found] in known_as:
            raise UsageError(f"--as gives two columns for {quote(aliases[name])}")
        known_as[fitted.names[found]] = position
    return replace(table, known_as=known_as)
