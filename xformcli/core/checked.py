"""Untrusted values, from a params file or a rule, read with errors that name their key."""

import sys
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.errors import ParamsError, XformError, printable, quote, suggestion

T = TypeVar("T")
Default = TypeVar("Default")


class Node:
    """A JSON value and the path that leads to it."""

    def __init__(self, value: Any, path: str = "", error: type[XformError] = ParamsError) -> None:
        self.value = value
        self.path = path
        self.error = error

    def fail(self, problem: str, hint: str = "") -> NoReturn:
        raise self.error(f"{printable(self.path) or 'the top level'} {problem}", hint)

    def _expect(self, holds: bool, expected: str) -> None:
        if not holds:
            shapes = {dict: "an object", list: "a list", type(None): "null"}
            found = shapes.get(type(self.value)) or quote(str(self.value))
            self.fail(f"must be {expected}, not {found}")

    def _child(self, key: str) -> "Node":
        self._expect(isinstance(self.value, dict), "an object")
        return Node(self.value.get(key), f"{self.path}.{key}" if self.path else key, self.error)

    def __getitem__(self, key: str) -> "Node":
        child = self._child(key)
        if key not in self.value:
            child.fail("is missing")
        return child

    def optional(self, key: str, read: Callable[["Node"], T], default: Default) -> T | Default:
        child = self._child(key)
        return read(child) if key in self.value else default

    def entries(self) -> dict[str, "Node"]:
        self._expect(isinstance(self.value, dict), "an object")
        return {key: self._child(key) for key in self.value}

    def only(self, keys: Collection[str]) -> "Node":
        self._expect(isinstance(self.value, dict), "an object")
        for key in self.value:
            if key not in keys:
                self._child(key).fail("is not a known key", suggestion(key, keys))
        return self

    def items(self, length: int | None = None) -> list["Node"]:
        self._expect_list(length)
        return [Node(item, f"{self.path}[{i}]", self.error) for i, item in enumerate(self.value)]

    def _expect_list(self, length: int | None) -> None:
        self._expect(isinstance(self.value, list), "a list")
        if length not in (None, len(self.value)):
            self.fail(f"must hold {length} items, not {len(self.value)}")

    def number(self) -> float:
        self._expect(_is_finite(self.value), "a finite number")
        return float(self.value)

    def positive(self) -> float:
        self._expect(self.number() > 0, "above 0")
        return float(self.value)

    def integer(self, low: int = 0, high: int = 2**63) -> int:
        number = self.number()
        self._expect(
            number.is_integer() and low <= number <= high,
            f"a whole number from {low:,}" + (f" to {high:,}" if high < 2**63 else ""),
        )
        return int(number)

    def flag(self) -> bool:
        self._expect(isinstance(self.value, bool), "true or false")
        return bool(self.value)

    def text(self) -> str:
        self._expect(isinstance(self.value, str), "text")
        return str(self.value)

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def choice(self, choices: Collection[str]) -> str:
        self._expect(isinstance(self.value, str) and self.value in choices, " or ".join(choices))
        return str(self.value)

    def numbers(self, length: int | None = None) -> Floats:
        self._expect_list(length)
        if not self.value:
            self.fail("must not be empty")
        if not all(map(_is_finite, self.value)):
            for item in self.items():
                item.number()
        return np.array(self.value, dtype=np.float64)

    def ascending(self, length: int | None = None) -> Floats:
        numbers = self.numbers(length)
        if (numbers[1:] < numbers[:-1]).any():
            self.fail("must be in ascending order")
        return numbers

    def increasing(self) -> Floats:
        numbers = self.ascending()
        if (numbers[1:] == numbers[:-1]).any():
            self.fail("must not repeat a value")
        return numbers


def _is_finite(value: Any) -> bool:
    return type(value) in (float, int) and abs(value) <= sys.float_info.max
