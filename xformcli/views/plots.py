"""Drawing a section as a strip of histograms and normal QQ plots, from summaries alone."""

import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from xformcli.summary.column import Summary
from xformcli.views.sections import Panel
from xformcli.views.terminal import brief, histogram

_WIDTH, _DPI, _BINS, _QQ_POINTS = 13.0, 100, 48, 600
_GREY, _BLUE, _RED = "#8a94a0", "#1f6fb2", "#c8452f"
_STYLE: Any = {
    "text.parse_math": False,  # a column may be named $x$
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw_strip(panels: Sequence[Panel], heading: Sequence[str] = ()) -> NDArray[np.uint8]:
    """RGB pixels. Many panels stand side by side, each histogram above its QQ plot."""
    is_stacked = len(panels) > 2
    above = 0.6 * bool(heading) + 0.45 * bool(panels)
    height = above + (4.1 if is_stacked else 2.0) * bool(panels)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(_WIDTH, height), dpi=_DPI, facecolor="white")
        for line, (drop, size) in zip(heading, ((0.28, 13), (0.5, 9.5)), strict=False):
            figure.text(0.01, 1 - drop / height, line, size=size)
        shape = (2, len(panels)) if is_stacked else (1, 4)
        grid = figure.add_gridspec(
            *shape,
            left=0.04,
            right=0.99,
            top=1 - above / height,
            bottom=min(0.45 / height, 0.9),
            wspace=0.25,
            hspace=0.2,
        )
        for at, panel in enumerate(panels):
            cells = (grid[0, at], grid[1, at]) if is_stacked else (grid[2 * at], grid[2 * at + 1])
            bars, qq = map(figure.add_subplot, cells)
            _draw_histogram(bars, panel)
            _draw_qq(qq, panel)
            qq.set_ylabel("" if is_stacked and at else "sd from the mean", labelpad=0)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[:, :, :3]  # type: ignore[no-untyped-call]


def _layers(panel: Panel) -> list[tuple[Summary, str, str]]:
    own = panel.summary, _BLUE if panel.is_result else _GREY, "new"
    return [(panel.fitted, _GREY, "fitted"), own] if panel.fitted else [own]


def _draw_histogram(axes: Axes, panel: Panel) -> None:
    layers = _layers(panel)
    low, high = min(each.min for each, *_ in layers), max(each.max for each, *_ in layers)
    for summary, colour, name in layers:
        shares = histogram(summary, low, high, _BINS)
        axes.stairs(
            shares,
            np.linspace(0, 1, _BINS + 1),
            fill=True,
            color=colour,
            alpha=0.7 if panel.fitted else 1,
            label=name,
        )
    # Drawn from 0 to 1 and labelled in the data's units, so that no size of number overflows.
    axes.set_xticks([0, 0.5, 1], [brief(low), brief(low / 2 + high / 2), brief(high)])
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.set_title(panel.title, y=1, weight="bold" if panel.is_result else "normal")
    if panel.fitted:
        axes.legend(frameon=False, loc="upper right")


def _draw_qq(axes: Axes, panel: Panel) -> None:
    moments, reach = (panel.fitted or panel.summary).moments, 1.0
    for summary, colour, _ in _layers(panel):
        count = summary.count
        farthest = ndtri(0.5 / count)
        rows = np.unique((ndtr(np.linspace(farthest, -farthest, _QQ_POINTS)) * count).astype(int))
        normal, values = ndtri((rows + 0.5) / count), summary.quantiles(rows / max(count - 1, 1))
        scores = (values / 2 - moments.mean / 2) / (moments.std / 2 or 1)
        axes.plot(normal, scores.clip(-1e300, 1e300), ".", color=colour, markersize=4)
        reach = max(reach, float(np.abs(normal).max()))
    axes.plot([-reach, reach], [-reach, reach], color=_RED, linewidth=1)
    axes.set_xlabel("normal quantile", labelpad=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, integer=True))
