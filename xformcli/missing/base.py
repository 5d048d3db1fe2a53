"""What every strategy for missing values provides."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from xformcli.summary.column import Summary

Fill = float | str


class Evidence(NamedTuple):
    """What a fill is chosen from."""

    summary: "Summary"
    tally: Counter[Any]
    given: Fill | None


@dataclass(frozen=True)
class Strategy:
    name: str
    about: str
    fill: Callable[[Evidence], Fill | None] | None = None
    """The one value that fills gaps, or None if the column has no values to go by."""
    serves_text: bool = False
    takes_value: bool = False
    needs_points: bool = False
    needs_tally: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Strategies are compared by identity, on a cluster's workers too.
        return _registered, (self.name,)


def _registered(name: str) -> Strategy:
    from xformcli.missing import STRATEGIES

    return STRATEGIES[name]
