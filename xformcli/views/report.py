"""`--report`: one self-contained page, or one picture."""

import base64
import html
import io
import logging
import os
import warnings
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from itertools import islice

import numpy as np

from xformcli.core import limits
from xformcli.core.errors import UsageError, printable
from xformcli.files.outputs import Outputs
from xformcli.views.sections import Section
from xformcli.views.terminal import label

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.4 system-ui, sans-serif; color: #1c2530; background: white;
       max-width: 1100px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }}
h1 {{ font-size: 1.4em }}
h2 {{ font-size: 1.1em; margin: 0 }}
section {{ border-top: 1px solid #d8dde3; padding: .8em 0 }}
p {{ margin: .2em 0; color: #4c5763 }}
img {{ width: 100% }}
</style>
<h1>{title}</h1>
<p>In a QQ plot, data that matches lies along the red line, and heavy tails bend away.</p>
{sections}
</html>
"""
_PAGE_INCHES = 10


def require_drawable(path: str) -> None:
    if not path.lower().endswith((".html", ".htm", ".png", ".svg", ".pdf")):
        hint = "End it in .html, .png, .svg or .pdf."
        raise UsageError(f"--report cannot write {printable(path)}", hint)
    if not find_spec("matplotlib"):
        hint = "Run `pip install matplotlib`, or install xformcli with its extra: xformcli[plot]."
        raise UsageError("--report needs matplotlib", hint)


def write_report(path: str, title: str, sections: Iterable[Section], outputs: Outputs) -> None:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it reports on its font cache
    # No backend is needed, and Jupyter names one that fails the import outside its own environment.
    os.environ.pop("MPLBACKEND", None)
    from matplotlib import style

    from xformcli.views.plots import STYLE

    most = limits.REPORT_COLUMNS
    drawn = list(islice(sections, most + 1)) or [Section(None, "No column has numbers to draw.")]
    if len(drawn) > most:
        drawn[most] = Section(None, f"Only the first {most} columns are drawn.")
    kind = path.lower().rpartition(".")[2]
    with style.context(["default", STYLE]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        data = _page(title, drawn) if kind.startswith("htm") else _picture(drawn, kind)
    with outputs.file(path) as stream:
        stream.write(data)


def _page(title: str, sections: Sequence[Section]) -> bytes:
    parts = []
    for section in sections:
        name = "" if section.name is None else html.escape(label(section.name, 200))
        parts.append(f"<section>\n<h2>{name}</h2>\n<p>{html.escape(section.caption)}</p>")
        if section.panels:
            data = base64.b64encode(_picture([Section(None, "", section.panels)], "svg")).decode()
            source = f"data:image/svg+xml;base64,{data}"
            parts.append(f'<img alt="Histograms and QQ plots of {name}" src="{source}">')
        parts.append("</section>")
    return _PAGE.format(title=html.escape(printable(title)), sections="\n".join(parts)).encode()


def _picture(sections: Sequence[Section], kind: str) -> bytes:
    from matplotlib.backends.backend_pdf import PdfPages

    from xformcli.views.plots import draw, height

    buffer = io.BytesIO()
    if kind == "pdf":
        per_page = max(int(_PAGE_INCHES / max(map(height, sections))), 1)
        with PdfPages(buffer, metadata={"CreationDate": None}) as document:
            for at in range(0, len(sections), per_page):
                document.savefig(draw(sections[at : at + per_page]))
    else:
        draw(sections).savefig(buffer, format=kind, metadata={"Date": None})
    return buffer.getvalue()
