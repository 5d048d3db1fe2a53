"""`--report`: one self-contained page, or one picture."""

import base64
import html
import io
import logging
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from xformcli.core import limits
from xformcli.core.errors import UsageError, printable
from xformcli.files.outputs import Outputs
from xformcli.views.terminal import label

if TYPE_CHECKING:
    from xformcli.views.sections import Section

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.4 system-ui, sans-serif; color: #1c2530; background: white;
       max-width: 1300px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }}
h1 {{ font-size: 1.4em }}
h2 {{ font-size: 1.1em; margin: 0 }}
section {{ border-top: 1px solid #d8dde3; padding: .8em 0 }}
p {{ margin: .2em 0; color: #4c5763 }}
img {{ width: 100% }}
</style>
<h1>{title}</h1>
<p>{introduction}</p>
{sections}
</html>
"""
_INTRODUCTION = "In a QQ plot, normal data lies along the red line, and heavy tails bend away."


def require_drawable(path: str) -> None:
    if not path.lower().endswith((".html", ".htm", ".png")):
        raise UsageError(f"--report cannot write {printable(path)}", "End it in .html or .png.")
    if not find_spec("matplotlib"):
        raise UsageError(
            "--report needs matplotlib",
            "Run `pip install matplotlib`, or install xformcli with its extra: xformcli[plot].",
        )


def write_report(path: str, title: str, sections: "Sequence[Section]", outputs: Outputs) -> None:
    with outputs.file(path) as stream:
        stream.write(_render(title, sections, path))


def _render(title: str, sections: "Sequence[Section]", path: str) -> bytes:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it reports on its font cache
    from xformcli.views.plots import draw_strip

    drawn = sections[: limits.REPORT_COLUMNS]
    extent = f"The first {len(drawn):,} of {len(sections):,} columns." if drawn != sections else ""
    if path.lower().endswith(".png"):
        strips = [
            draw_strip(each.panels(), [label(each.name), each.caption[:170]]) for each in drawn
        ]
        if extent or not strips:
            strips.append(draw_strip([], [extent or "No column has numbers to draw."]))
        return _png(np.concatenate(strips))
    parts = []
    for section in drawn:
        name = html.escape(label(section.name, 200))
        parts.append(f"<section>\n<h2>{name}</h2>\n<p>{html.escape(section.caption)}</p>")
        if panels := section.panels():
            data = base64.b64encode(_png(draw_strip(panels))).decode()
            parts.append(
                f'<img alt="Histograms and QQ plots of {name}" src="data:image/png;base64,{data}">'
            )
        parts.append("</section>")
    introduction = f"{_INTRODUCTION} {extent}".strip()
    return _PAGE.format(
        title=html.escape(title), introduction=introduction, sections="\n".join(parts)
    ).encode()


def _png(pixels: Any) -> bytes:
    from matplotlib.image import imsave

    buffer = io.BytesIO()
    imsave(buffer, pixels, format="png")
    return buffer.getvalue()
