"""A shortcut for one row, which a server cannot afford to send through a pass as a table.

It only runs the fitted steps, on plain numbers and stored fills. It declines any other row, so
every rule about drops, text and invalid values stays with `Applier`.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from xformcli.passes.rewriting.editor import Editor
from xformcli.steps.stacking import form_of, stack
from xformcli.steps.step import forward
from xformcli.table import BlockFindings, Part, Role


class Shortcut:
    """For rows with the same names and group as the one row of `part`."""

    def __init__(self, editor: Editor, part: Part, keys: list[Any]) -> None:
        """`keys` are the result's, for each of the editor's fields."""
        self._outputs = list(zip(keys, editor.fields, strict=True))
        self._missing, self._columns = editor.reader.missing, []
        alike = defaultdict[Any, dict[int, Any]](dict)
        block = next(part.chunks(None)).read()
        for at, which in editor.fits_by_row(block, BlockFindings()).items():
            column = editor.bound[at].column
            fit = [column.fit, *column.groups.values()][0 if which is None else which[0]]
            self._columns.append((at, column, None if column.is_unfitted else fit.fill))
            if fit.steps:
                alike[form_of(fit.steps)][at] = fit.steps
        self._stacks = [
            (list(chains), stack([first, *others], np.array) if others else first)
            for chains in alike.values()
            for first, *others in [chains.values()]
        ]

    def apply(self, cells: list[Any]) -> dict[Any, Any] | None:
        values = cells.copy()
        for at, column, fill in self._columns:
            cell = cells[at]
            if column.is_text:
                if not (isinstance(cell, str) and cell) or cell in self._missing.tokens:
                    return None
            elif fill is not None and _is_gap(cell):
                values[at] = fill
            elif column.is_unfitted or not _is_plain(cell) or cell in self._missing.values:
                return None
        for positions, steps in self._stacks:
            results = forward(steps, np.array([values[at] for at in positions], float)).tolist()
            if not math.isfinite(sum(results)):
                return None
            for at, result in zip(positions, results, strict=True):
                values[at] = result
        return {
            key: int(_is_gap(cells[field.source]))
            if field.role is Role.FLAG
            else (cells if field.role is Role.COPY else values)[field.source]
            for key, field in self._outputs
        }


def _is_plain(cell: Any) -> bool:
    return isinstance(cell, (float, int, np.integer)) and -(2**53) < cell < 2**53


def _is_gap(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
