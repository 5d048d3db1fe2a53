"""Refusing to round cells that an output should keep, where their column becomes float64."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from xformcli.core.errors import CellError, quote
from xformcli.formats.arrow.column_types import first_rounded
from xformcli.table import Edits, Field, Patch, Role, buffers, text
from xformcli.table import compute as pc


def refuse_rounding_around_fills(
    field: Field, fields: Sequence[Field], patch: Patch, edits: Edits
) -> None:
    """Past 2⁵³ floats skip whole numbers, so identifiers and time stamps would merge."""
    cells = edits.block.cells(field.source)
    if isinstance(cells, np.ndarray) or pa.types.is_floating(cells.type):
        return
    is_long = (np.abs(patch.values) >= 2**53) & ~patch.where
    if edits.keep is not None:
        is_long &= edits.keep
    originals = (each.source for each in fields if each.role is Role.COPY)
    if is_long.any() and field.source not in originals:
        doubles = buffers.from_numbers(np.where(is_long, patch.values, np.nan))
        _refuse_any(field, text.as_text(cells), doubles, "Keep the original too, with --suffix.")


def decimals_as_floats(field: Field, decimals: pa.Array) -> pa.Array:
    """For a column that is float in other parts."""
    # By way of text, as the direct cast does not round correctly.
    cells = pc.replace_substring_regex(decimals.cast(pa.string()), r"(\.\d+?)0+$", r"\1")
    doubles = cells.cast(pa.float64())
    hint = "Other parts hold floats here. Give the parts one type, or write CSV."
    _refuse_any(field, text.as_text(cells), doubles, hint)
    return doubles


def _refuse_any(field: Field, cells: pa.Array, doubles: pa.Array, hint: str) -> None:
    if (row := first_rounded(cells, doubles)) is not None:
        cell = quote(text.decode(cells[row].as_py()))
        raise CellError(f"{cell} would be rounded in a float64 column", hint, field.name, row)
