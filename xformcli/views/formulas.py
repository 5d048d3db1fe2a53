"""A params file in words and formulas."""

from collections.abc import Iterator, Sequence
from typing import Any

from xformcli.core.errors import counted, listing, printable, quote
from xformcli.missing import DROP, DROP_COLUMN, REGRESSION
from xformcli.params.dump import to_document
from xformcli.params.model import Column, Fit, Params
from xformcli.steps.step import Step
from xformcli.transforms.shared.base import plus, scaled

_MOST_GROUPS, _MOST_TERMS = 20, 12


def steps_in_brief(steps: Sequence[Step]) -> str:
    return " + ".join(f"{step.transform.name} {step.transform.in_brief()}" for step in steps)


def fill_words(column: Column, fit: Fit | None = None) -> str:
    fill, name = (fit or column.fit).fill, column.strategy.name
    if fill is None:
        return name
    if column.groups and not fit and not column.strategy.takes_value:
        return f"the group's {name}"
    value = quote(fill) if isinstance(fill, str) else f"{fill:.6g}"
    return value if column.strategy.takes_value else f"the {name}, {value}"


def step_formulas(step: Step) -> list[str]:
    formulas = [f"y = {step.transform.formula()}"]
    if step.standardize:
        formulas.append(f"y = {scaled('y', step.standardize.mean, step.standardize.std)}")
    if step.tails:
        formulas += step.tails.formulas()
    return formulas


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
    formula = f"{model.mean[at] - (slopes * model.mean).sum():.6g}"
    for each in used[:_MOST_TERMS]:
        formula = f"{plus(formula, slopes[each])}*{printable(model.columns[each])}"
    more = len(used) - _MOST_TERMS
    return formula + (f" + {counted(more, 'smaller term')}" if more > 0 else "")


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
