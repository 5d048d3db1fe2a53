"""A survey: all that one pass learned of a table's columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from xformcli.params import GroupKey
from xformcli.summary.column import EMPTY, Summary
from xformcli.table import Findings

Key = tuple[int, GroupKey | None]
"""A column's position, and a group or None for the whole table."""


@dataclass(frozen=True)
class Survey:
    summaries: Mapping[Key, Summary]
    tallies: Mapping[Key, Counter[Any]]
    groups: Sequence[GroupKey]
    findings: Findings
    sample: Mapping[int, Any]
    """Where `auto` has a target to consult: some of the fitted rows, by column."""

    def summary(self, position: int, group: GroupKey | None = None) -> Summary:
        # A copy, so that what a fit caches on it is not held for every column at once.
        return copy(self.summaries.get((position, group), EMPTY))

    def tally(self, position: int, group: GroupKey | None = None) -> Counter[Any]:
        return self.tallies.get((position, group)) or Counter()

    def count(self, position: int, group: GroupKey | None = None) -> int:
        """How many values there are, as numbers or else as tallied text."""
        summary = self.summaries.get((position, group))
        return summary.count if summary else self.tally(position, group).total()
