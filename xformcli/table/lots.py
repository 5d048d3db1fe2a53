"""Some columns of text in one array, so that one call works on them all."""

from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import NDArray

from xformcli.table import buffers
from xformcli.table.buffers import Bytes, Offsets


class Lot(NamedTuple):
    array: pa.Array
    columns: int = 1
    step: int = 1
    """1 if the columns stand end to end. 2 if the cells are still in their file's text: then they
    stand row after row, and a null covers the bytes between each and the next."""

    def spans(self) -> tuple[Offsets, Offsets, Bytes]:
        """Where each cell starts and ends, in these bytes."""
        offsets, data = buffers.offsets_and_data(self.array)
        return offsets[: -1 : self.step], offsets[1 :: self.step], data

    def by_column(self, for_each_cell: NDArray[Any]) -> NDArray[Any]:
        shape = self.columns, len(for_each_cell) // self.columns
        return for_each_cell.reshape(shape, order="C" if self.step == 1 else "F")
