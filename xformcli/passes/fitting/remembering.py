"""What a fit stores of how its input was written, so that `apply` reads as it did."""

from collections import defaultdict
from collections.abc import Mapping

from xformcli.engine import Runner
from xformcli.numbers import NumberReader, Style, Unit
from xformcli.numbers.marks import MarkInUse, keys_with_commas, marks_to_store
from xformcli.params import CellType, CsvFacts
from xformcli.passes.types import TypeLookout, find_types
from xformcli.plan import Plan, Survey
from xformcli.table import Findings, Table
from xformcli.table.keys import meaning


def passing_through(table: Table, plan: Plan) -> list[int]:
    """The columns of untyped cells that an output would keep."""
    replaced = {at for at, each in plan.choices.items() if each.steps and not plan.request.suffix}
    return [] if table.has_types else [at for at in range(len(table.names)) if at not in replaced]


def cell_types(
    table: Table,
    plan: Plan,
    lookout: TypeLookout,
    survey: Survey,
    reader: NumberReader,
    runner: Runner,
) -> dict[int, CellType]:
    """As the survey found them. Columns that a glob then passed over need a pass of their own."""
    types, needed = lookout.types(survey.findings), passing_through(table, plan)
    late = TypeLookout(table, [at for at in needed if at not in types], lookout.are_needed)
    types |= find_types(table, late, reader, runner)
    text = {at for at, choice in plan.choices.items() if choice.is_text and choice.strategy.fill}
    for position, keys in zip(plan.by, zip(*survey.groups, strict=True), strict=False):
        if len(set(map(meaning, keys))) < len(set(keys)):  # as floats, 3.1 and 3.10 would be one
            text.add(position)
    return {at: CellType.STRING if at in text else types[at] for at in needed}


def csv_facts(
    table: Table, plan: Plan, findings: Findings, types: Mapping[int, CellType]
) -> CsvFacts:
    used, decimals = defaultdict(list), defaultdict[str, dict[str, str]](dict)
    for position, what in findings.counts:
        if isinstance(what, MarkInUse):
            used[position].append(what)
    with_commas = keys_with_commas(table.parts)
    for at, choice in plan.choices.items():
        has_thousands = bool(findings.first(at, Style.THOUSANDS))
        for delimiter, mark in marks_to_store(used[at], has_thousands, with_commas).items():
            decimals[delimiter][choice.name] = mark
    named = {
        table.names[at]: CellType.STRING if kind is CellType.DOUBTFUL else kind
        for at, kind in types.items()
        if kind is not CellType.EMPTY and len(table.index.exact[table.names[at]]) == 1
    }
    padded = (each.name for at, each in plan.choices.items() if findings.first(at, Style.PADDED))
    header = tuple(table.parts[0].names if table.options.skip is not None else ())
    choices = plan.request.as_is, table.options.skip_empty_rows, header, tuple(findings.skipped)
    return CsvFacts(dict(decimals), named, tuple(padded), *choices)


def units_of(plan: Plan, findings: Findings) -> dict[str, str]:
    return {
        choice.name: what.sign
        for at, choice in plan.choices.items()
        for what in findings.firsts.get(at, {})
        if isinstance(what, Unit) and what.sign
    }
