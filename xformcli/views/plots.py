"""Drawing sections as rows of histograms and QQ plots, from summaries alone."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr, ndtri

from xformcli.core.arrays import Floats
from xformcli.summary.column import Summary
from xformcli.views.sections import Panel, Section
from xformcli.views.terminal import brief, histogram, label

# In inches. The width is that of a journal's page, so the type prints at its own size.
_WIDTH, _ROW, _LINE = 7.2, 1.45, 0.14
_ROUND, _LETTERS_ACROSS = [1, 2, 5, 10], 24
_GREY, _BLUE, _RED = "#9aa3ad", "#1f6fb2", "#c8452f"
STYLE: Any = {
    "text.parse_math": False,  # a column may be named $x$
    "font.size": 6.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "xform",  # or else ids are random
    **dict.fromkeys(("axes.linewidth", "xtick.major.width", "ytick.major.width"), 0.5),
    **dict.fromkeys(("axes.labelpad", "xtick.major.pad", "ytick.major.pad"), 1.5),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size", "lines.markersize"), 2.5),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
}


class Ruler:
    """An axis that puts values between 0 and 1, so that no size of number overflows in drawing.

    While the middle 90% of the rows would fill under a fifth of it, it is bent by an arcsinh, which
    is linear near the median and logarithmic in the tails.
    """

    def __init__(self, summaries: Sequence[Summary]) -> None:
        self.values, main = np.unique(np.hstack([each.values for each in summaries])), summaries[0]
        self.ends, self._bulk = self.values[[0, -1]], main.quantiles([0.05, 0.95])
        self._centre, self._unit = main.median, max(main.spread / 2, np.ptp(self.ends / 1e300))
        self.bends, is_continuous = 0, len(self.values) > 12
        most = 3 if self._bulk[0] < self._bulk[1] else 1
        while is_continuous and self.bends < most and np.ptp(self.place(self._bulk)) < 0.2:
            self.bends += 1

    def place(self, values: Any) -> Floats:
        steps = (np.append(self.ends, values) / 2 - self._centre / 2) / (self._unit or 1)
        for _ in range(self.bends):
            steps = np.arcsinh(steps)
        return np.asarray((steps[2:] - steps[0]) / (steps[1] - steps[0] or 1))

    def ticks(self) -> tuple[Floats, list[str]]:
        """The places and labels of as many round numbers as there is room for."""
        tries = [_multiples(self.ends, steps) for steps in (6, 4, 3, 2)]
        if self.bends:
            powers = 10 ** (np.floor(np.log10(abs(self.ends).max())) - np.arange(16))
            roundest = [0, *(times * each for times in (1, -1, 5, -5, 2, -2) for each in powers)]
            tries = [self._spaced([*roundest, *_multiples(self._bulk, 2), *tries[0]])]
        kept = next((each for each in tries if each and self._spaced(each) == each), self.ends[:1])
        kept = [each for each in kept if each % 1 == 0 or (self.values % 1).any()]
        return self.place(kept), [_figure(each) for each in kept]

    def _spaced(self, values: list[float]) -> list[float]:
        """Those on the axis whose labels stay clear of earlier ones."""
        kept: dict[float, tuple[float, float]] = {}
        for value, at in zip(values, self.place(values) * _LETTERS_ACROSS, strict=True):
            reach = max(len(_figure(value)), 2) / 2 + 0.7
            is_clear = all(abs(at - other) > reach + room for other, room in kept.values())
            if is_clear and self.ends[0] <= value <= self.ends[1]:
                kept[value] = at, reach
        return list(kept)


def _multiples(ends: Floats, steps: int) -> list[float]:
    tenths = MaxNLocator(steps, steps=_ROUND).tick_values(*ends / 10)
    return [tick for each in tenths if ends[0] <= (tick := float(f"{10 * each:.13g}")) <= ends[1]]


def _figure(number: float, digits: int = 13) -> str:
    return brief(number + 0, digits).replace("-", "−")


def _caption(section: Section) -> list[str]:
    return textwrap.wrap(section.caption, 135, max_lines=6, placeholder=" …")


def height(section: Section) -> float:
    lines = len(_caption(section)) + (0 if section.name is None else 1.6)
    return _LINE * lines + _ROW * len(section.panels[::2])


def draw(sections: Sequence[Section]) -> Figure:
    """One under another. A row has two panels, or one that is twice as wide."""
    bottom = sum(map(height, sections))
    figure, inches = Figure((_WIDTH, bottom), dpi=180), np.array([_WIDTH, bottom] * 2)
    for section in sections:
        top, bottom = bottom, bottom - height(section)
        if section.name is not None:
            top -= 1.6 * _LINE
            figure.text(0.01, (top + 0.03) / inches[1], label(section.name), size=9, weight="bold")
        figure.text(0.01, top / inches[1], "\n".join(_caption(section)), va="top", linespacing=1.4)
        for at, panel in enumerate(section.panels):
            cell = (_WIDTH - 0.12) / (2 if len(section.panels) == at + 1 and not at % 2 else 4)
            left = (_WIDTH - 0.12) / 2 * (at % 2) + 0.46
            base = top - _LINE * len(_caption(section)) - _ROW * (at // 2 + 1) + 0.33
            boxes = [(x, base, cell - 0.48, _ROW - 0.55) / inches for x in (left, left + cell)]
            bars, qq = (figure.add_axes(tuple(box)) for box in boxes)
            ruler = Ruler([each for each in (panel.fitted, panel.summary) if each])
            _draw_histogram(bars, panel, ruler)
            _draw_qq(qq, panel, ruler)
    return figure


def _draw_histogram(axes: Axes, panel: Panel, ruler: Ruler) -> None:
    layers: Any = [(panel.summary, {"color": _BLUE if panel.is_result else _GREY, "fill": True})]
    if panel.fitted:
        new = {"color": _BLUE, "edgecolor": _BLUE, "fill": False, "label": "new"}
        layers = [(panel.fitted, layers[0][1] | {"label": "fitted"}), (panel.summary, new)]
    bins, bars = int(np.clip(1.5 * panel.summary.count**0.5, 12, 40)), []
    for summary, look in layers:
        placed = summary.map(ruler.place)
        if len(ruler.values) <= 30:
            width = np.diff(ruler.place(ruler.values)).min(initial=0.25).clip(0.02) * 0.8
            centres, percents = placed.values, 100 * placed.shares
            axes.bar(centres, percents, width, **look)
        else:
            centres, percents = (np.arange(bins) + 0.5) / bins, 100 * histogram(placed, 0, 1, bins)
            axes.stairs(percents, np.linspace(0, 1, bins + 1), **look)
        faint = centres[(percents > 0) & (percents < percents.max() / 60)]
        axes.plot(faint, 0 * faint, c=look["color"], ls="", marker=2, ms=1.5)
        bars.append(np.sort(percents[percents > 0]))
    axes.locator_params("y", nbins=5, steps=_ROUND)
    # One tall bar, such as that of the zeros, would flatten all the others.
    if is_log := any(len(each) > 3 and each[-1] > 5 * each[-2] for each in bars):
        axes.set(yscale="log", ylim=(min(0.9, *(each[0] / 2 for each in bars)), 100))
        axes.minorticks_off()
    axes.yaxis.set_major_formatter(lambda percent, _: _figure(percent))
    axes.set_xticks(*ruler.ticks())
    digits = 4 + int(np.log10(abs(ruler.ends[0]) / (np.ptp(ruler.ends) or np.inf) + 1))
    ends = " to ".join(_figure(end, digits) for end in ruler.ends)
    axes.set_xlabel(f"{ends}, log-like" if ruler.bends else ends)
    axes.set_ylabel("% of rows, log" if is_log else "% of rows")
    axes.set_title(panel.title, loc="left", y=1, size=7, weight=700 if panel.is_result else 400)
    if panel.fitted:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def _draw_qq(axes: Axes, panel: Panel, ruler: Ruler) -> None:
    count, mean, std, *_ = panel.summary.moments
    # Every row in the far tails, and few in the middle.
    rows = np.unique(np.floor(ndtr(np.linspace(1, -1, 150) * ndtri(0.5 / count)) * count))
    ranks, values = (rows + 0.5) / count, panel.summary.quantiles(rows / max(count - 1, 1))
    if panel.fitted:
        x, y = ruler.place(panel.fitted.quantiles(ranks)), ruler.place(values)
        axes.set(xlabel="fitted quantile", ylabel="new quantile")
        axes.set_xticks(*ruler.ticks())
        axes.set_yticks(*ruler.ticks())
    else:
        x, y = ndtri(ranks), (values / 2 - mean / 2) / (std / 2 or 1)
        axes.set(xlabel="normal quantile", ylabel="sd from the mean")
        axes.locator_params(nbins=5, steps=_ROUND)
    diagonal = [0, 1] if panel.fitted else x[[0, -1]]
    axes.plot(x, y, "o", color=_BLUE if panel.is_result or panel.fitted else _GREY, mew=0)
    axes.plot(diagonal, diagonal, color=_RED, linewidth=0.6)
