"""Formulas, recorded by running a transform's own NumPy code on a symbol.

`np.log(variable("x") + 1)` computes nothing and gives a tree. `show` writes that tree as text,
and `export` as SQL, so neither can drift from the code.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from xformcli.core.arrays import Floats, Mask

_NEUTRAL = {np.add: 0, np.subtract: 0, np.multiply: 1, np.divide: 1}
# Each operator's sign, and how tightly it binds.
_INFIX: dict[Any, tuple[str, int]] = {
    np.less: (" < ", 1),
    np.greater: (" > ", 1),
    np.add: (" + ", 2),
    np.subtract: (" - ", 2),
    np.multiply: ("*", 3),
    np.divide: ("/", 3),
}


@dataclass(eq=False)
class Formula(NDArrayOperatorsMixin):
    function: Any
    operands: tuple[Any, ...]
    simpler: "Formula | None" = None
    """The same for people to read, without the care that float64 needs."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> "Formula":
        left, right = map(copy, (inputs[0], inputs[-1]))
        does_nothing = isinstance(right, float | int) and right == _NEUTRAL.get(ufunc)
        result: Formula = left if does_nothing else Formula(ufunc, (left, right)[: len(inputs)])
        for target in options.get("out", ()):
            vars(target).update(vars(result))
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> "Formula":
        return Formula(function, tuple(map(copy, args)))

    def __setitem__(self, rows: Any, value: Any) -> None:
        vars(self).update(vars(Formula(np.where, (rows, value, copy(self)))))

    def any(self) -> bool:
        """A symbol may have any value, so code that is skipped for speed is still recorded."""
        return True

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on its input; use np.where")


def variable(name: str) -> Any:
    """A symbol that stands in for an array."""
    return Formula(variable, (name,))


def shown_as(exact: Floats, simpler: Callable[[], Any]) -> Floats:
    return replace(exact, simpler=simpler()) if isinstance(exact, Formula) else exact


def blank(values: Floats, outside: Mask) -> Floats:
    """`values`, changed to NaN where they are outside a domain."""
    if isinstance(values, Formula):
        return Formula(blank, (values, outside))
    values[outside] = np.nan
    return values


def written(term: Any, write_other: Callable[[Any], str], within: int = 0) -> str:
    """Arithmetic as text and SQL both spell it. `write_other` gets the numbers and functions."""
    if isinstance(term, Formula) and term.function is variable:
        return str(term.operands[0])
    if isinstance(term, Formula) and term.function is blank:
        return written(term.operands[0], write_other, within)
    if not (isinstance(term, Formula) and term.function in _INFIX):
        return write_other(term)
    sign, rank = _INFIX[term.function]
    left = written(term.operands[0], write_other, rank)
    right = written(term.operands[1], write_other, rank + 1)
    if right.startswith("-") and term.function in (np.add, np.subtract):
        sign, right = " - " if term.function is np.add else " + ", right[1:]
    return f"({left}{sign}{right})" if rank < within else f"{left}{sign}{right}"
