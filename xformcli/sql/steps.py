"""A step's formula as SQL, for the whole table or for each row's group."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.sql.domains import guarded
from xformcli.sql.layers import Layers, padded
from xformcli.transforms.shared.formula import Formula, variable, written

# Functions that engines lack, in forms that lose no digits near 0.
_REWRITES: dict[Any, Any] = {
    np.expm1: lambda u: np.tanh(u / 2) * (np.exp(u) + 1),
    np.log1p: lambda u: 2 * np.arcsinh(u / 2 / np.sqrt(1 + u)),
    np.logaddexp: lambda a, b: np.maximum(a, b) + np.log(1 + np.exp(-np.abs(b - a))),
    np.log2: lambda u: np.log(u) / np.log(2),
    np.log10: lambda u: np.log(u) / np.log(10),
    np.clip: lambda u, low, high: np.minimum(np.maximum(u, low), high),
    np.power: np.float_power,
}
# Some engines stop at a result too small for float64, whose least number is 5e-324, or e^-744.4.
_LEAST_LOG = -744
# Adding and then subtracting a number leaves 0, or at least 2^-53 of that number. So the square
# of what the first leaves is a float above 0, and so is what the second leaves.
_SQUARE_FLUSH, _PRODUCT_FLUSH = 1e-145, 1e-306
_TEMPLATES: dict[Any, str] = {
    np.absolute: "ABS({0})",
    np.arcsinh: "ASINH({0})",
    np.float_power: "POWER({0}, {1})",
    np.log: "LN({0})",
    np.maximum: "GREATEST({0}, {1})",
    np.minimum: "LEAST({0}, {1})",
    np.negative: "(-({0}))",
    np.square: "POWER({0}, 2)",
}
_TEMPLATES_WITHOUT_UNDERFLOW = _TEMPLATES | {
    np.exp: f"EXP(GREATEST({{0}}, {_LEAST_LOG}))",
    np.log: "LN(GREATEST({0}, 5e-324))",
    np.square: f"POWER({{0}} + {_SQUARE_FLUSH} - {_SQUARE_FLUSH}, 2)",
}


def run_step(
    layers: Layers, x: str, formulas: Sequence[Any], inside: Floats, group: str, fits: list[int]
) -> str:
    """Name the result of a step on the value `x`, which is NULL where that is invalid.

    Group number n takes `formulas[fits[n]]`, and `inside` has a valid input for each formula.
    Formulas that differ only in their numbers are written once, with a table for each number.
    """
    alike, cases = defaultdict(list), []
    for fit, formula in enumerate(formulas):
        alike[_shape(formula)].append(fit)
    for members in alike.values():
        place_of = {fit: place for place, fit in enumerate(members)}
        places = [place_of.get(fit, -1) for fit in fits]
        is_in_order = places == list(range(len(places)))
        place = group if is_in_order else layers.let(layers.dialect.pick(group, places))
        merged = _merged([formulas[fit] for fit in members])
        formula, least, most = guarded(merged, variable(x), inside[members])
        writer = _Writer(layers, place)
        tests = [f"{place} >= 0"] if -1 in places else []
        tests += [writer.bound(x, ">", least, -np.inf), writer.bound(x, "<", most, np.inf)]
        test = " AND ".join(tests)
        cases.append(f"WHEN {test} THEN {writer.write(formula, test)}")
    return layers.let(f"CASE {' '.join(cases)} END")


def _shape(term: Any) -> Hashable:
    if isinstance(term, Formula):
        return term.function, *map(_shape, term.operands)
    # Knots are padded to one length, so only those of about the same number go together.
    return len(term).bit_length() if isinstance(term, np.ndarray) and term.ndim else None


def _merged(terms: Sequence[Any]) -> Any:
    """One formula, with an array for each number and a list of arrays for each set of knots."""
    if isinstance(first := terms[0], Formula):
        operands = zip(*(term.operands for term in terms), strict=True)
        return Formula(first.function, tuple(map(_merged, operands)))
    if isinstance(first, str):
        return first
    return list(terms) if np.ndim(first) else np.array(terms, np.float64)


class _Writer:
    def __init__(self, layers: Layers, index: str) -> None:
        """`index` names the place of a row's own number in each array."""
        self._layers, self._dialect, self._index = layers, layers.dialect, index
        self._flushes = layers.dialect.traits.refuses_underflow
        self._templates = _TEMPLATES_WITHOUT_UNDERFLOW if self._flushes else _TEMPLATES

    def bound(self, x: str, sign: str, last_valid: Floats, outward: float) -> str:
        """x >= 0 or x > 0, whichever has the rounder number."""
        first_invalid = np.nextafter(last_valid, outward)
        closed, opened = self.write(last_valid), self.write(first_invalid)
        is_rounder = np.isfinite(first_invalid).all() and len(opened) < len(closed)
        return f"{x} {sign} {opened}" if is_rounder else f"{x} {sign}= {closed}"

    def write(self, term: Any, when: str = "") -> str:
        """`when` is the condition under which the term is run."""
        return written(self._rewritten(term), partial(self._other, when))

    def _rewritten(self, term: Any) -> Any:
        if not isinstance(term, Formula):
            return term
        if self._flushes and term.function is np.power:
            base, exponent = term.operands
            logs = np.clip(exponent, -1e300, 1e300) * np.log(np.abs(base))  # without overflow
            term = np.where(logs < _LEAST_LOG, 0.0, np.float_power(base, exponent))
        if term.function in _REWRITES:
            return self._rewritten(_REWRITES[term.function](*term.operands))
        operands = list(map(self._rewritten, term.operands))
        if self._flushes and term.function in (np.multiply, np.divide):
            left, right = operands
            if not isinstance(right, Formula):
                operands[0] = _flushed(left, term.function(1.0, right))
            elif term.function is np.multiply and not isinstance(left, Formula):
                operands[1] = _flushed(right, left)
        return Formula(term.function, tuple(operands))

    def _other(self, when: str, term: Any) -> str:
        def write(operand: Any, condition: str = when) -> str:
            return written(operand, partial(self._other, condition))

        match term:
            case Formula(np.where, (condition, chosen, otherwise)):
                test = write(condition)
                first = write(chosen, f"{when} AND {test}")
                second = write(otherwise, f"{when} AND NOT {test}")
                return f"CASE WHEN {test} THEN {first} ELSE {second} END"
            case Formula(np.interp, (u, xs, ys)):
                x = self._layers.let(f"CASE WHEN {when} THEN {write(u)} END")
                return self._lines(x, xs, ys)
            case Formula(np.searchsorted, (edges, u, _)):
                starts = [[each[0], *each] for each in edges]
                counts = padded([[*map(float, range(len(each)))] for each in starts])
                index = self._layers.search(write(u), starts, self._index)
                return self._dialect.pick(index, counts)
            case Formula(function, operands):
                template = self._templates.get(function, function.__name__.upper() + "({0})")
                return self._dialect.spell(template, *map(write, operands))
        return self._dialect.pick(self._index, np.array(term, np.float64, ndmin=1).tolist())

    def _lines(self, x: str, xs: list[Floats], ys: list[Floats]) -> str:
        """Straight lines between knots. The first knot stands twice, for the level before it."""
        starts, levels = ([[each[0], *each] for each in knots] for knots in (xs, ys))
        slopes = [[0, *np.diff(y) / np.diff(x), 0] for x, y in zip(xs, ys, strict=True)]
        start, slope, level = (np.array(padded(rows)) for rows in (starts, slopes, levels))
        writer = _Writer(self._layers, self._layers.search(x, starts, self._index))
        return f"({writer.write((variable(x) - start) * slope + level)})"


def _flushed(term: Any, factors: Any) -> Any:
    """`term`, rounded to 0 where its product with a factor would underflow."""
    sizes = np.abs(np.ravel(factors))
    least = sizes[sizes > 0].min(initial=1)
    match term:
        case Formula(np.add | np.subtract, (_, np.ndarray() as offset)):
            # A sum with a number of ordinary size is 0, or far from underflow.
            least = 1 if np.abs(offset).min() * least > 1e-290 else least
    return term if least == 1 else term + _PRODUCT_FLUSH / least - _PRODUCT_FLUSH / least
