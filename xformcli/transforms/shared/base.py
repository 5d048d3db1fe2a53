"""What every transform provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, dataclass_transform

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node
from xformcli.summary.column import Summary

Given = Mapping[str, Any]
Notify = Callable[[str], None]
Reader = Callable[[Node], Any]


def parameter(read: Reader, default: Any = MISSING) -> Any:
    """A field that is stored in the params file, and checked by `read` when it is loaded."""
    return field(default=default, metadata={"read": read})


def number_or_fit(node: Node) -> float | str:
    return "fit" if node.value == "fit" else node.number()


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
@dataclass(frozen=True, eq=False, kw_only=True)
class Transform(ABC):
    """A fitted, increasing function. Its fields are its stored parameters.

    `forward` and `inverse` return a new array, with NaN or infinity where they have no answer.
    They must also work where each float field is an array that broadcasts against the values:
    fits that agree in all their other fields are run together that way.

    Given a symbol in place of an array, they give the formulas that `show` and `export` write
    (see formula.py). So they choose between values with `np.where`, not `if`.
    """

    name: ClassVar[str]
    options: ClassVar[Mapping[str, Reader]] = {}
    """The parameters that a rule may give."""
    needs_points: ClassVar[bool] = True
    """False where the moments and the extremes are enough for a fit."""
    merges_values: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, kw_only=True)(cls)

    @classmethod
    @abstractmethod
    def fit(cls, summary: Summary, given: Given, notify: Notify) -> "Transform": ...

    @abstractmethod
    def forward(self, x: Floats) -> Floats: ...

    @abstractmethod
    def inverse(self, y: Floats) -> Floats: ...

    def in_brief(self) -> str:
        """The parameters that a rule could give, for a summary."""
        shown = {key: value for key, value in self.params.items() if key in self.options}
        return " ".join(
            f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
            for key, value in shown.items()
            if value or not isinstance(value, int)
        )

    @classmethod
    def defaults(cls, given: Given) -> Given:
        """Defaults for `standardize` and `tails`. Raises UsageError if the options clash."""
        return {}

    @classmethod
    def domain_floor(cls, given: Given) -> float:
        """Values at or below this are invalid, whatever the fit finds."""
        return float("-inf")

    @classmethod
    def domain_ceiling(cls, given: Given) -> float:
        """Values at or above this are invalid, whatever the fit finds."""
        return float("inf")

    @property
    def params(self) -> dict[str, Any]:
        values = {key: getattr(self, each.name) for key, each in _stored(type(self)).items()}
        return {key: value for key, value in values.items() if value is not None}

    @classmethod
    def from_params(cls, node: Node) -> "Transform":
        stored = _stored(cls)
        node.only(stored)
        return cls(**{
            each.name: each.metadata["read"](node[key])
            for key, each in stored.items()
            if key in node.value or each.default is MISSING
        })  # fmt: skip


@cache
def _stored(kind: type) -> dict[str, Field[Any]]:
    return {each.name.rstrip("_"): each for each in fields(kind)}
