"""The fitted data's distribution, which `check` compares new data with, and its JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from xformcli.core.arrays import ONE_RUN, Floats, Ints, nearest_gaps
from xformcli.core.checked import Node
from xformcli.summary.column import Summary

NO_CUTS = np.empty(0)


class Tie(NamedTuple):
    value: float
    share: float


class GroupCounts(NamedTuple):
    places: Mapping[tuple[str, ...], int]
    cuts: Floats
    counts: Floats
    """At each key's place: its rows, its gaps, and its sample's values in each bin of `cuts`."""


@dataclass(frozen=True, eq=False)
class Profile:
    """The fitted data's distribution, small enough to store."""

    rows: int
    missing: int
    sample: int = 0
    """How many values the shares were measured on."""
    values: Floats = field(default_factory=lambda: NO_CUTS)
    shares: Floats = field(default_factory=lambda: NO_CUTS)
    """Of the values present, the share at or below each of `values`."""
    tie: Tie | None = None
    groups: GroupCounts | None = None

    def quantiles(self, *shares: float) -> list[float]:
        """The first cut that has each share at or below it."""
        places = np.searchsorted(self.shares, shares)
        return list(map(float, self.values.take(places, mode="clip")))

    def of_group(self, key: tuple[str, ...]) -> "Profile | None":
        if not (self.groups and key in self.groups.places):
            return None
        counts = self.groups.counts[self.groups.places[key]]
        ends = counts[2:].cumsum()
        rows, missing, size = int(counts[0]), int(counts[1]), int(ends[-1])
        return Profile(rows, missing, size, self.groups.cuts, ends[:-1] / max(size, 1), self.tie)

    def as_summary(self, span: tuple[float, float] | None) -> Summary:
        """Evenly ranked values that have this distribution, out to the ends of `span`."""
        low, high = span or self.values[[0, -1]]
        values = np.concatenate([[low], self.values, [high]]).clip(low, high)
        shares, ranks = np.concatenate([[0], self.shares, [1]]), np.linspace(0, 1, 1001)
        places = np.searchsorted(shares, ranks)
        # A bin far fuller than cutting makes them is a tie, at its top.
        is_tied = np.diff(shares, prepend=0)[places] > max(0.05, 15 / self.sample)
        return Summary.of(np.where(is_tied, values[places], np.interp(ranks, shares, values)))


def tops(cuts: Floats, starts: Ints = ONE_RUN) -> Floats:
    """A little above each cut: rounding, as through float32, must not move a tie across one."""
    with np.errstate(over="ignore"):
        return cuts + np.minimum(np.abs(cuts) * 1e-6, nearest_gaps(cuts / 100, starts))


def profile_document(profile: Profile) -> dict[str, Any]:
    document: dict[str, Any] = {"rows": profile.rows, "missing": profile.missing}
    if profile.sample:
        document |= {"sample": profile.sample, "values": profile.values, "shares": profile.shares}
    if profile.tie:
        document["tie"] = profile.tie._asdict()
    if groups := profile.groups:
        document["groups"] = {
            "keys": [list(labels) for labels in zip(*groups.places, strict=True)],
            **({"cuts": groups.cuts} if len(groups.cuts) < len(profile.values) else {}),
            "counts": groups.counts.ravel().astype(np.int64),
        }
    return document


def read_profile(node: Node) -> Profile:
    node.only(("rows", "missing", "sample", "values", "shares", "tie", "groups"))
    rows = node["rows"].integer()
    values = node.optional("values", Node.increasing, NO_CUTS)
    sample, shares = 0, NO_CUTS
    if len(values):
        sample, shares = node["sample"].integer(1), node["shares"].ascending(len(values))
        if shares[0] < 0 or shares[-1] > 1:
            node["shares"].fail("must lie from 0 to 1")
    tie = node.optional("tie", _tie, None)
    groups = node.optional("groups", lambda each: _groups(each, values), None)
    return Profile(rows, node["missing"].integer(0, rows), sample, values, shares, tie, groups)


def _tie(node: Node) -> Tie:
    if node.only(Tie._fields)["share"].positive() > 1:
        node["share"].fail("must not be above 1")
    return Tie(node["value"].number(), node["share"].number())


def _groups(node: Node, values: Floats) -> GroupCounts:
    labels = map(Node.texts, node.only(("keys", "cuts", "counts"))["keys"].items())
    places = {key: at for at, key in enumerate(dict.fromkeys(zip(*labels, strict=False)))}
    cuts = node.optional("cuts", Node.increasing, values)
    if not np.isin(cuts, values).all():
        node["cuts"].fail("must be among the profile's values")
    counts = node["counts"].numbers(len(places) * (len(cuts) + 3)).reshape(len(places), -1)
    if counts.min() < 0 or (counts[:, 0] < counts[:, 1].clip(min=1)).any():
        node["counts"].fail("must not be negative, or give a group no rows or more gaps than rows")
    return GroupCounts(places, cuts, counts)
