"""Many fitted chains as one whose numbers are arrays, so that NumPy runs them in one call."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from xformcli.transforms.quantile.ranks import Quantile


def form_of(value: Any) -> Any:
    """Everything in a chain but its floats. Only chains of one form may be stacked."""
    if isinstance(value, float):
        return float
    if isinstance(value, Quantile):
        return Quantile, value.output
    if is_dataclass(value):
        return type(value), *(form_of(getattr(value, each.name)) for each in fields(value))
    if isinstance(value, tuple):
        return tuple(map(form_of, value))
    return value if isinstance(value, Hashable) else id(value)


def stack(alike: Sequence[Any], combine: Callable[[Any], Any]) -> Any:
    """A value of the same form as each of `alike`, with `combine` of their floats in each place."""
    first = alike[0]
    if isinstance(first, Quantile):
        return Quantile.stack(alike)
    if is_dataclass(first) and not isinstance(first, type):
        columns = {key.name: [getattr(each, key.name) for each in alike] for key in fields(first)}
        return replace(first, **{name: stack(each, combine) for name, each in columns.items()})
    if isinstance(first, tuple):
        items = (stack(each, combine) for each in zip(*alike, strict=True))
        return getattr(first, "_make", tuple)(items)
    return combine(alike) if isinstance(first, float | np.ndarray) else first
