"""What a report shows of each column, for `fit`, `inspect` and `check`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xformcli.passes.check import Checkup
from xformcli.passes.fitting.fit import FitResult
from xformcli.passes.fitting.preview import summary_after
from xformcli.passes.inspect import Inspection
from xformcli.plan import Survey
from xformcli.summary.column import Summary
from xformcli.views.checkup import problems
from xformcli.views.formulas import fill_words
from xformcli.views.terminal import chain_name, parameters, shape_figure


class Panel(NamedTuple):
    """A histogram and a QQ plot, of one distribution or of new data over the `fitted` data."""

    title: str
    summary: Summary
    is_result: bool = False
    fitted: Summary | None = None


class Section(NamedTuple):
    name: str | None
    caption: str
    panels: Sequence[Panel] = ()


def _panel(title: str, summary: Summary, is_result: bool = False) -> Panel:
    skew, kurtosis = map(shape_figure, (summary.moments.skew, summary.moments.kurtosis))
    return Panel(f"{title}: skew {skew}, kurtosis {kurtosis}", summary.thinned(4096), is_result)


def of_fit(fitted: FitResult, survey: Survey) -> Iterator[Section]:
    for position, choice in fitted.plan.choices.items():
        column, before = fitted.params.columns[choice.name], survey.summary(position)
        if steps := column.fit.steps:
            after = summary_after(column, survey, position)
            how = f"{chain_name(steps)} {'by group' if column.groups else parameters(steps)}"
            panels = [_panel("before", before), _panel("after", after, True)]
            yield Section(choice.name, "; ".join(filter(None, [how, column.reason])), panels)
        else:
            panels = [_panel("as it is", before)] if before.count else []
            yield Section(choice.name, f"gaps: {fill_words(column)}", panels)


def of_inspection(found: Inspection) -> Iterator[Section]:
    for column in found.columns:
        summary, pick = column.summary, column.pick
        panels = []
        for label, step, distance in column.candidates:
            title, is_picked = f"{label}, distance {distance:.3f}", pick and label == pick.label
            panels.append(_panel(title, summary.map(step.forward), bool(is_picked)))
        if pick:
            after = summary.map(pick.steps[0].forward)
            panels = panels or [_panel("before", summary), _panel("after", after, True)]
            yield Section(column.name, f"auto picks {pick.label}: {pick.reason}", panels)
        elif summary.count:
            caption = f"left alone: {column.why_left}"
            yield Section(column.name, caption, [_panel("as it is", summary)])


def of_checkup(checkup: Checkup) -> Iterator[Section]:
    for each in sorted(checkup.verdicts, key=lambda verdict: not verdict.problems):
        panels = []
        if (profile := each.column.profile) and profile.sample and each.summary.count:
            title = f"drift {each.drift.size:.3f}" if each.drift else "too few rows to judge drift"
            panels = [Panel(title, each.summary, fitted=profile.as_summary(each.column.fit.range))]
        caption = f"FAILED: {'; '.join(problems(each))}" if each.problems else "ok"
        yield Section(each.name, caption, panels)
