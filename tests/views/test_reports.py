"""`--report`: the files, the page in a browser, and what the axes show."""

import json
import os
import re
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from support import LATER, TRAIN, column, program

from xformcli.summary.column import Summary
from xformcli.views.plots import Ruler, draw
from xformcli.views.sections import Panel, Section

RANDOM = np.random.default_rng(0)
HEAVY = {
    "cauchy": RANDOM.standard_cauchy(20_000),
    "pareto": RANDOM.pareto(0.5, 20_000),
    "one wild value": np.append(RANDOM.normal(size=5000), 1e12),
    "mostly zeros": RANDOM.lognormal(size=5000) * (RANDOM.random(5000) < 0.03),
}
AWKWARD = {
    "huge": RANDOM.normal(size=500) * 3e307,
    "tiny": RANDOM.lognormal(size=500) * 1e-200,
    "years": RANDOM.integers(2006, 2011, 500) + 0.0,
    "longitude": RANDOM.uniform(-122.51, -122.37, 500),
}


@pytest.mark.parametrize("name", HEAVY)
def test_heavy_tails_show_many_bars(name):
    bars, _ = draw([Section(name, "", [Panel("", Summary.of(HEAVY[name]))])]).axes
    percents = bars.patches[0].get_data().values
    assert percents.sum() == pytest.approx(100)
    points = np.column_stack([0 * percents, percents])[percents > 0]
    bars.autoscale_view()
    heights = bars.transAxes.inverted().transform(bars.transData.transform(points))[:, 1]
    assert (heights > 0.05).sum() >= 8


@pytest.mark.parametrize("name", HEAVY | AWKWARD)
def test_axes_reach_the_ends_and_ticks_are_round_and_rightly_placed(name):
    values = (HEAVY | AWKWARD)[name]
    with np.errstate(all="ignore"):
        ruler = Ruler([Summary.of(values)])
        places, labels = ruler.ticks()
    assert ruler.place([values.min(), values.max()]).tolist() == [0, 1]
    powers = str.maketrans({"−": "-", "k": "e3", "M": "e6", "G": "e9", "T": "e12"})
    ticks = np.array([float(label.translate(powers)) for label in labels])
    assert len(ticks) >= 2
    np.testing.assert_allclose(ruler.place(ticks), places, atol=1e-9)
    if ruler.bends:
        assert [float(f"{tick:.0e}") for tick in ticks] == ticks.tolist()
    else:
        step = float(f"{ticks[1] - ticks[0]:.0e}")
        assert f"{step:e}"[0] in "125"
        np.testing.assert_allclose(ticks / step, np.round(ticks / step), atol=1e-6)


@pytest.mark.parametrize("panels", [1, 2, 5])
def test_every_row_is_full(panels):
    panel = Panel("", Summary.of(AWKWARD["years"]))
    boxes = [axes.get_position() for axes in draw([Section("x", "", [panel] * panels)]).axes]
    for base in {box.y0 for box in boxes}:
        assert max(box.x1 for box in boxes if box.y0 == base) > 0.95


@pytest.mark.parametrize("ending", ["svg", "pdf"])
def test_a_report_is_the_same_whatever_the_time_and_the_settings(shell, ending):
    command = f"fit {TRAIN} -t log income -p p.json --params-only --overwrite --report "
    shell(f"{command} a.{ending}")
    shell.write("matplotlibrc", "axes.grid: True\nsavefig.bbox: tight\n")
    shell.environment["SOURCE_DATE_EPOCH"] = "1"
    shell.environment["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    shell.bash(f"xform {command} b.{ending}")
    assert (shell / f"a.{ending}").read_bytes() == (shell / f"b.{ending}").read_bytes()


def test_svg_and_pdf_are_vectors_with_real_text(shell):
    name = "</text><script>$x$ & --"
    shell.write("in.csv", column(HEAVY["cauchy"][:200]).set_axis([name], axis=1))
    for ending in ("svg", "pdf"):
        shell(f"inspect in.csv --report r.{ending}")
    elements = list(ElementTree.parse(shell / "r.svg").iter())
    assert name in [each.text for each in elements]
    assert not {"image", "script"} & {each.tag.partition("}")[2] for each in elements}
    pdf = (shell / "r.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert not re.search(rb"/Subtype /(Image|Type3)", pdf)


def test_a_report_with_nothing_to_draw_says_so(shell):
    shell("inspect --report r.svg", "a\nword\n")
    assert "No column has numbers" in (shell / "r.svg").read_text()
    shell.fails("inspect --report r.jpg", ".svg or .pdf", status=2)


def test_the_page_shows_names_as_text_in_a_browser(shell):
    names = ["<b>bold</b>", r"$x$ $\bad{$", '"><script>document.title="owned"</script>', "温度"]
    table = pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 4)), columns=names)
    for report in ("r.html", "r.png"):
        shell(f"fit {shell.write('in.csv', table)} -o o.csv --report {report}")
    probe = """<iframe src="r.html" onload="
        const all = selector => [...this.contentDocument.querySelectorAll(selector)];
        document.body.textContent = JSON.stringify([
            all('h2').map(each => encodeURIComponent(each.textContent)),
            all('img').map(each => each.naturalWidth > 600),
            all('b, script').length,
        ])"></iframe>"""
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    command = [program("chromium"), *flags.split(), f"--user-data-dir={shell / 'profile'}"]
    page = subprocess.run(
        [*command, (shell / shell.write("probe.html", probe)).as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    headings, widths, markup = json.loads(
        re.search(r"<body>(.*)</body>", page.stdout, re.DOTALL)[1]
    )
    assert (list(map(unquote, headings)), widths, markup) == (names, [True] * 4, 0)
    assert not re.search(r'(src|href)="(?!data:)', (shell / "r.html").read_text())


def test_inspect_and_check_draw_pictures(shell):
    shell(f"fit {TRAIN} -t log income -p p.json --params-only")
    shell(f"inspect {TRAIN} -c profit --report a.png")
    shell(f"check {LATER} -p p.json --report b.png")
    for name in ("a.png", "b.png"):
        red, _, blue = imread(shell / name)[:, :, :3].T
        assert (blue - red > 0.3).mean() > 0.001  # the result is drawn in blue


def test_without_matplotlib_the_report_is_refused_before_any_work(shell):
    shell.write("site/sitecustomize.py", "import sys; sys.modules['matplotlib'] = None")
    shell.environment |= {"PYTHONPATH": str(shell / "site"), "PYTHONDONTWRITEBYTECODE": "1"}
    shell.fails("fit absent.csv --report r.html", "xformcli[plot]", status=2)
