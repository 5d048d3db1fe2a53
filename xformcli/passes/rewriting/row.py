"""A shortcut for one row, which a server cannot afford to send through a pass as a table.

It only runs the fitted steps, on plain numbers and stored fills. It declines any other row, so
every rule about drops, text and invalid values stays with `Applier`.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from xformcli.params import Fit
from xformcli.passes.rewriting.editor import Editor
from xformcli.steps.stacking import form_of, stack
from xformcli.steps.step import forward
from xformcli.table import BlockFindings, Part, Role

_MOST_GROUPS = 4096


class Shortcut:
    """For rows with the same names as one that `editor` has edited."""

    def __init__(self, editor: Editor, labels: list[Any]) -> None:
        self._editor = editor
        self._groups: dict[str, tuple[dict[int, Fit], list[Any]]] = {}
        self.outputs = [
            (labels[each.source] if each.name == str(labels[each.source]) else each.name, each)
            for each in editor.fields
        ]
        """Each field, with its key in the result."""

    def _group(self, cells: list[Any]) -> str:
        return repr([cells[at] for at in self._editor.by])

    def learn(self, editor: Editor, part: Part, cells: list[Any]) -> None:
        """Note the fits that `editor` gives this row, for later rows of its group."""
        if self._group(cells) in self._groups or len(self._groups) >= _MOST_GROUPS:
            return
        fits, alike = {}, defaultdict(list)
        for at, which in editor.fits_by_row(
            next(part.chunks(None)).read(), BlockFindings()
        ).items():
            if (column := editor.bound[at].column).is_unfitted:
                return
            fits[at] = [column.fit, *column.groups.values()][0 if which is None else which[0]]
            if fits[at].steps:
                alike[form_of(fits[at].steps)].append(at)
        chains = ((some, [fits[at].steps for at in some]) for some in alike.values())
        stacks = [(some, stack(each, np.array) if each[1:] else each[0]) for some, each in chains]
        self._groups[self._group(cells)] = fits, stacks

    def apply(self, cells: list[Any]) -> Mapping[Any, Any] | None:
        if not (known := self._groups.get(self._group(cells))):
            return None
        (fits, stacks), values = known, cells.copy()
        bound, missing = self._editor.bound, self._editor.reader.missing
        for at, fit in fits.items():
            cell = cells[at]
            if bound[at].column.is_text:
                if not (isinstance(cell, str) and cell) or cell in missing.tokens:
                    return None
            elif fit.fill is not None and _is_gap(cell):
                values[at] = fit.fill
            elif not _is_plain(cell) or cell in missing.values:
                return None
        for some, steps in stacks:
            results = forward(steps, np.array([values[at] for at in some], np.float64)).tolist()
            if not math.isfinite(sum(results)):
                return None
            for at, result in zip(some, results, strict=True):
                values[at] = result
        return {
            key: int(_is_gap(cells[field.source]))
            if field.role is Role.FLAG
            else (cells if field.role is Role.COPY else values)[field.source]
            for key, field in self.outputs
        }


def _is_plain(cell: Any) -> bool:
    return isinstance(cell, (float, int, np.integer)) and -(2**53) < cell < 2**53


def _is_gap(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
