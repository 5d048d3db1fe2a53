"""What a user asks of a fit: `-t` and `-m` rules, parsed and then resolved against columns."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar

from xformcli.core.checked import Node
from xformcli.core.errors import UsageError, quote, suggestion
from xformcli.core.names import Names, folded
from xformcli.missing import DROP, KEEP, STRATEGIES
from xformcli.missing.base import Strategy
from xformcli.transforms import AUTO, TRANSFORMS
from xformcli.transforms.shared.base import Given, Transform

MOST_STEPS = 20
_GLOB = re.compile(r"[*?\[]")
_COMMON_OPTIONS: dict[str, Callable[[Node], Any]] = {
    "standardize": Node.flag,
    "tails": lambda node: node.choice(("slow", "formula")),
}


class StepRequest(NamedTuple):
    kind: type[Transform] | None
    """None for `auto`."""
    options: Given


class TransformRule(NamedTuple):
    text: str
    steps: tuple[StepRequest, ...]
    columns: str


class FillRule(NamedTuple):
    text: str
    strategy: Strategy
    value: str | None
    columns: str


Rule = TypeVar("Rule", TransformRule, FillRule)


@dataclass(frozen=True)
class Request:
    transforms: Sequence[TransformRule] = ()
    fills: Sequence[FillRule] = ()
    exclude: Sequence[str] = ()
    targets: Sequence[str] = ()
    by: Sequence[str] = ()
    na: tuple[str, ...] = ()
    suffix: str = ""
    indicator: bool = False
    invalid: str = "error"


def parse_transform(text: str, columns: str) -> TransformRule:
    # A plus before a digit is a number's own sign or exponent.
    steps = tuple(map(parse_step, re.split(r"\+(?![\d.])", text)))
    if len(steps) > MOST_STEPS:
        raise UsageError(f"a chain has {len(steps)} steps; the limit is {MOST_STEPS}")
    return TransformRule(text, steps, columns)


def parse_step(text: str) -> StepRequest:
    name, _, listed = text.strip().partition(":")
    if name == AUTO:
        if listed:
            raise UsageError("auto takes no parameters")
        return StepRequest(None, {})
    if name not in TRANSFORMS:
        raise UsageError(f"unknown transform {quote(name)}", suggestion(name, [*TRANSFORMS, AUTO]))
    kind, options = TRANSFORMS[name].kind, {}
    readers = {**kind.options, **_COMMON_OPTIONS}
    for pair in filter(None, listed.split(",")):
        key, _, value = map(str.strip, pair.partition("="))
        if key not in readers:
            raise UsageError(f"{name} has no parameter {quote(key)}", suggestion(key, readers))
        if key in options:
            raise UsageError(f"{name}.{key} is given twice")
        options[key] = readers[key](Node(_typed(value), f"{name}.{key}", UsageError))
    kind.defaults(options)
    return StepRequest(kind, options)


def _typed(value: str) -> bool | float | str:
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    try:
        return float(value)
    except ValueError:
        return value


def parse_fill(text: str, columns: str) -> FillRule:
    name, _, listed = text.partition(":")
    if name not in STRATEGIES:
        raise UsageError(f"unknown strategy {quote(name)}", suggestion(name, STRATEGIES))
    strategy = STRATEGIES[name]
    key, _, value = listed.partition("=")
    if strategy.takes_value and (key != "value" or not value):
        raise UsageError(f"{name} needs a value", f"Write {name}:value=0, for example.")
    if listed and not strategy.takes_value:
        raise UsageError(f"{name} takes no parameters")
    return FillRule(text, strategy, value or None, columns)


class Match(NamedTuple):
    exact: list[int]
    globbed: list[int]


def match_columns(columns: str, index: Names, flag: str) -> Match:
    """The columns that a COLUMNS argument names, and those that its globs cover."""
    match = Match([], [])
    for item in (
        [columns]
        if columns in index.exact or ("," in columns and index.candidates(columns))
        else columns.split(",")
    ):
        if not item.strip() and item != columns:
            continue
        if (position := index.find(item)) is not None:
            match.exact.append(position)
        elif covered := _GLOB.search(item) and _covered(item.strip(), index.names):
            match.globbed.extend(covered)
        else:
            raise UsageError(f"{flag}: no column matches {quote(item)}", index.hint(item))
    if not (match.exact or match.globbed):
        raise UsageError(f"{flag}: no column matches {quote(columns)}", index.hint(columns))
    return match


def _covered(glob: str, names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if fnmatchcase(name, glob)] or [
        at for at, name in enumerate(names) if fnmatchcase(folded(name), folded(glob))
    ]


def named_columns(arguments: Sequence[str], index: Names, flag: str) -> list[int]:
    matches = [match_columns(argument, index, flag) for argument in arguments]
    return list(dict.fromkeys(at for match in matches for at in match.exact + match.globbed))


@dataclass
class Choice:
    """The rules that reach one column. Those that came by a glob hold only for a measurement."""

    position: int
    name: str
    steps: tuple[StepRequest, ...] = ()
    steps_by_glob: bool = False
    fill: FillRule | None = None
    fill_by_glob: bool = False
    is_target: bool = False

    @property
    def strategy(self) -> Strategy:
        return self.fill.strategy if self.fill else KEEP

    @property
    def is_exact(self) -> bool:
        return bool(
            (self.steps and not self.steps_by_glob) or (self.fill and not self.fill_by_glob)
        )

    @property
    def must_be_numeric(self) -> bool:
        numeric_fill = self.fill and not self.fill_by_glob and not self.strategy.serves_text
        return bool((self.steps and not self.steps_by_glob) or numeric_fill)

    @property
    def domain_floor(self) -> float:
        kind, options = self.steps[0] if self.steps else (None, {})
        return kind.domain_floor(options) if kind else float("-inf")

    @property
    def needs_points(self) -> bool:
        curved = any(
            not kind or kind.needs_points or options.get("standardize")
            for kind, options in self.steps
        )
        return curved or len(self.steps) > 1 or self.strategy.needs_points


class Resolved(NamedTuple):
    choices: dict[int, Choice]
    by: list[int]
    reserved: dict[int, str]
    """Columns that a glob covers but must skip, with the reason."""
    globs: list[tuple[str, list[int]]]
    """Each rule that has only globs, and the columns that they cover."""


def resolve(request: Request, index: Names) -> Resolved:
    excluded = set(named_columns(request.exclude, index, "-x"))
    targets = named_columns(request.targets, index, "--target")
    by = named_columns(request.by, index, "--by")
    reserved = dict.fromkeys(targets, "target") | dict.fromkeys(by, "groups the rows")
    resolved = Resolved({}, by, {}, [])

    def assign(rules: Sequence[Rule], flag: str) -> list[tuple[Choice, Rule, bool]]:
        named: dict[int, Rule] = {}
        globbed: dict[int, Rule] = {}
        for rule in rules:
            match = match_columns(rule.columns, index, flag)
            for position in match.exact:
                if named.setdefault(position, rule) is not rule:
                    raise _named_twice(index.names[position], named[position], rule)
            globbed |= dict.fromkeys(match.globbed, rule)
            if not match.exact:
                resolved.globs.append((rule.columns, match.globbed))
        resolved.reserved.update(
            (at, reserved[at]) for at in globbed if at in reserved and at not in named
        )
        winners = {at: rule for at, rule in globbed.items() if at not in reserved} | named
        return [
            (resolved.choices.setdefault(at, Choice(at, index.names[at])), rule, at not in named)
            for at, rule in winners.items()
            if at not in excluded
        ]

    default = [] if request.transforms or request.fills else [parse_transform(AUTO, "*")]
    for choice, transform, by_glob in assign(request.transforms or default, "-t"):
        choice.steps, choice.steps_by_glob = transform.steps, by_glob
    for choice, fill, by_glob in assign(request.fills, "-m"):
        choice.fill, choice.fill_by_glob = fill, by_glob
    for choice in resolved.choices.values():
        choice.is_target = choice.position in targets
        _check_role(choice, by)
    return resolved._replace(choices=dict(sorted(resolved.choices.items())))


def _named_twice(name: str, first: Rule, second: Rule) -> UsageError:
    if isinstance(first, TransformRule):
        chain = quote(f"{first.text}+{second.text}")
        return UsageError(f"{quote(name)} is named in two -t rules", f"Chain them: -t {chain}.")
    return UsageError(f"{quote(name)} is named in two -m rules", "Keep one of them.")


def _check_role(choice: Choice, by: Collection[int]) -> None:
    changes_gaps = choice.strategy not in (KEEP, DROP)
    if choice.is_target and changes_gaps:
        raise UsageError(
            f"{quote(choice.name)} is a target, and targets are never filled or removed",
            "Use -m drop to remove the rows that lack it.",
        )
    if choice.position in by and (choice.steps or changes_gaps):
        raise UsageError(f"{quote(choice.name)} groups the rows (--by), so it cannot be changed")
