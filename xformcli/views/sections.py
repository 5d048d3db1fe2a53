"""What a report shows of each column, for `fit`, `inspect` and `check`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from xformcli.analysis.drift import as_summary
from xformcli.params import Column
from xformcli.passes.fitting.preview import summary_after
from xformcli.summary.column import Summary
from xformcli.views.formulas import steps_in_brief
from xformcli.views.terminal import shape_figure

if TYPE_CHECKING:
    from xformcli.passes.check import Checkup, Verdict
    from xformcli.passes.fitting.fit import FitResult
    from xformcli.passes.inspect import InspectedColumn, Inspection
    from xformcli.plan import Survey


class Panel(NamedTuple):
    """A histogram and a QQ plot, of one distribution or of new data over the `fitted` data."""

    title: str
    summary: Summary
    fitted: Summary | None = None
    is_result: bool = False


class Section(NamedTuple):
    name: str
    caption: str
    panels: Callable[[], Sequence[Panel]]
    """Worked out only for the sections that are drawn."""


def _panel(title: str, summary: Summary, is_result: bool = False) -> Panel:
    skew, kurtosis = map(shape_figure, (summary.moments.skew, summary.moments.kurtosis))
    return Panel(f"{title}\nskew {skew}, kurtosis {kurtosis}", summary, is_result=is_result)


def of_fit(fitted: "FitResult", survey: "Survey") -> list[Section]:
    def panels(position: int, column: Column) -> list[Panel]:
        before = survey.summary(position)
        if not column.fit.steps:
            return [_panel("as it is", before)] if before.count else []
        return [
            _panel("before", before),
            _panel("after", summary_after(column, survey, position), True),
        ]

    sections = []
    for position, choice in fitted.plan.choices.items():
        column = fitted.params.columns[choice.name]
        caption = "; ".join(filter(None, [steps_in_brief(column.fit.steps), column.reason]))
        drawn = partial(panels, position, column)
        sections.append(Section(choice.name, caption or f"missing: {column.strategy.name}", drawn))
    return sections


def of_inspection(found: "Inspection") -> list[Section]:
    return [
        Section(
            column.name,
            f"auto picks {column.pick.candidate.label}: {column.pick.reason}",
            partial(_choices, column),
        )
        if column.pick
        else Section(column.name, f"left alone: {column.why_left}", partial(_choices, column))
        for column in found.columns
        if column.summary.count
    ]


def _choices(column: "InspectedColumn") -> list[Panel]:
    summary, picked = column.summary, column.pick and column.pick.candidate
    if column.candidates and picked:
        return [
            _panel(
                f"{each.label}: distance {each.distance:.3f}",
                summary.map(each.step.forward),
                each.label == picked.label,
            )
            for each in column.candidates
        ]
    after = [_panel("after", summary.map(picked.step.forward), True)] if picked else []
    return [_panel("before", summary), *after]


def of_checkup(checkup: "Checkup") -> list[Section]:
    failed_first = sorted(checkup.verdicts, key=lambda verdict: not verdict.problems)
    return [
        Section(
            each.name,
            f"FAILED: {'; '.join(each.problems)}" if each.problems else "ok",
            partial(_then_and_now, each),
        )
        for each in failed_first
    ]


def _then_and_now(verdict: "Verdict") -> list[Panel]:
    if not (verdict.profile and verdict.drift):
        return []
    title = f"drift {verdict.drift.size:.3f}"
    return [Panel(title, verdict.summary, as_summary(verdict.profile), is_result=True)]
