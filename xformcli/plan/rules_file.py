"""Rules in a TOML file: reading them for `fit --rules`, and writing a fit's own."""

import tomllib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from xformcli.core.checked import Node
from xformcli.core.errors import UsageError, printable
from xformcli.core.options import INVALID_MODES
from xformcli.params import Column, Params
from xformcli.plan.conditions import overrides
from xformcli.plan.rules import Request, parse_fill, parse_transform
from xformcli.steps.step import Step
from xformcli.transforms import NONE

_LISTS = ("exclude", "target", "by", "na", "fit_where")
_KEYS = ("transform", "missing", *_LISTS, "suffix", "indicator", "invalid", "as_is", "jobs")


def over_rules_file(given: Request, path: str, data: bytes) -> tuple[Request, int | None]:
    """The command line's request with a file's underneath it, and the file's `jobs`."""
    try:
        root = Node(tomllib.loads(data.decode("utf-8-sig")), "", UsageError).only(_KEYS)
        exclude, targets, by, na, fit_where = (root.optional(key, _words, ()) for key in _LISTS)
        transforms = root.optional("transform", lambda each: _rules(each, parse_transform), [])
        fills = root.optional("missing", lambda each: _rules(each, parse_fill), [])
        # Dropping any other condition would let held-out rows into the fit.
        standing = [old for old in fit_where if not any(overrides(x, old) for x in given.fit_where)]
        return replace(
            given,
            targets=(*targets, *given.targets),
            by=given.by or by,
            na=(*na, *given.na),
            suffix=given.suffix or root.optional("suffix", Node.text, ""),
            indicator=given.indicator or root.optional("indicator", Node.flag, False),
            invalid=given.invalid
            or root.optional("invalid", lambda each: each.choice(INVALID_MODES), ""),
            fit_where=(*standing, *given.fit_where),
            as_is=given.as_is or root.optional("as_is", Node.flag, False),
            underneath=Request(transforms, fills, exclude),
        ), root.optional("jobs", lambda each: each.integer(1, 1024), None)
    except (ValueError, RecursionError) as error:
        problem, hint = getattr(error, "problem", printable(str(error))), getattr(error, "hint", "")
        raise UsageError(f"rules file {printable(path)}: {problem}", hint) from None


def _words(node: Node) -> tuple[str, ...]:
    items = node.items() if isinstance(node.value, list) else [node]
    return tuple(
        str(each.value) if type(each.value) in (int, float) else each.text() for each in items
    )


def _rules(node: Node, parse: Callable[[str, str], Any]) -> list[Any]:
    """One rule alone is for '*'."""
    if isinstance(node.value, str):
        return [parse(node.value, "*")]
    rules = []
    for columns, rule in node.entries().items():
        try:
            rules.append(parse(rule.text(), columns))
        except UsageError as error:
            if columns not in _KEYS:
                raise
            hint = f"If {columns} is the setting, move it above the first [table] heading."
            raise UsageError(error.problem, f"{error.hint} {hint}".strip()) from None
    return rules


def rules_text(params: Params) -> str:
    """With `auto`'s choices fixed, and the numbers left to fit."""
    import tomli_w

    pools, transforms, fills = defaultdict(list), {}, {}
    for name, column in params.columns.items():
        rule = column.rule or "+".join(map(_step_rule, column.fit.steps))
        if column.pool is not None:
            pools[column.pool, rule].append(name)
        elif rule or column.is_unfitted:
            transforms[name] = rule or "auto"
        if (fill := _fill_rule(column)) != "keep" or not rule:
            fills[name] = fill
    for (_, rule), names in pools.items():
        transforms[",".join(names)] = f"{rule}{',' if ':' in rule.split('+')[-1] else ':'}pool=true"
    if not params.columns:
        transforms["*"] = NONE
    targets = params.targets or [name for name, each in params.columns.items() if each.is_target]
    document: dict[str, Any] = {
        key: getattr(params, key) for key in ("by", "na", "fit_where", "suffix", "indicator")
    }
    document |= {"target": targets, "invalid": params.invalid != "error" and params.invalid}
    document |= {"as_is": params.csv.as_is, "transform": transforms, "missing": fills}
    return tomli_w.dumps({key: value for key, value in document.items() if value})


def _fill_rule(column: Column) -> str:
    options = [f"value={column.fit.fill}"] if column.strategy.takes_value else []
    options += (f"na={token}" for token in column.na)
    return f"{column.strategy.name}:{','.join(options)}".removesuffix(":")


def _step_rule(step: Step) -> str:
    """For a params file that stores no rule: what the step's form shows."""
    options = [
        f"{key}={value}"
        for key, value in step.transform.params.items()
        if key in ("output", "bins")
    ]
    options.append(f"standardize={str(bool(step.standardize)).lower()}")
    return f"{step.transform.name}:{','.join(options)}"
