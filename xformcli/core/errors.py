"""The errors that a user can see, and how users' own text appears in them."""

from collections.abc import Iterable


class XformError(Exception):
    """What went wrong and where, then on later lines how to resolve it."""

    exit_status = 1

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(problem, hint)
        self.problem = problem
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.problem}\n{self.hint}".rstrip()


class UsageError(XformError, ValueError):
    """The options or rules make no sense, or do not match the table."""

    exit_status = 2


class DataError(XformError, ValueError):
    """The data cannot be read, transformed or written."""


class ParamsError(XformError, ValueError):
    """A params file is damaged, or newer than this release."""


class XformWarning(UserWarning):
    """In Python: a result that may not be what was meant."""


class CellError(DataError):
    """A fault in one cell. `row` counts from the start of its block until `at` places it."""

    def __init__(self, problem: str, hint: str = "", column: str = "", row: int = 0) -> None:
        super().__init__(problem, hint)
        self.column = column
        self.row = row

    def __str__(self) -> str:
        return f"column {quote(self.column)}: {super().__str__()}"

    def at(self, place: str) -> DataError:
        return DataError(f"{place}, column {quote(self.column)}: {self.problem}", self.hint)


def printable(text: str) -> str:
    """Spell out control characters, so that text cannot drive a terminal."""
    return "".join(char if char.isprintable() else _spelled(char) for char in text)


def _spelled(char: str) -> str:
    is_stray_byte = "\udc80" <= char <= "\udcff"
    return f"\\x{ord(char) - 0xDC00:x}" if is_stray_byte else ascii(char)[1:-1]


def quote(text: str, limit: int = 80) -> str:
    return f"'{printable(text[:limit])}{'…' if len(text) > limit else ''}'"


def listing(names: Iterable[str], limit: int = 8) -> str:
    every = list(names)
    more = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(map(quote, every[:limit])) + more


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence with the known names nearest to `name`, or else the first few."""
    from difflib import get_close_matches

    by_lower = {each.lower(): each for each in known}
    if near := get_close_matches(name.lower(), by_lower, n=3):
        return f"Did you mean {' or '.join(quote(by_lower[each]) for each in near)}?"
    return f"Choose from {listing(by_lower.values(), limit=12)}." if by_lower else ""
