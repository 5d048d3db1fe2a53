"""What a user asks of a fit: `-t` and `-m` rules, parsed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xformcli.core.checked import Node
from xformcli.core.errors import UsageError, quote, suggestion
from xformcli.missing import STRATEGIES
from xformcli.missing.base import Strategy
from xformcli.numbers import POINT
from xformcli.numbers.marks import typed_number
from xformcli.steps.tails import TAIL_CHOICES
from xformcli.transforms import AUTO, NONE, TRANSFORMS
from xformcli.transforms.shared.base import Given, Transform

Columns = str | tuple[str, ...]
"""One COLUMNS argument, or several that share a rule."""
MOST_STEPS = 20
_POOL = re.compile(r"(?<=:)\s*pool=([^,+]*),?|,\s*pool=([^,+]*)")
_COMMON_OPTIONS: dict[str, Callable[[Node], Any]] = {
    "standardize": Node.flag,
    "tails": lambda node: node.choice(TAIL_CHOICES),
}


class StepRequest(NamedTuple):
    kind: type[Transform] | None
    """None for `auto`."""
    options: Given


class TransformRule(NamedTuple):
    text: str
    steps: tuple[StepRequest, ...]
    columns: Columns
    pools: bool = False
    """Whether all of its columns get one fit."""


class FillRule(NamedTuple):
    text: str
    strategy: Strategy
    value: str | None
    columns: Columns
    na: tuple[str, ...] = ()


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
    fit_where: tuple[str, ...] = ()
    as_is: bool = False
    underneath: "Request | None" = None
    """A rules file's rules and exclusions, which hold where the ones here do not reach."""


def parse_transform(text: str, columns: Columns) -> TransformRule:
    if text.strip() == NONE:
        return TransformRule(text, (), columns)
    # `pool` belongs to the rule, whichever step it is written on.
    pools = [Node(_typed("".join(each)), "pool", UsageError).flag() for each in _POOL.findall(text)]
    # A plus before a digit is a number's own sign or exponent.
    steps = tuple(map(parse_step, re.split(r"\+(?![\d.])", _POOL.sub("", text))))
    if len(steps) > MOST_STEPS:
        raise UsageError(f"a chain has {len(steps)} steps; the limit is {MOST_STEPS}")
    return TransformRule(text, steps, columns, any(pools))


def parse_step(text: str) -> StepRequest:
    name, _, listed = text.strip().partition(":")
    if name == AUTO:
        if listed.replace(" ", "") not in ("", "goal=model", "goal=normal"):
            raise UsageError("auto takes no parameters but goal=model or goal=normal")
        return StepRequest(None, {"goal": listed.partition("=")[2].strip() or "model"})
    if name == NONE:
        raise UsageError("none stands alone: it takes no parameters, and cannot be in a chain")
    if name not in TRANSFORMS:
        raise UsageError(
            f"unknown transform {quote(name)}", suggestion(name, [*TRANSFORMS, AUTO, NONE])
        )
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
    # Commas separate a rule's parameters, so here the decimal mark can only be a point.
    number = typed_number(value, POINT) if value else None
    return value if number is None else number


def parse_fill(text: str, columns: Columns) -> FillRule:
    name, _, listed = text.partition(":")
    if name not in STRATEGIES:
        raise UsageError(f"unknown strategy {quote(name)}", suggestion(name, STRATEGIES))
    # A value or a token may hold commas of its own.
    pairs = [each.partition("=") for each in re.split(r",(?=(?:na|value)=)", listed) if each]
    strategy, given = STRATEGIES[name], {key: value for key, _, value in pairs}
    if strategy.takes_value and not given.get("value"):
        raise UsageError(f"{name} needs a value", f"Write {name}:value=0, for example.")
    known = ["value", "na"] if strategy.takes_value else ["na"]
    if unknown := [key for key in given if key not in known]:
        raise UsageError(
            f"{name} has no parameter {quote(unknown[0])}", suggestion(unknown[0], known)
        )
    na = tuple(value for key, _, value in pairs if key == "na")
    return FillRule(text, strategy, given.get("value"), columns, na)
