"""Tallies that merge, for filling with the commonest value."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from xformcli.core.arrays import Floats

# Past this many distinct values only the commonest are counted, which keeps memory flat.
MOST_TALLIED = 50_000


def tally(present: Floats, labels: Sequence[str] | None) -> Counter[Any]:
    """Count numbers, or the `labels` whose positions they are."""
    values, counts = np.unique(present, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_TALLIED]
    counted = Counter[Any]()
    for value, count in zip(values[commonest].tolist(), counts[commonest].tolist(), strict=True):
        counted[value if labels is None else labels[int(value)]] += count
    return counted


def merge_tally(into: Counter[Any], other: Counter[Any]) -> None:
    into.update(other)
    if len(into) > 2 * MOST_TALLIED:
        for value, _ in into.most_common()[MOST_TALLIED:]:
            del into[value]
