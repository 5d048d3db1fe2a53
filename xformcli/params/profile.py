"""The fitted data's distribution, which `check` compares new data with, and its JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node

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


def profile_document(profile: Profile) -> dict[str, Any]:
    document: dict[str, Any] = {"rows": profile.rows, "missing": profile.missing}
    if profile.sample:
        document |= {"sample": profile.sample, "values": profile.values, "shares": profile.shares}
    if profile.tie:
        document["tie"] = profile.tie._asdict()
    if groups := profile.groups:
        document["groups"] = {
            "keys": [list(labels) for labels in zip(*groups.places, strict=True)],
            **({"cuts": groups.cuts} if len(groups.cuts) else {}),
            "counts": groups.counts.ravel().astype(np.int64),
        }
    return document


def read_profile(node: Node) -> Profile:
    node.only(("rows", "missing", "sample", "values", "shares", "tie", "groups"))
    rows = node["rows"].integer()
    missing, groups = node["missing"].integer(0, rows), node.optional("groups", _groups, None)
    if "values" not in node.value:
        return Profile(rows, missing, groups=groups)
    values = node["values"].increasing()
    shares = node["shares"].ascending(len(values))
    if shares[0] < 0 or shares[-1] > 1:
        node["shares"].fail("must lie from 0 to 1")
    tie = node.optional("tie", _tie, None)
    return Profile(rows, missing, node["sample"].integer(1), values, shares, tie, groups)


def _tie(node: Node) -> Tie:
    if node.only(Tie._fields)["share"].positive() > 1:
        node["share"].fail("must not be above 1")
    return Tie(node["value"].number(), node["share"].number())


def _groups(node: Node) -> GroupCounts:
    labels = [each.texts() for each in node.only(("keys", "cuts", "counts"))["keys"].items()]
    places = {key: place for place, key in enumerate(zip(*labels, strict=False))}
    if any(len(each) != len(places) for each in labels):
        node["keys"].fail("must hold lists of one length, and no key twice")
    cuts = node.optional("cuts", Node.increasing, NO_CUTS)
    counts = node["counts"].numbers(len(places) * (len(cuts) + 3)).reshape(len(places), -1)
    if counts.min() < 0 or (counts[:, 0] < counts[:, 1].clip(min=1)).any():
        node["counts"].fail("must not be negative, or give a group no rows or more gaps than rows")
    return GroupCounts(places, cuts, counts)
