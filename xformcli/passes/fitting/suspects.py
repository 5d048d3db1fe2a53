"""Rows of a text file that look like something else: units, more headers, or notes.

None is ever skipped on a guess. `fit` stops, and names the flags that settle it either way.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from xformcli.core.arrays import Ints, Mask
from xformcli.core.errors import DataError, printable, quote
from xformcli.formats.csv.footer import begins_note
from xformcli.numbers import first_blocks, is_number, is_word
from xformcli.table import Block, Table, buffers, telltales
from xformcli.table import compute as pc
from xformcli.table.text import decode, encode

COLUMNS_SEEN, _ROWS_SEEN = 40, 100
_WORTH_COMPILING = 100
"""Labels. Arrow is far quicker than `re`, but compiles a pattern anew for each call."""
_AS_IS = "or --as-is if it is data."
# Units that read as numbers: £000, 1e-3.
_SCALE = re.compile(rb"[^\w.,-]+000s?|1[eE]-?\d")
_YEAR = re.compile(rb"(19|20)\d\d")


def odd_row(block: Block, row: int, problem: str, hint: str) -> DataError:
    line = block.chunk.line_of(row, block.rows)
    return DataError(f"{printable(block.part.name)}, line {line}: {problem}", f"{hint}, {_AS_IS}")


def _rows(block: Block, rows: slice) -> list[tuple[bytes, ...]]:
    positions = range(min(len(block.part.names), COLUMNS_SEEN))
    columns = ([cell or b"" for cell in block.cells(at)[rows].to_pylist()] for at in positions)
    return list(zip(*columns, strict=True))


def _shown(cells: Sequence[bytes]) -> str:
    return quote(decode(b",".join(cells)), limit=50)


def refuse_odd_top(table: Table, na: Sequence[str]) -> None:
    """Before the rules are matched, since the names themselves may be a title."""
    if not (table.has_types or table.options.as_is):
        positions = range(min(len(table.names), COLUMNS_SEEN))
        check_top(next(first_blocks(table.parts[0], positions)), table, na)


def check_top(block: Block, table: Table, na: Sequence[str]) -> None:
    names, options, rows = block.part.names, table.options, _rows(block, slice(_ROWS_SEEN))
    if options.no_header or not rows:
        return
    named = sum(bool(name.strip()) for name in names)
    is_sparse = 2 * named <= len(names) + 1 and not names[-1].strip()
    is_title = options.skip is None and (is_sparse or names[0].endswith(":"))
    is_units = _is_units_in_figures(rows)
    if any(map(is_number, rows[0])) and not (is_title or is_units):
        return
    has_numbers, words = _in_numeric_columns(rows, na, is_units)
    headers: list[int] = np.flatnonzero(words.all(axis=1) & ~has_numbers).tolist()
    for row in headers if is_title and words.size else ():
        if sum(map(bool, rows[row])) > min(named, COLUMNS_SEEN - 1):
            skip = (block.chunk.line_of(row, block.rows) or 0) - 1
            problem = "looks like the header, and the lines above it like titles"
            hint = f"Pass --skip {skip} to start there"
            raise odd_row(block, row, f"{_shown(rows[row])} {problem}", hint)
    data = int(has_numbers.argmax())
    if words[:data].any() and not options.header_rows:
        first, last = np.flatnonzero(words[:data].any(axis=1))[[0, -1]].tolist()
        # pandas puts the name of its index on one more line.
        is_unlike = _has_digits(rows[data][0]) and not _has_digits(rows[last + 1][0])
        if last + 2 == data and (is_unlike or not names[0]):
            last += 1
        lines = (block.chunk.line_of(last, block.rows) or 0) - block.part.header_line + 1
        problem = f"{_shown(rows[first])} looks like units or more of the header"
        hint = f"Pass --header-rows {lines} to skip it, --na for a word that means missing"
        raise odd_row(block, first, problem, hint)


def _in_numeric_columns(
    rows: Sequence[Sequence[bytes]], na: Sequence[str], first_is_units: bool
) -> tuple[Mask, Mask]:
    """In the columns that hold numbers further down: the rows with one, and the cells of words."""
    tokens = {encode(token).strip().lower() for token in na}
    numbers = np.array([list(map(is_number, row)) for row in rows])
    words = np.array(
        [[is_word(cell) and not _is_value(cell, tokens) for cell in row] for row in rows]
    )
    if first_is_units:
        numbers[0], words[0] = False, True
    late = slice(len(rows) // 2, None)
    is_numeric = numbers[late].any(axis=0) & (numbers[late].sum(axis=0) >= words[late].sum(axis=0))
    return np.asarray(numbers[:, is_numeric].any(axis=1)), words[:, is_numeric]


def _is_units_in_figures(rows: Sequence[Sequence[bytes]]) -> bool:
    """Whether the first row holds scales; or years or dashes, and alone has no label."""
    (label, *cells), others = rows[0], rows[1:]
    if any(map(_SCALE.fullmatch, cells)) and (not label or any(map(is_word, cells))):
        return all(_SCALE.fullmatch(cell) or not is_number(cell) for cell in cells)
    if label or len(others) < 2 or not any(cells) or not all(row[0] for row in others):
        return False
    if not any(map(_YEAR.fullmatch, (cell for row in others[:2] for cell in row[1:]))):
        cells = [cell for cell in cells if not (_YEAR.fullmatch(cell) and is_word(others[0][0]))]
    return not any(cell.strip(b"-") for cell in cells)


def _is_value(cell: bytes, tokens: set[bytes]) -> bool:
    """A token for missing, or a censored value."""
    return cell.strip().lower() in tokens or cell.lstrip().startswith((b"<", b">"))


def _has_digits(cell: bytes) -> bool:
    return bool(re.search(rb"\d", cell))


def check_foot(block: Block, chosen: Mask | None) -> None:
    """A note that a spreadsheet has padded to the table's width."""
    start = max(block.rows - _ROWS_SEEN, 0)
    rows, found = _rows(block, slice(start, None)), None
    for at in reversed(range(1, len(rows) if len(block.part.names) > 1 else 0)):
        if not _is_lone(rows[at]):
            break
        lines = [
            block.chunk.line_of(start + row, block.rows) or 0
            for row in (max(at - 2, 0), at - 1, at)
        ]
        is_set_apart = lines[2] - lines[1] > 1 >= lines[1] - lines[0]
        is_labelled = re.search(telltales.NOTE, decode(rows[at][0]))
        is_unlike = begins_note(rows[at][0], rows[at - 1][0]) and not _is_lone(rows[at - 1])
        if (
            is_labelled
            or (is_set_apart and b" " in rows[at][0])
            or (is_unlike and (not is_word(rows[at - 1][0]) or len(rows[at][0].split()) > 5))
        ):
            found = at, block.chunk.lines_from(lines[2])
    if found and (chosen is None or chosen[start + found[0]]):
        problem = f"{_shown(rows[found[0]])} looks like a note, but has as many cells as a row"
        raise odd_row(block, start + found[0], problem, f"Pass --skip-footer {found[1]} to skip it")


