"""JSON to Params. Every value is checked, and nothing in a file can run code."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from xformcli.core import limits
from xformcli.core.checked import Node
from xformcli.core.errors import ParamsError, printable, quote
from xformcli.core.options import INVALID_MODES
from xformcli.missing import AUTO, REGRESSION, STRATEGIES
from xformcli.missing.base import Fill
from xformcli.missing.regression import Regression
from xformcli.params.csv_facts import CsvFacts
from xformcli.params.model import FORMAT, NAME_LISTS, Column, Fit, Params
from xformcli.params.profile import read_profile
from xformcli.params.steps import load_step

_COLUMN_KEYS = (
    *("missing", "steps", "range", "groups", "profile", "auto", "rule", "pool"),
    *("text", "target", "unfitted", "nonnegative"),
)


def load(path: str, size: int | None, read: Callable[[int], bytes]) -> Params:
    """From the file at `path`, whose first so many bytes `read` gives."""
    too_large = ParamsError(
        f"{printable(path)} is over the limit for a params file "
        f"({limits.PARAMS_BYTES >> 20} MB, or {limits.PARAMS_CONTAINERS:,} lists and objects)"
    )
    if (size or 0) > limits.PARAMS_BYTES:
        raise too_large
    data = read(size or limits.PARAMS_BYTES + 1)
    if (
        len(data) > limits.PARAMS_BYTES
        or data.count(b"[") + data.count(b"{") > limits.PARAMS_CONTAINERS
    ):
        raise too_large
    try:
        return from_bytes(data)
    except ParamsError as error:
        raise ParamsError(f"params file {printable(path)}: {error.problem}", error.hint) from None


def from_bytes(data: bytes) -> Params:
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except ParamsError:
        raise
    except RecursionError:
        raise ParamsError("its lists or objects are nested too deeply") from None
    except ValueError as error:
        hint = "Give the .xform.json file that xform fit wrote."
        raise ParamsError(f"it is not valid JSON: {error}", hint) from None
    return _params(Node(document))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ParamsError(f"the key {quote(repeated)} appears twice")
    return entries


def _params(root: Node) -> Params:
    if root["format"].integer(1) > FORMAT:
        root["format"].fail(
            f"is {root['format'].value}, newer than the {FORMAT} that this release reads",
            "Upgrade xform.",
        )
    root.only(("format", *(each.name for each in fields(Params))))
    by = root.optional("by", Node.texts, ())
    columns = {name: _column(node, len(by)) for name, node in root["columns"].entries().items()}
    models = [_regression(node, columns) for node in root.optional("regressions", Node.items, [])]
    predicted = {name for model in models for name in model.fills}
    for name, column in columns.items():
        if (column.strategy is REGRESSION) != (name in predicted):
            root["columns"][name]["missing"]["strategy"].fail("does not agree with regressions")
    return Params(
        columns,
        by,
        root.optional("na", Node.texts, ()),
        root.optional("suffix", Node.text, ""),
        root.optional("indicator", Node.flag, False),
        root.optional("invalid", lambda node: node.choice(INVALID_MODES), "error"),
        tuple(models),
        root.optional(
            "csv", lambda node: CsvFacts.from_document(node, root["format"].value), CsvFacts()
        ),
        root.optional("units", _texts_by_name, None),
        *(root.optional(key, Node.texts, ()) for key in NAME_LISTS),
    )


def _texts_by_name(node: Node) -> dict[str, str]:
    return {name: each.text() for name, each in node.entries().items()}


def _column(node: Node, key_length: int) -> Column:
    node.only(_COLUMN_KEYS)
    missing = node.optional(
        "missing", lambda each: each.only(("strategy", "value", "na")), Node({"strategy": "keep"})
    )
    strategy = STRATEGIES[
        missing["strategy"].choice([name for name in STRATEGIES if name != AUTO.name])
    ]
    is_text = node.optional("text", Node.flag, False)
    if is_text and (node["steps"].items() or not strategy.serves_text):
        node["text"].fail("cannot be true with these steps or this strategy")

    def fit(entry: Node, holder: Node) -> Fit:
        fill: Fill | None = None
        if strategy.fill:
            fill = holder["value"].text() if is_text else holder["value"].number()
        elif "value" in holder.value:
            holder["value"].fail(f"has no use with the strategy {strategy.name}")
        low_high = entry.optional("range", lambda each: each.ascending(2).tolist(), None)
        steps = tuple(map(load_step, entry["steps"].items()))
        return Fit(steps, fill, (low_high[0], low_high[1]) if low_high else None)

    whole, groups = fit(node, missing), {}
    for group in node.optional("groups", Node.items, []):
        key = tuple(each.text() for each in group["key"].items(key_length))
        if key in groups:
            group["key"].fail("appears twice")
        group.only(("key", "value", "steps", "range"))["steps"].items(len(whole.steps))
        groups[key] = fit(group, group)
    return Column(
        whole,
        strategy,
        groups,
        missing.optional("na", Node.texts, ()),
        is_text,
        node.optional("target", Node.flag, False),
        node.optional("unfitted", Node.flag, False),
        node.optional("nonnegative", Node.flag, False),
        node.optional("auto", Node.text, None),
        node.optional("rule", Node.text, None),
        node.optional("pool", Node.integer, None),
        node.optional("profile", read_profile, None),
    )


def _regression(node: Node, columns: Mapping[str, Column]) -> Regression:
    node.only(("fills", "columns", "mean", "std", "coefficients"))
    names, fills = node["columns"].texts(), node["fills"].texts()
    for name in names:
        column = columns.get(name)
        if not column or column.is_text or column.is_target or not column.fit.range:
            node["columns"].fail(f"names {quote(name)}, which cannot predict")
    if not set(fills) <= set(names):
        node["fills"].fail("must be among the model's columns")
    width = len(names)
    mean = node["mean"].numbers(width)
    std = np.array([each.positive() for each in node["std"].items(width)])
    coefficients = np.array([row.numbers(width) for row in node["coefficients"].items(width)])
    if np.diag(coefficients).any():
        node["coefficients"].fail("must be 0 on the diagonal")
    return Regression(names, fills, mean, std, coefficients)
