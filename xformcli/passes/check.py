"""`check`: one pass over new data, and a verdict on each fitted column."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from xformcli.analysis.comparing import compare
from xformcli.analysis.drift import FALSE_ALARMS, Change, Gap, Test
from xformcli.core.errors import DataError
from xformcli.core.names import Names
from xformcli.engine import Batch, Runner
from xformcli.missing import DROP, DROP_COLUMN, KEEP
from xformcli.numbers import Numbers
from xformcli.params import Column, GroupKey, Params
from xformcli.passes.profiling import count_groups, sample_of, samples_by_group
from xformcli.passes.rewriting.apply import Applier
from xformcli.passes.rewriting.editor import match_names
from xformcli.passes.summarizing import SummaryJob
from xformcli.plan import Survey, named_columns
from xformcli.summary.column import EMPTY, Summary
from xformcli.table import WHOLE_ROWS, Block, BlockFindings, Coded, Findings, Seen, Table

_MOST_NOISE = 0.5
_UNSEEN_GROUPS = 1024


@dataclass
class Verdict:
    name: str
    column: Column = field(default_factory=Column)
    problems: list[DataError | Change] = field(default_factory=list)
    summary: Summary = EMPTY
    missing: int | None = None
    invalid: int = 0
    beyond: int = 0
    pooled: int = 0
    drift: Gap | None = None
    has_too_few_rows: bool = False


@dataclass
class Checkup:
    rows: int
    max_drift: float
    invalid: str
    verdicts: list[Verdict]
    absent: list[str]
    """Every column that `fit` saw and that the table lacks, needed or not."""
    findings: Findings

    @property
    def failed(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.problems]

    @property
    def passed(self) -> bool:
        return bool(self.rows) and not self.failed


class _CheckJob(SummaryJob):
    """It summarizes the values that `apply` would take, and finds those that it would refuse."""

    phase = "Checking"

    def __init__(self, applier: Applier) -> None:
        super().__init__(applier.numeric, (), applier.numeric)
        self._applier, self.reader, self.wanted = applier, applier.reader, applier.wanted
        self._known: set[GroupKey] = set()
        for column in (each.column for each in applier.bound.values()):
            counted = column.profile and column.profile.groups
            self._known.update(counted.places if counted else column.groups)

    def read(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Batch:
        values, (keep, gaps) = self._applier.valid_values(block, numbers, found)
        for position, rows in gaps.items():
            found.count(position, Seen.MISSING, rows)
        coded = {}
        if self._applier.by:
            codes, keys = self._applier.groups(block)
            coded[WHOLE_ROWS] = Coded(codes, list(map(self._bounded, keys)))
            count_groups(coded[WHOLE_ROWS], None, gaps, found)
        return Batch.of(block.rows, values, coded, keep)

    def _bounded(self, key: GroupKey) -> GroupKey:
        """Unseen groups share a few keys, longer than real ones, so that none are too many."""
        if key in self._known or not any(key):
            return key
        return (str(zlib.crc32(ascii(key).encode()) % _UNSEEN_GROUPS),) * (len(key) + 1)


def check_table(
    params: Params,
    table: Table,
    exclude: Iterable[str],
    na: tuple[str, ...],
    max_drift: float,
    runner: Runner,
) -> Checkup:
    columns = _less_excluded(params, table, list(exclude))
    positions = match_names(table, [*params.columns, *params.by])
    lacked_keys = [name for name in params.by if positions[name] is None]
    # Nothing is filled, so no model needs a column that is absent. One left out still drops rows.
    tried = {
        name: replace(column, strategy=DROP if column.strategy is DROP else KEEP)
        for name, column in params.columns.items()
        if positions[name] is not None and (name in columns or column.strategy is DROP)
    }
    by = () if lacked_keys else params.by
    tried_params = replace(params, columns=tried, by=by, regressions=(), suffix="", indicator=False)
    applier = Applier(tried_params, table, na=na)
    piles, findings = runner.fold(_CheckJob(applier), table.parts)

    survey, risk = piles.survey(findings), FALSE_ALARMS / max(len(tried), 1)
    verdicts = []
    for name, column in (columns | {name: Column() for name in lacked_keys}).items():
        if (at := positions[name]) is not None:
            verdicts.append(verdict := Verdict(name, column))
            try:
                applier.check(findings, [at])
            except DataError as error:
                verdict.problems.append(error)
            _measure(verdict, survey, at, Test(max_drift, risk))
        elif not column.is_target:
            verdicts.append(Verdict(name, problems=[DataError("the column is absent")]))
    absent = [
        name
        for name in dict.fromkeys([*params.seen, *positions])
        if positions.get(name) is None and (name in positions or not table.index.candidates(name))
    ]
    return Checkup(findings.rows, max_drift, params.invalid, verdicts, absent, findings)


def _less_excluded(params: Params, table: Table, exclude: Sequence[str]) -> dict[str, Column]:
    """A name to exclude may be a fitted column that the table lacks, or the other way round."""
    taken = set(match_names(table, params.columns).values())
    names = [*params.columns, *(name for at, name in enumerate(table.names) if at not in taken)]
    excluded = {names[at] for at in named_columns(exclude, Names(names), "-x")}
    return {
        name: column
        for name, column in params.columns.items()
        if name not in excluded and column.strategy is not DROP_COLUMN
    }


def _measure(verdict: Verdict, survey: Survey, at: int, test: Test) -> None:
    counts, new = survey.findings.counts, sample_of(survey, at)
    text = counts[at, Seen.TEXT]
    if verdict.problems:  # text is a gap only where it is blanked, not where it is refused
        new = new._replace(missing=max(new.missing - text, 0))
    verdict.summary, verdict.missing = new.summary, new.missing
    verdict.invalid = text + counts[at, Seen.INVALID]
    verdict.beyond, verdict.pooled = counts[at, Seen.BEYOND], counts[at, Seen.POOLED]
    gap, changes = compare(verdict.column, new, samples_by_group(survey, at), test)
    verdict.problems += changes
    old, pooled = verdict.column.profile, verdict.pooled
    is_one_group = len(survey.groups) == 1 and any(survey.groups[0])
    if old and not is_one_group and test.is_mostly_pooled(old, pooled, new.rows):
        problem = f"{pooled:,} of {new.rows:,} rows are in groups that have no fit of their own"
        verdict.problems.append(DataError(problem, "Spell the keys as at fit, or fit again."))
    if gap and gap.noise > _MOST_NOISE and not gap.exceeds(test.allowed):
        gap, verdict.has_too_few_rows = None, True
    verdict.drift = gap
