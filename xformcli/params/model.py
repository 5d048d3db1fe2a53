"""The result of a fit: all that `apply`, `invert` and `check` need."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from xformcli.core.arrays import Floats
from xformcli.missing import DROP_COLUMN, KEEP, REGRESSION
from xformcli.missing.base import Fill, Strategy
from xformcli.missing.regression import Regression
from xformcli.steps.step import Step

FORMAT = 1

GroupKey = tuple[str, ...]


@dataclass(frozen=True)
class Fit:
    """What was fitted to a column, on the whole table or on one group."""

    steps: tuple[Step, ...] = ()
    fill: Fill | None = None
    range: tuple[float, float] | None = None

    @property
    def domain_floor(self) -> float:
        """Values at or below this are invalid."""
        if not self.steps or self.steps[0].tails:
            return float("-inf")
        return self.steps[0].transform.domain_floor(self.steps[0].transform.params)


class Tie(NamedTuple):
    value: float
    share: float


@dataclass(frozen=True, eq=False)
class Profile:
    """The fitted data's distribution, small enough to store."""

    rows: int
    missing: int
    sample: int = 0
    """How many values the shares were measured on."""
    values: Floats | None = None
    shares: Floats | None = None
    """Of the values present, the share at or below each of `values`."""
    tie: Tie | None = None


@dataclass(frozen=True)
class Column:
    fit: Fit = field(default_factory=Fit)
    strategy: Strategy = KEEP
    groups: Mapping[GroupKey, Fit] = field(default_factory=dict)
    is_text: bool = False
    is_target: bool = False
    is_unfitted: bool = False
    """It was to be transformed, but had no values."""
    reason: str | None = None
    """Why `auto` picked these steps."""
    profile: Profile | None = None

    @property
    def is_transformed(self) -> bool:
        return bool(self.fit.steps) or self.is_unfitted

    @property
    def varies_by_group(self) -> bool:
        return bool(self.fit.steps or (self.strategy.fill and not self.strategy.takes_value))

    @property
    def may_be_absent(self) -> bool:
        return self.is_target or self.strategy is DROP_COLUMN

    @property
    def is_filled(self) -> bool:
        return self.fit.fill is not None or self.strategy is REGRESSION


@dataclass(frozen=True)
class CsvFacts:
    """What `fit` learned of a CSV input that a smaller file may not show."""

    delimiter: str = ","
    decimals: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Params:
    columns: Mapping[str, Column]
    by: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    suffix: str = ""
    indicator: bool = False
    invalid: str = "error"
    regressions: tuple[Regression, ...] = ()
    csv: CsvFacts | None = None
