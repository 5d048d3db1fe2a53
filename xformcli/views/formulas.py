"""A params file in words and formulas."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from xformcli.core.errors import counted, listing, printable, quote
from xformcli.missing import DROP, DROP_COLUMN, REGRESSION
from xformcli.params.dump import to_document
from xformcli.params.model import Column, Fit, Params
from xformcli.steps.step import Step
from xformcli.transforms.quantile.ranks import Quantile
from xformcli.transforms.shared.formula import Formula, blank, variable, written

_MOST_GROUPS, _MOST_TERMS = 20, 12
_FUNCTIONS: dict[Any, str] = {
    np.absolute: "|{}|",
    np.arcsinh: "asinh({})",
    np.log: "ln({})",
    np.maximum: "max({}, {})",
    np.minimum: "min({}, {})",
    np.negative: "-{}",
    np.power: "({})^{}",
    np.where: "{1} for {0}, else {2}",
}


def fill_words(column: Column, fit: Fit | None = None) -> str:
    fill, name = (fit or column.fit).fill, column.strategy.name
    if fill is None:
        return name
    if column.groups and not fit and not column.strategy.takes_value:
        return f"the group's {name}"
    value = quote(fill) if isinstance(fill, str) else f"{fill:.6g}"
    return value if column.strategy.takes_value else f"the {name}, {value}"


def step_formulas(step: Step) -> list[str]:
    x, transform = variable("x"), step.transform
    with np.errstate(all="ignore"):
        formulas = [f"y = {_text(transform.forward(x))}"]
    if isinstance(transform, Quantile):
        formulas[0] += " (normal scores)" if transform.output == "normal" else " (mid-ranks)"
    if step.standardize:
        formulas.append(f"y = {_text(step.standardize.forward(variable('y')))}")
    if tails := step.tails:
        for side, sign, end in (("<", -1, tails.low), (">", 1, tails.high)):
            tail = _text(tails.forward_past(sign, x, end))
            formulas.append(f"for x {side} {end.x:.6g}: y = {tail}")
    return formulas


def _text(formula: Any) -> str:
    return written(_simplified(formula), _function_text)


def _simplified(term: Any) -> Any:
    if not isinstance(term, Formula):
        return term
    term = term if term.simpler is None else term.simpler
    if term.function is blank:
        return _simplified(term.operands[0])
    match term := Formula(term.function, tuple(map(_simplified, term.operands))):
        case Formula(np.log1p, (u,)):
            return np.log(1 + u)
        case Formula(np.expm1, (Formula(np.multiply, (power, Formula(np.log, (base,)))),)):
            return np.power(base, power) - 1
        case Formula(np.expm1, (Formula(np.log, (base,)),)):
            return base - 1
        case Formula(np.multiply, (u, float() as factor)):
            return factor * u
    return term


def _function_text(term: Any) -> str:
    match term:
        case Formula(np.interp, (u, xs, ys)):
            ends = " to ".join(f"({xs[end]:.6g}, {ys[end]:.6g})" for end in (0, -1))
            return f"{_text(u)} mapped through {counted(len(xs), 'knot')} from {ends}"
        case Formula(np.searchsorted, (edges, u, _)):
            texts = [f"{edge:.6g}" for edge in edges]
            shown = texts if len(texts) <= 9 else [*texts[:4], "…", *texts[-4:]]
            return f"(how many of {', '.join(shown)} are at most {_text(u)})"
        case Formula(function, operands):
            template = _FUNCTIONS.get(function, function.__name__ + "({})")
            return template.format(*map(_text, operands))
    return f"{term:.6g}"


def lines(params: Params) -> Iterator[str]:
    settings = {
        f"Grouped by {listing(params.by)}": params.by,
        f"Also missing: {listing(params.na)}": params.na,
        f"Results are named with the suffix {quote(params.suffix)}": params.suffix,
        "Filled columns get a NAME_missing indicator": params.indicator,
        f"Invalid values: {params.invalid}": params.invalid != "error",
    }
    yield from (f"{sentence}." for sentence, holds in settings.items() if holds)
    for name, column in params.columns.items():
        if name != next(iter(params.columns)) or any(settings.values()):
            yield ""
        yield printable(name) + " (target)" * column.is_target
        if column.reason:
            yield _labelled("auto", printable(column.reason))
        yield from _fit_lines(params, name, column.fit)
        for key, fit in list(column.groups.items())[:_MOST_GROUPS]:
            yield f"  group {listing(key)}"
            yield from (f"  {line}" for line in _fit_lines(params, name, fit))
        if (more := len(column.groups) - _MOST_GROUPS) > 0:
            yield f"  … and {counted(more, 'more group')}; --json has them all"


def _labelled(label: str, text: str) -> str:
    return f"  {label:<13}{text}"


def _fit_lines(params: Params, name: str, fit: Fit) -> Iterator[str]:
    column = params.columns[name]
    if fit is column.fit or fit.fill is not None:
        yield _labelled("missing", _treatment(params, name, fit))
    for step in fit.steps:
        for at, formula in enumerate(step_formulas(step)):
            yield _labelled("" if at else step.transform.name, formula)
    if column.is_unfitted:
        yield _labelled("no steps", "the column had no values to fit")
    if fit.range:
        yield _labelled("fitted on", f"{fit.range[0]:.6g} to {fit.range[1]:.6g}")


def _treatment(params: Params, name: str, fit: Fit) -> str:
    column = params.columns[name]
    if column.strategy is REGRESSION:
        return f"regression: {_regression_formula(params, name)}"
    if fit.fill is not None:
        return f"fill with {fill_words(column, fit)}"
    return {DROP: "drop the row", DROP_COLUMN: "drop the column"}.get(column.strategy, "keep")


def _regression_formula(params: Params, name: str) -> str:
    """In original units, for a row that has every predictor; the strongest terms first."""
    model = next(model for model in params.regressions if name in model.fills)
    at = model.columns.index(name)
    weights = model.coefficients[at]
    slopes = weights * model.std[at] / model.std
    used = [each for each in abs(weights).argsort()[::-1] if weights[each]]
    formula = model.mean[at] - (slopes * model.mean).sum()
    for each in used[:_MOST_TERMS]:
        formula = formula + slopes[each] * variable(printable(model.columns[each]))
    more = len(used) - _MOST_TERMS
    return _text(formula) + (f" + {counted(more, 'smaller term')}" if more > 0 else "")


def document(params: Params) -> dict[str, Any]:
    """The params file, with each step's formulas in it."""
    stored = to_document(params)
    for name, column in params.columns.items():
        entry = stored["columns"][name]
        entry.pop("profile", None)
        entries, fits = [entry, *entry.get("groups", [])], [column.fit, *column.groups.values()]
        for each, fit in zip(entries, fits, strict=True):
            for step_entry, step in zip(each["steps"], fit.steps, strict=True):
                step_entry["formula"] = "; ".join(step_formulas(step))
    return stored
