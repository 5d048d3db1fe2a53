"""The fitted data's distribution, which `check` compares new data with, and its JSON."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from xformcli.core.arrays import Floats
from xformcli.core.checked import Node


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


def profile_document(profile: Profile) -> dict[str, Any]:
    document: dict[str, Any] = {"rows": profile.rows, "missing": profile.missing}
    if profile.values is not None:
        document |= {"sample": profile.sample, "values": profile.values, "shares": profile.shares}
    return document | ({"tie": profile.tie._asdict()} if profile.tie else {})


def read_profile(node: Node) -> Profile:
    rows = node.only(("rows", "missing", "sample", "values", "shares", "tie"))["rows"].integer()
    missing = node["missing"].integer(0, rows)
    if "values" not in node.value:
        return Profile(rows, missing)
    values = node["values"].increasing()
    shares = node["shares"].ascending(len(values))
    if shares[0] < 0 or shares[-1] > 1:
        node["shares"].fail("must lie from 0 to 1")
    tie = node.optional("tie", _tie, None)
    return Profile(rows, missing, node["sample"].integer(1), values, shares, tie)


def _tie(node: Node) -> Tie:
    if node.only(Tie._fields)["share"].positive() > 1:
        node["share"].fail("must not be above 1")
    return Tie(node["value"].number(), node["share"].number())
