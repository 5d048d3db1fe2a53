"""The survey: one pass that reduces each selected column, and each group of it, to a summary."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from xformcli.engine import Batch, Runner
from xformcli.numbers import NumberReader, Numbers, text_error
from xformcli.passes.fitting.rows import FittedRows
from xformcli.passes.summarizing import SummaryJob
from xformcli.plan import Plan, Survey
from xformcli.table import WHOLE_ROWS, Block, BlockFindings, Findings, Table
from xformcli.table.labels import Coded, groups, labels


class Lookout(Protocol):
    """Something else to look for in the blocks, while the survey has them in hand."""

    @property
    def wanted(self) -> Iterable[int]: ...

    def look(self, block: Block, found: BlockFindings) -> None: ...


class SurveyJob(SummaryJob):
    phase = "Surveying"

    def __init__(
        self, plan: Plan, reader: NumberReader, lookouts: Sequence[Lookout], keeps_numbers: bool
    ) -> None:
        self._plan, self._rows, self._lookouts = plan, FittedRows(plan, reader), lookouts
        choices = plan.choices
        tallied = [at for at, choice in choices.items() if choice.strategy.needs_tally]
        moments_suffice = {at for at, choice in choices.items() if not choice.needs_points}
        super().__init__(self._rows.numeric, tallied, moments_suffice)
        self._tallied_text = [at for at in tallied if choices[at].is_text]
        self.reader, self.keeps_numbers = reader, keeps_numbers
        self.wanted = self._rows.wanted.union(*(each.wanted for each in lookouts))
        self.finds_codes = any(
            choice.has_globs or not choice.must_be_numeric for choice in choices.values()
        )

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        for choice in filter(None, map(self._plan.choices.get, positions)):
            if choice.must_be_numeric and (
                error := text_error(findings, choice.position, choice.name)
            ):
                raise error

    def read(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Batch:
        values, (keep, gaps) = self._rows.read(block, numbers, found)
        coded = {WHOLE_ROWS: groups(block, self._plan.by)} if self._plan.by else {}
        for position in self._tallied_text:
            codes, names = labels(block.cells(position))
            coded[position] = Coded(np.where(gaps[position], -1, codes), names)
        for lookout in self._lookouts:
            lookout.look(block, found)
        return Batch.of(block.rows, values, coded, keep)


def survey_table(
    table: Table,
    plan: Plan,
    reader: NumberReader,
    runner: Runner,
    lookouts: Sequence[Lookout] = (),
    keeps_numbers: bool = False,
) -> Survey:
    piles, findings = runner.fold(SurveyJob(plan, reader, lookouts, keeps_numbers), table.parts)
    return piles.survey(findings)
