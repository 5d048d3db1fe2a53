"""`--fit-where 'COLUMN OP VALUE'`: the rows that a fit may learn from."""

import operator
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xformcli.core.arrays import Mask
from xformcli.core.errors import CellError, UsageError, quote
from xformcli.core.names import folded
from xformcli.numbers import POINT, NumberReader, Style, is_number
from xformcli.numbers.marks import ASK_FOR_THE_MARK, COULD_BE_EITHER, typed_number
from xformcli.table import Block, Storage, Table, buffers
from xformcli.table import compute as pc
from xformcli.table.text import as_text, cell_text, encode, plain

_OPERATORS = {
    "=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge
}  # fmt: skip
_OPERATOR = re.compile(r"[<>!=]=|[<>=]")
_DAY = r"^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_MOMENT = re.compile(_DAY + r"([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


class Condition(NamedTuple):
    position: int
    name: str
    sign: str
    value: str
    by_number: bool

    def rows(self, block: Block, reader: NumberReader) -> Mask:
        """A gap equals only an empty VALUE, and is neither below nor above any."""
        sign = "=" if self.sign == "!=" else self.sign
        meets, unordered = (self._numbers if self.by_number else self._texts)(block, reader, sign)
        if sign != "=" and unordered is not None and unordered.any():
            kind = "a number" if self.by_number else "an ISO date"
            raise self._fault(block, int(unordered.argmax()), f"is not {kind}, so it has no order")
        return ~meets if self.sign == "!=" else meets

    def _fault(self, block: Block, row: int, problem: str, hint: str = "") -> CellError:
        cell = quote(cell_text(block.cells(self.position), row))
        return CellError(f"--fit-where: {cell} {problem}", hint, self.name, row)

    def _numbers(self, block: Block, reader: NumberReader, sign: str) -> tuple[Mask, Mask | None]:
        numbers = reader.read(block, [self.position], False)[self.position]
        if (row := numbers.styles.get(Style.AMBIGUOUS)) is not None:
            raise self._fault(block, row, COULD_BE_EITHER, ASK_FOR_THE_MARK)
        limit: Any = typed_number(reader.settled(self.value, [self.position]), POINT)
        if getattr(block.cells(self.position), "type", None) == pa.float32():
            limit = float(np.float32(limit))
        return _OPERATORS[sign](numbers.values, limit), numbers.unreadable

    def _texts(self, block: Block, reader: NumberReader, sign: str) -> tuple[Mask, Mask | None]:
        cells, value = block.cells(self.position), encode(self.value).strip()
        cells = buffers.from_numbers(cells) if isinstance(cells, np.ndarray) else plain(cells)
        coded = pc.dictionary_encode(cells, null_encoding="encode")
        codes = buffers.view(coded.indices, np.int32)
        labels = pc.coalesce(as_text(coded.dictionary), buffers.scalar(b""))
        trimmed = pc.ascii_trim_whitespace(labels.view(pa.string()))
        if value.lower() in (b"true", b"false"):
            trimmed, value = pc.ascii_lower(trimmed), value.lower()
        labels = trimmed.view(pa.binary())
        if not _MOMENT.fullmatch(self.value):
            return buffers.to_mask(pc.equal(labels, buffers.scalar(value)))[codes], None
        # ISO dates sort as text. Each is cut or padded to VALUE's own precision.
        is_date = buffers.to_mask(pc.match_substring_regex(labels, _DAY))
        is_gap = buffers.to_mask(pc.is_in(labels, reader.missing(self.position).common_cells))
        timed = pc.replace_substring_regex(labels, r"^(.{10})$", r"\1 00:00:00")
        cut = pc.binary_slice(pc.replace_substring(timed, "T", " "), 0, len(value))
        limit = buffers.scalar(value.replace(b"T", b" "))
        order = np.select(
            [buffers.to_mask(each(cut, limit)) for each in (pc.less, pc.greater)], [-1, 1]
        )
        return (_OPERATORS[sign](order, 0) & is_date)[codes], ~(is_date | is_gap)[codes]


def column_of(condition: str) -> str:
    """As far as can be told without the table."""
    return _OPERATOR.split(condition)[0].strip()


def overrides(later: str, earlier: str) -> bool:
    """Whether both give one column's value, or its bound on the same side."""
    signs = {sign[0] for each in (later, earlier) for sign in _OPERATOR.findall(each)[:1]}
    return folded(column_of(later)) == folded(column_of(earlier)) and signs in ({"="}, {"<"}, {">"})


def parse_condition(text: str, table: Table) -> Condition:
    """A name may hold an operator, so the first that follows a column's name is the one."""
    splits = [
        (text[: each.start()], each[0], text[each.end() :]) for each in _OPERATOR.finditer(text)
    ]
    if not splits:
        raise UsageError(
            f"--fit-where takes 'COLUMN OP VALUE', not {quote(text)}",
            "OP is =, !=, <, <=, > or >=.",
        )
    name, sign, value = next(
        (each for each in splits if table.index.candidates(each[0])), splits[0]
    )
    if (position := table.index.find(name)) is None:
        name = name.strip()
        raise UsageError(f"--fit-where: no column matches {quote(name)}", table.index.hint(name))
    if re.search(r"""(?i)^[^"']* (and|or|&&?|\|\|?) .*[<>=]""", value):
        problem = f"--fit-where takes one condition, not {quote(text)}"
        raise UsageError(problem, 'Repeat the option for "and", or put the value in quotes.')
    value = re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())
    sign, storage = "=" if sign == "==" else sign, table.storage(position)
    is_order = sign not in ("=", "!=")
    by_number = is_number(encode(value)) and (is_order or storage is not Storage.STRINGS)
    if storage is Storage.NESTED or (is_order and not (by_number or _MOMENT.fullmatch(value))):
        problem = f"--fit-where {quote(text)}: only numbers and ISO dates have an order"
        raise UsageError(problem, "Write a date as 2024-01-31, or compare text with = or !=.")
    return Condition(position, table.names[position], sign, value, by_number)
