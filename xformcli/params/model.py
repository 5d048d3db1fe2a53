"""The result of a fit: all that `apply`, `invert` and `check` need."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xformcli.missing import DROP_COLUMN, KEEP, REGRESSION
from xformcli.missing.base import Fill, Strategy
from xformcli.missing.regression import Regression
from xformcli.params.csv_facts import CsvFacts
from xformcli.params.profile import Profile
from xformcli.steps.step import Step

FORMAT = 2
NAME_LISTS = ("text_keys", "seen", "targets", "fit_where")
"""The last fields of `Params`, which are stored as plain lists of texts."""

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


@dataclass(frozen=True)
class Column:
    fit: Fit = field(default_factory=Fit)
    strategy: Strategy = KEEP
    groups: Mapping[GroupKey, Fit] = field(default_factory=dict)
    na: tuple[str, ...] = ()
    """Its own spellings of missing, besides those of every column."""
    is_text: bool = False
    is_target: bool = False
    is_unfitted: bool = False
    """It was to be transformed, but had no values."""
    is_nonnegative: bool = False
    """No fitted value was below zero, so no prediction of it may be."""
    reason: str | None = None
    """Why `auto` picked these steps."""
    rule: str | None = None
    """The rule that would fit these steps again, with `auto` replaced by its pick."""
    pool: int | None = None
    """A number that it shares with the columns that were given one fit with it."""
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
class Params:
    columns: Mapping[str, Column]
    by: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    suffix: str = ""
    indicator: bool = False
    invalid: str = "error"
    regressions: tuple[Regression, ...] = ()
    csv: CsvFacts = field(default_factory=CsvFacts)
    units: Mapping[str, str] | None = None
    """The percent or currency sign of each column that had one; None if that was not recorded."""
    text_keys: tuple[str, ...] = ()
    """The `by` columns that were typed as strings, in which 3.1 is not 3.10."""
    seen: tuple[str, ...] = ()
    """Every column of the input."""
    targets: tuple[str, ...] = ()
    fit_where: tuple[str, ...] = ()
