"""The passes that fit regression fills."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.engine.batches import Rows
from xformcli.engine.block import DROPPED, WHOLE_ROWS, Block
from xformcli.engine.runner import Fold, Runner, State
from xformcli.missing import DROP_COLUMN, REGRESSION, covariance
from xformcli.missing.regression import Regression
from xformcli.params.model import Column
from xformcli.passes.fitting.survey import SurveyJob
from xformcli.plan.decide import Selection
from xformcli.table.table import Table

_SAMPLE_ROWS = 1000
_MOST_ROUNDS, _CELLS_FOR_ROUNDS = 30, 6_000_000


@dataclass
class _Sums:
    each: list[Floats]

    def merge(self, later: "_Sums") -> None:
        if self.each and later.each:
            self.each = [ours + theirs for ours, theirs in zip(self.each, later.each, strict=True)]
        else:
            self.each = self.each or later.each

    def settle(self) -> None:
        pass


class _ValuesJob(Fold[State]):
    """A pass over the values that the survey saw."""

    phase = "Regressing"

    def __init__(self, survey: SurveyJob) -> None:
        self._survey = survey
        self._positions = {watch.name: position for position, watch in survey.watches.items()}
        self.reading, self.wanted, self.typed = survey.reading, survey.wanted, survey.typed
        self.batch_rows = survey.batch_rows // 8

    def read(self, block: Block) -> Rows:
        numbers, _, keep = self._survey.read_valid(block)
        return Rows.of(block.rows, numbers, {}, keep)

    def standardized(self, rows: Rows, model: Regression) -> Floats:
        return model.standardized([rows.column(self._positions[name]) for name in model.columns])


class _Sample(list[Floats]):
    def merge(self, later: "_Sample") -> None:
        self.extend(later)

    def settle(self) -> None:
        pass


class _SampleJob(_ValuesJob[_Sample]):
    """Rows from all over the table, in standard units, with 0 in the gaps."""

    def __init__(self, survey: SurveyJob, model: Regression, share: float) -> None:
        super().__init__(survey)
        self._model, self._share = model, share

    def start(self) -> _Sample:
        return _Sample()

    def reduce(self, rows: Rows) -> _Sample:
        if not rows.count:
            return self.start()
        z = np.nan_to_num(self.standardized(rows, self._model))
        # Seeded by the rows themselves, so that every run and worker draws the same ones.
        draws = np.random.default_rng(zlib.crc32(z.data)).random(rows.count)
        return _Sample([z[draws < self._share]])


class _SumsJob(_ValuesJob[_Sums]):
    """Pairwise sums, or with `residuals` the expected sums under the models so far."""

    def __init__(
        self, survey: SurveyJob, models: Sequence[Regression], residuals: Sequence[Floats] | None
    ) -> None:
        super().__init__(survey)
        self._models, self._residuals = models, residuals

    def start(self) -> _Sums:
        return _Sums([])

    def reduce(self, rows: Rows) -> _Sums:
        sums = self.start()
        for index, model in enumerate(self._models if rows.count else ()):
            z = self.standardized(rows, model)
            if self._residuals is None:
                sums.each.append(covariance.pairwise_sums(z))
            else:
                sums.each.append(covariance.expected_sums(z, model, self._residuals[index]))
        return sums


def fit_regressions(
    table: Table, selection: Selection, columns: Mapping[str, Column], runner: Runner
) -> tuple[Regression, ...]:
    filled = [name for name, column in columns.items() if column.strategy is REGRESSION]
    if not filled:
        return ()
    summaries = {
        choice.name: selection.summary(position)
        for position, choice in selection.choices.items()
        if columns[choice.name].fit.range
        and not choice.is_target
        and choice.strategy is not DROP_COLUMN
    }

    def blank_model(names: Sequence[str], fills: Sequence[str]) -> Regression:
        means = np.array([summaries[name].moments.mean for name in names])
        stds = np.array([summaries[name].moments.std or 1.0 for name in names])
        return Regression(tuple(names), tuple(fills), means, stds, np.empty(0))

    names = list(summaries)
    models = [blank_model(names, filled)]
    if len(names) > covariance.WIDEST_MODEL:
        share = _SAMPLE_ROWS / (
            selection.findings.rows - selection.findings.counts[WHOLE_ROWS, DROPPED]
        )
        job = _SampleJob(selection.job, models[0], share)
        sample = np.concatenate(runner.fold(job, table.members)[0])
        targets = [at for at, name in enumerate(names) if columns[name].strategy is REGRESSION]
        models = [
            blank_model([names[at] for at in members], [names[at] for at in fills])
            for members, fills in covariance.partition(sample, targets)
        ]
    sums = runner.fold(_SumsJob(selection.job, models, None), table.members)[0].each
    estimates = list(map(covariance.from_pairwise, models, sums))

    has_gaps = any(pairs.min() < pairs.max() for pairs, *_ in sums)
    cells = selection.findings.rows * sum(len(model.columns) for model in models)
    for _ in range(min(_MOST_ROUNDS, _CELLS_FOR_ROUNDS // cells) if has_gaps else 0):
        models, residuals = [model for model, _ in estimates], [each for _, each in estimates]
        sums = runner.fold(_SumsJob(selection.job, models, residuals), table.members)[0].each
        estimates = list(map(covariance.from_expected, models, sums))
    return tuple(model for model, _ in estimates)
