"""A shortcut for one row, which a server cannot afford to send through a pass as a table.

It only runs the fitted steps, on plain numbers and stored fills, and keeps gaps. It declines any
other row, so every rule about drops, text and invalid values stays with `Applier`.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from xformcli.missing import KEEP
from xformcli.passes.rewriting.editor import Editor
from xformcli.steps.stacking import form_of, stack
from xformcli.steps.step import forward
from xformcli.table import BlockFindings, Part, Role


class Shortcut:
    """For rows with the same names and group as the one row of `part`."""

    def __init__(self, editor: Editor, part: Part, keys: list[Any]) -> None:
        """`keys` are the result's, for each of the editor's fields."""
        self._outputs = list(zip(keys, editor.fields, strict=True))
        self._columns = []
        alike = defaultdict[Any, dict[int, Any]](dict)
        block = next(part.chunks(None)).read()
        for at, which in editor.fits_by_row(block, BlockFindings()).items():
            column = editor.bound[at].column
            fit = [column.fit, *column.groups.values()][0 if which is None else which[0]]
            takes_gaps = not column.is_unfitted and (
                fit.fill is not None or column.strategy is KEEP
            )
            self._columns.append((at, column, takes_gaps, fit.fill, editor.reader.missing(at)))
            if fit.steps:
                alike[form_of(fit.steps)][at] = fit.steps
        self._stacks = [
            (list(chains), stack([first, *others], np.array) if others else first)
            for chains in alike.values()
            for first, *others in [chains.values()]
        ]

    def apply(self, cells: list[Any]) -> dict[Any, Any] | None:
        values = cells.copy()
        for at, column, takes_gaps, fill, missing in self._columns:
            cell = cells[at]
            if column.is_text:
                if not (isinstance(cell, str) and cell) or cell in missing.tokens:
                    return None
            elif takes_gaps and _is_gap(cell):
                values[at] = fill
            elif column.is_unfitted or not _is_plain(cell) or cell in missing.values:
                return None
        for positions, steps in self._stacks:
            results = forward(steps, np.array([values[at] for at in positions], float)).tolist()
            for at, result in zip(positions, results, strict=True):
                if values[at] is not None:
                    if not math.isfinite(result):
                        return None
                    values[at] = result
        return {
            key: int(_is_gap(cells[field.source]))
            if field.role is Role.FLAG
            else (cells if field.role is Role.COPY else values)[field.source]
            for key, field in self._outputs
        }


def _is_plain(cell: Any) -> bool:
    return isinstance(cell, (float, int, np.integer)) and bool(-(2**53) < cell < 2**53)


def _is_gap(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
