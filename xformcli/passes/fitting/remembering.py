"""What a fit stores of how its CSV input was written, so that `apply` reads as it did."""

from collections import defaultdict
from collections.abc import Mapping

from xformcli.engine import Runner
from xformcli.numbers import NumberReader, Style
from xformcli.numbers.marks import MarkInUse, marks_to_store
from xformcli.params import CellType, CsvFacts
from xformcli.passes.types import TypeLookout, find_types
from xformcli.plan import Plan
from xformcli.table import Findings, Table


def passing_through(table: Table, plan: Plan) -> list[int]:
    """The columns of untyped cells that an output would keep."""
    replaced = {at for at, each in plan.choices.items() if each.steps and not plan.request.suffix}
    return [] if table.has_types else [at for at in range(len(table.names)) if at not in replaced]


def cell_types(
    table: Table,
    plan: Plan,
    lookout: TypeLookout,
    findings: Findings,
    reader: NumberReader,
    runner: Runner,
) -> dict[int, CellType]:
    """As the survey found them. Columns that a glob then passed over need a pass of their own."""
    types, needed = lookout.types(findings), passing_through(table, plan)
    types |= find_types(table, [at for at in needed if at not in types], reader, runner)
    text = {at for at, choice in plan.choices.items() if choice.is_text and choice.strategy.fill}
    return {at: CellType.STRING if at in text else types[at] for at in needed}


def csv_facts(
    table: Table, plan: Plan, findings: Findings, types: Mapping[int, CellType]
) -> CsvFacts:
    used, decimals = defaultdict(list), defaultdict[str, dict[str, str]](dict)
    for position, what in findings.counts:
        if isinstance(what, MarkInUse):
            used[position].append(what)
    for at, choice in plan.choices.items():
        has_thousands = bool(findings.first(at, Style.THOUSANDS))
        for delimiter, mark in marks_to_store(used[at], has_thousands).items():
            decimals[delimiter][choice.name] = mark
    named = {
        table.names[at]: CellType.STRING if kind is CellType.DOUBTFUL else kind
        for at, kind in types.items()
        if kind is not CellType.EMPTY and len(table.index.exact[table.names[at]]) == 1
    }
    return CsvFacts(dict(decimals), named)