def _is_lone(cells: Sequence[bytes]) -> bool:
    """Whether only the first cell is filled, or the others go on with its sentence."""
    return is_word(cells[0]) and all(re.fullmatch(rb"( .*\S)?", cell) for cell in cells[1:])


@lru_cache(COLUMNS_SEEN)
def _telling_pairs(name: bytes) -> tuple[Mask, Mask]:
    """For any two bytes in lower case: whether a label may start with them, and end with them."""
    seconds, firsts = np.divmod(np.arange(1 << 16), 256)
    is_sign = np.array([not bytes([byte]).isalnum() for byte in range(256)])
    starts, ends = is_sign[firsts], is_sign[seconds]
    if len(name) == 1:
        starts |= firsts == name[0] | 0x20
    for wanted, pairs in ((starts, [*telltales.STARTS, name.ljust(2)]), (ends, telltales.ENDS)):
        wanted[np.frombuffer(b"".join(pairs), "<u2") | 0x2020] = True
    return starts, ends


def labelled_rows(block: Block, position: int, pattern: str, name: bytes = b"") -> Ints:
    """The rows whose cell matches a pattern for labels, or is `name`."""
    cells = block.cells(position)
    offsets, data = buffers.offsets_and_data(cells)
    if len(data) < 2 or data.max() < ord("A"):
        return np.empty(0, np.intp)
    pairs, may_match = np.ndarray(len(data) - 1, "<u2", data, strides=1), np.zeros(len(cells), bool)
    starts, ends = offsets[:-1], offsets[1:]
    for places, wanted in zip((starts, ends - 2), _telling_pairs(name[:2]), strict=True):
        may_match |= wanted.take(pairs[places.clip(0, len(pairs) - 1)] | 0x2020)
    rows = np.flatnonzero(may_match & (starts < ends))
    coded = pc.dictionary_encode(cells.take(buffers.from_numbers(rows)))
    if len(coded.dictionary) < _WORTH_COMPILING:
        found = map(re.compile(pattern.encode()).search, coded.dictionary.to_pylist())
        matches = np.array([*map(bool, found)], bool)
    else:
        matches = buffers.to_mask(pc.match_substring_regex(coded.dictionary, pattern))
    matches |= buffers.to_mask(pc.equal(coded.dictionary, buffers.scalar(name)))
    labelled: Ints = rows[matches[buffers.view(coded.indices, np.int32)]]
    return labelled


def check_labelled(block: Block, row: int) -> None:
    """A header again, as `cat` leaves it, or a note in the middle of the table."""
    (cells,), part = _rows(block, slice(row, row + 1)), block.part
    names = [encode(part.names[part.placement.own(at)]).strip() for at in range(len(cells))]
    if [cell.strip().removeprefix(b"\xef\xbb\xbf") for cell in cells] == names and len(names) > 1:
        hint = "Give the files one by one, rather than joined"
        raise odd_row(block, row, "the header stands here again", hint)
    if len(cells) > 1 and _is_lone(cells) and re.search(telltales.NOTE, decode(cells[0])):
        hint = "Remove it, leave it out with --fit-where"
        raise odd_row(block, row, f"{_shown(cells)} looks like a note", hint)
