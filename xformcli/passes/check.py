"""`check`: one pass over new data, and a verdict on each fitted column."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from xformcli.analysis import drift
from xformcli.analysis.drift import Gap
from xformcli.core.errors import DataError
from xformcli.core.names import Names
from xformcli.engine import Batch, Runner
from xformcli.missing import DROP, DROP_COLUMN, KEEP
from xformcli.numbers import Numbers
from xformcli.params import Column, Params, Profile
from xformcli.passes.rewriting.apply import Applier
from xformcli.passes.rewriting.editor import match_names
from xformcli.passes.summarizing import SummaryJob
from xformcli.plan import named_columns
from xformcli.summary.column import EMPTY, Summary
from xformcli.table import Block, BlockFindings, Findings, Seen, Table

ABSENT = "the column is absent"


@dataclass
class Verdict:
    name: str
    profile: Profile | None = None
    summary: Summary = EMPTY
    missing: int | None = None
    invalid: int = 0
    drift: Gap | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Checkup:
    rows: int
    max_drift: float
    verdicts: list[Verdict]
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
        super().__init__(applier.numeric, (), ())
        self._applier, self.reader, self.wanted = applier, applier.reader, applier.wanted

    def read(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Batch:
        values, (keep, gaps) = self._applier.valid_values(block, numbers, found)
        for position, rows in gaps.items():
            found.count(position, Seen.MISSING, rows)
        return Batch.of(block.rows, values, {}, keep)


def check_table(
    params: Params,
    table: Table,
    exclude: Iterable[str],
    na: tuple[str, ...],
    max_drift: float,
    runner: Runner,
) -> Checkup:
    columns = _less_excluded(params, table, list(exclude))
    positions = match_names(table, [*columns, *params.by])
    present = {name: at for name in columns if (at := positions[name]) is not None}
    lacked_keys = [name for name in params.by if positions[name] is None]
    # Nothing is filled, so no model needs a column that is absent.
    tried = {
        name: replace(columns[name], strategy=DROP if columns[name].strategy is DROP else KEEP)
        for name in present
    }
    by = () if lacked_keys else params.by
    tried_params = replace(params, columns=tried, by=by, regressions=(), suffix="", indicator=False)
    applier = Applier(tried_params, table, na=na)
    piles, findings = runner.fold(_CheckJob(applier), table.parts)

    survey, verdicts = piles.survey(findings), []
    risk = drift.FALSE_ALARMS / max(len(present), 1)
    for name, column in columns.items():
        if name in present:
            at = present[name]
            summary = survey.summary(at)
            counts = findings.counts
            missing, text = counts[at, Seen.MISSING], counts[at, Seen.TEXT]
            verdict = Verdict(
                name,
                column.profile,
                summary,
                max(missing - text, 0),
                text + counts[at, Seen.INVALID],
            )
            verdicts.append(verdict)
            if error := _refusal(applier, findings, at):
                verdict.problems.append(error.problem)
            elif verdict.invalid:
                verdict.notes.append(
                    f"{verdict.invalid:,} invalid, allowed by --invalid {params.invalid}"
                )
            if pooled := counts[at, Seen.POOLED]:
                verdict.notes.append(f"{pooled:,} in small or unseen groups")
            if not column.profile:
                verdict.notes.append("no profile to measure drift from")
            _compare(verdict, findings.rows, max_drift, risk)
        elif not column.is_target:
            verdicts.append(Verdict(name, problems=[ABSENT]))
    verdicts += [Verdict(name, problems=[ABSENT]) for name in lacked_keys if name not in columns]
    return Checkup(findings.rows, max_drift, verdicts, findings)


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


def _refusal(applier: Applier, findings: Findings, position: int) -> DataError | None:
    try:
        applier.check(findings, [position])
    except DataError as error:
        return error
    return None


def _compare(verdict: Verdict, rows: int, max_drift: float, risk: float) -> None:
    profile, missing = verdict.profile, verdict.missing or 0
    if not (profile and rows):
        return
    is_emptied = missing == rows > 1 and drift.is_unlikely_empty(profile, rows, risk)
    if is_emptied or drift.missing_gap(profile, rows, missing, risk).exceeds(max_drift):
        before = profile.missing / max(profile.rows, 1)
        verdict.problems.append(f"the missing share went from {before:.1%} to {missing / rows:.1%}")
    if verdict.summary.count and profile.values is not None:
        gap = verdict.drift = drift.distribution_gap(profile, verdict.summary, max_drift, risk)
        if gap.exceeds(max_drift):
            verdict.problems.append(
                f"the distribution drifted by {gap.size:.2f}, over the limit of "
                f"{gap.limit(max_drift):.2f}; its median went from "
                f"{drift.as_summary(profile).median:.6g} to {verdict.summary.median:.6g}"
            )
