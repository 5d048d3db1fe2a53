"""The passes that fit regression fills."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.engine import Batch, Fold, Runner, Sums, batch_rows_for
from xformcli.missing import DROP_COLUMN, REGRESSION, covariance
from xformcli.missing.regression import Regression
from xformcli.numbers import NumberReader, Numbers
from xformcli.params import Column
from xformcli.passes.fitting.rows import FittedRows
from xformcli.plan import Plan, Survey
from xformcli.table import Block, BlockFindings, Table

_SAMPLE_ROWS = 1000
_MOST_ROUNDS, _CELLS_FOR_ROUNDS = 30, 6_000_000


class _ValuesJob(Fold[Sums]):
    """A pass over the values that the survey saw."""

    phase = "Regressing"

    def __init__(self, plan: Plan, reader: NumberReader) -> None:
        self._rows = FittedRows(plan, reader)
        self._positions = {choice.name: position for position, choice in plan.choices.items()}
        self.reader, self.wanted, self.numeric = reader, self._rows.wanted, self._rows.numeric
        self.batch_rows = batch_rows_for(len(plan.choices)) // 8

    def read(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Batch:
        values, screened = self._rows.read(block, numbers, found)
        return Batch.of(block.rows, values, {}, screened.keep)

    def start(self) -> Sums:
        return Sums()

    def standardized(self, batch: Batch, model: Regression) -> Floats:
        return model.standardized([batch.column(self._positions[name]) for name in model.columns])


class _SampleJob(_ValuesJob):
    """Rows from all over the table, in standard units, with 0 in the gaps."""

    def __init__(self, plan: Plan, reader: NumberReader, model: Regression, share: float) -> None:
        super().__init__(plan, reader)
        self._model, self._share = model, share

    def reduce(self, batch: Batch) -> Sums:
        if not batch.count:
            return self.start()
        z = np.nan_to_num(self.standardized(batch, self._model))
        # Seeded by the rows themselves, so that every run and worker draws the same ones.
        draws = np.random.default_rng(zlib.crc32(z.data)).random(batch.count)
        return Sums([[z[draws < self._share]]])


class _SumsJob(_ValuesJob):
    """Pairwise sums, or with `residuals` the expected sums under the models so far."""

    def __init__(
        self,
        plan: Plan,
        reader: NumberReader,
        models: Sequence[Regression],
        residuals: Sequence[Floats] | None,
    ) -> None:
        super().__init__(plan, reader)
        self._models, self._residuals = models, residuals

    def reduce(self, batch: Batch) -> Sums:
        sums = self.start()
        for index, model in enumerate(self._models if batch.count else ()):
            z = self.standardized(batch, model)
            if self._residuals is None:
                sums.append(covariance.pairwise_sums(z))
            else:
                sums.append(covariance.expected_sums(z, model, self._residuals[index]))
        return sums


def fit_regressions(
    table: Table,
    plan: Plan,
    survey: Survey,
    columns: Mapping[str, Column],
    reader: NumberReader,
    runner: Runner,
) -> tuple[Regression, ...]:
    filled = [name for name, column in columns.items() if column.strategy is REGRESSION]
    if not filled:
        return ()
    summaries = {
        choice.name: survey.summary(position)
        for position, choice in plan.choices.items()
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
        share = _SAMPLE_ROWS / survey.findings.rows_kept
        job = _SampleJob(plan, reader, models[0], share)
        sample = np.concatenate(runner.fold(job, table.parts)[0][0])
        targets = [at for at, name in enumerate(names) if columns[name].strategy is REGRESSION]
        models = [
            blank_model([names[at] for at in members], [names[at] for at in fills])
            for members, fills in covariance.partition(sample, targets)
        ]
    sums = runner.fold(_SumsJob(plan, reader, models, None), table.parts)[0]
    estimates = list(map(covariance.from_pairwise, models, sums))

    has_gaps = any(pairs.min() < pairs.max() for pairs, *_ in sums)
    cells = survey.findings.rows_chosen * sum(len(model.columns) for model in models)
    for _ in range(min(_MOST_ROUNDS, _CELLS_FOR_ROUNDS // cells) if has_gaps else 0):
        models, residuals = [model for model, _ in estimates], [each for _, each in estimates]
        sums = runner.fold(_SumsJob(plan, reader, models, residuals), table.parts)[0]
        estimates = list(map(covariance.from_expected, models, sums))
    return tuple(model for model, _ in estimates)
