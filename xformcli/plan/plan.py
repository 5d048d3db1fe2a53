"""A plan: the rules that reach each column of a table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

from xformcli.core.errors import UsageError, quote
from xformcli.core.reasons import Reason, Why
from xformcli.missing import DROP, KEEP
from xformcli.missing.base import Strategy
from xformcli.plan.conditions import Condition, parse_condition
from xformcli.plan.matching import match_columns, named_columns
from xformcli.plan.rules import FillRule, Request, StepRequest, TransformRule, parse_transform
from xformcli.table import Table
from xformcli.transforms import AUTO, NONE

Rule = TypeVar("Rule", TransformRule, FillRule)


@dataclass(frozen=True)
class Choice:
    """The rules that reach one column. Those that came by a glob hold only for a measurement."""

    position: int
    name: str
    steps: tuple[StepRequest, ...] = ()
    steps_by_glob: bool = False
    fill: FillRule | None = None
    fill_by_glob: bool = False
    is_target: bool = False
    pool: TransformRule | None = None
    """The rule whose columns all get one fit, if it is such a rule that reaches this one."""
    is_text: bool = False
    why_text: Reason | None = None
    """Set where it is mostly numbers, and yet treated as text."""
    drops_at_fit: bool = False
    """Whether `-m auto` drops the rows of its rare gaps now, and fills them later."""
    why_only_scaled: Why | None = None
    """Set where `auto` is not to bend it, whatever its shape."""

    @property
    def strategy(self) -> Strategy:
        return self.fill.strategy if self.fill else KEEP

    def without_globs(self) -> "Choice":
        return replace(
            self,
            steps=() if self.steps_by_glob else self.steps,
            fill=None if self.fill_by_glob else self.fill,
            steps_by_glob=False,
            fill_by_glob=False,
        )

    @property
    def has_globs(self) -> bool:
        return self.steps_by_glob or self.fill_by_glob

    @property
    def drops_rows(self) -> bool:
        """A glob's `drop` must wait until it is certain that the glob takes the column."""
        return self.drops_at_fit or (self.strategy is DROP and not self.fill_by_glob)

    @property
    def must_be_numeric(self) -> bool:
        numeric_fill = self.fill and not self.fill_by_glob and not self.strategy.serves_text
        return bool((self.steps and not self.steps_by_glob) or numeric_fill)

    @property
    def domain_ceiling(self) -> float:
        kind, options = self.steps[0] if self.steps else (None, {})
        return kind.domain_ceiling(options) if kind else float("inf")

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


@dataclass(frozen=True)
class Plan:
    request: Request
    choices: Mapping[int, Choice]
    by: Sequence[int]
    targets: Sequence[int]
    passed_over: Mapping[int, Reason]
    """Numeric or mostly numeric columns that a glob covers and leaves."""
    globs: Sequence[tuple[str, Sequence[int]]]
    """Each rule that has only globs, and the columns that they cover."""
    conditions: Sequence[Condition] = ()
    under_none: Collection[int] = ()


def make_plan(request: Request, table: Table) -> Plan:
    """From the names alone. `decide.py` narrows it, by what the columns hold."""
    index = table.index
    targets = named_columns(request.targets, index, "--target")
    by = named_columns(request.by, index, "--by")
    reserved = dict.fromkeys(targets, Why.TARGET) | dict.fromkeys(by, Why.GROUP_KEY)
    passed_over, globs = dict[int, Reason](), list[tuple[str, Sequence[int]]]()

    def winners(rules: Sequence[Rule], flag: str) -> dict[int, tuple[Rule, bool]]:
        """Each column's rule, and whether it came by a glob."""
        named: dict[int, Rule] = {}
        globbed: dict[int, Rule] = {}
        for rule in rules:
            match = match_columns(rule.columns, index, flag)
            for position in match.exact:
                if named.setdefault(position, rule) is not rule:
                    raise _named_twice(index.names[position], named[position], rule)
            globbed |= dict.fromkeys(match.globbed, rule)
            if not match.exact and rule.text != NONE:
                text = rule.columns if isinstance(rule.columns, str) else ",".join(rule.columns)
                globs.append((text, match.globbed))
        passed_over.update((at, Reason(reserved[at])) for at in {*globbed} & {*reserved} - {*named})
        every = {at: rule for at, rule in globbed.items() if at not in reserved} | named
        return {at: (rule, at not in named) for at, rule in every.items()}

    layers = [request.underneath, request] if request.underneath else [request]
    # A column that is named * must not take the default rule for itself.
    every_column = next(glob for stars in count(1) if not index.candidates(glob := "*" * stars))
    if not any(layer.transforms or layer.fills for layer in layers):
        layers[0] = replace(layers[0], transforms=[parse_transform(AUTO, every_column)])
    transforms, fills = dict[int, tuple[TransformRule, bool]](), dict[int, tuple[FillRule, bool]]()
    excluded: set[int] = set()
    for layer in layers:
        transforms |= (own_transforms := winners(layer.transforms, "-t"))
        fills |= (own_fills := winners(layer.fills, "-m"))
        own = (*own_transforms.items(), *own_fills.items())
        excluded -= {at for at, (_, by_glob) in own if not by_glob}
        excluded |= set(named_columns(layer.exclude, index, "-x"))
    choices = {}
    for at in sorted({*transforms, *fills} - excluded):
        rule, by_glob = transforms.get(at, (None, False))
        fill, fill_by_glob = fills.get(at, (None, False))
        steps, pool = (rule.steps, rule if rule.pools else None) if rule else ((), None)
        by_glob = by_glob and bool(steps)
        choices[at] = Choice(
            at, index.names[at], steps, by_glob, fill, fill_by_glob, at in targets, pool
        )
        _check_role(choices[at], by)
    conditions = [parse_condition(text, table) for text in request.fit_where]
    under_none = {at for at, (rule, _) in transforms.items() if not rule.steps}
    return Plan(request, choices, by, targets, passed_over, globs, conditions, under_none)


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
