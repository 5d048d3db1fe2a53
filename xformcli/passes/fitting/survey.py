"""The survey: one pass that reduces each selected column, and each group of it, to a summary."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from xformcli.engine import Batch, Runner
from xformcli.numbers import NumberReader, Numbers, text_error
from xformcli.numbers.glance import mostly_text
from xformcli.passes.fitting.rows import FittedRows
from xformcli.passes.profiling import count_groups
from xformcli.passes.summarizing import Piles, SummaryJob
from xformcli.plan import Plan, Survey
from xformcli.plan.decide import consults_target
from xformcli.summary.sample import RowSample
from xformcli.table import WHOLE_ROWS, Block, BlockFindings, Findings, Storage, Table
from xformcli.table.labels import Coded, groups, labels, text_gaps


class Lookout(Protocol):
    """Something else to look for in blocks of text, while the survey has them in hand."""

    def look(self, block: Block, found: BlockFindings) -> None: ...


class SurveyJob(SummaryJob):
    phase = "Surveying"

    def __init__(
        self,
        table: Table,
        plan: Plan,
        reader: NumberReader,
        lookouts: Sequence[Lookout],
        keeps_numbers: bool,
    ) -> None:
        self._plan, self._rows, self._lookouts = plan, FittedRows(plan, reader), lookouts
        choices = plan.choices
        tallied = [at for at, choice in choices.items() if choice.strategy.needs_tally]
        moments_suffice = {at for at, choice in choices.items() if not choice.needs_points}
        super().__init__(self._rows.numeric, tallied, moments_suffice)
        targets = [at for at in plan.targets if table.storage(at) is not Storage.NESTED]
        self._targets = targets if any(consults_target(plan, at) for at in choices) else []
        unread = {*self._targets} - {*self.numeric}
        self._classes = sorted(mostly_text(table, unread, plan.request.na))
        self._labelled = [at for at in tallied if choices[at].is_text] + self._classes
        self._other_targets = sorted(unread - {*self._classes})
        self.numeric = [*self.numeric, *self._other_targets]
        self.reader, self.keeps_numbers = reader, keeps_numbers
        self.wanted = self._rows.wanted.union(self._targets)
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
        if coded:
            count_groups(coded[WHOLE_ROWS], self._rows.chosen(block), gaps, found)
        for position in self._labelled:
            codes, names = labels(cells := block.cells(position))
            is_gap = gaps[position] if position in gaps else text_gaps(cells, self._plan.request.na)
            coded[position] = Coded(np.where(is_gap, -1, codes), names)
        values |= {at: numbers[at].values for at in self._other_targets}
        for lookout in self._lookouts:
            lookout.look(block, found)
        return Batch.of(block.rows, values, coded, keep)

    def reduce(self, batch: Batch) -> Piles:
        piles = super().reduce(batch)
        if self._targets and batch.count:
            numbers = {at: batch.column(at) for at in self.numeric}
            coded = {at: batch.codes(at) for at in self._classes}
            known = [
                coded[at].codes >= 0 if at in coded else np.isfinite(numbers[at])
                for at in self._targets
            ]
            piles.sample = RowSample.of(np.flatnonzero(np.any(known, axis=0)), numbers, coded)
        return piles


def survey_table(
    table: Table,
    plan: Plan,
    reader: NumberReader,
    runner: Runner,
    lookouts: Sequence[Lookout] = (),
    keeps_numbers: bool = False,
) -> Survey:
    job = SurveyJob(table, plan, reader, lookouts, keeps_numbers)
    piles, findings = runner.fold(job, table.parts)
    return piles.survey(findings)
