"""A step's entry in the params file, written and read."""

from typing import Any

import numpy as np

from xformcli.core.checked import Node
from xformcli.core.errors import quote, suggestion
from xformcli.steps.step import Step
from xformcli.steps.tails import SLOW, TAIL_SHAPES, End, Tails
from xformcli.transforms import TRANSFORMS
from xformcli.transforms.zscore import ZScore


def dump_step(step: Step) -> dict[str, Any]:
    entry: dict[str, Any] = {"transform": step.transform.name, "params": step.transform.params}
    if step.standardize:
        entry["standardize"] = {"mean": step.standardize.mean, "std": step.standardize.std}
    if step.tails:
        shape = {} if step.tails.shape == SLOW else {"shape": step.tails.shape}
        entry["tails"] = shape | {
            "low": step.tails.low._asdict(),
            "high": step.tails.high._asdict(),
        }
    if step.saturates:
        entry["saturate"] = True
    return entry


def load_step(node: Node) -> Step:
    node.only(("transform", "params", "standardize", "tails", "saturate"))
    name = node["transform"].text()
    if name not in TRANSFORMS:
        node["transform"].fail(
            f"is {quote(name)}, an unknown transform", suggestion(name, TRANSFORMS)
        )
    step = Step(
        TRANSFORMS[name].kind.from_params(node["params"]),
        node.optional("standardize", _standardize, None),
        node.optional("tails", _tails, None),
        node.optional("saturate", Node.flag, False),
    )
    if step.tails:
        x, y, _ = np.array([step.tails.low, step.tails.high]).T
        if not (np.abs(step.forward(x) - y) <= 1e-6 * (1 + np.abs(y))).all():
            hint = (
                "After editing a step's numbers, remove its tails, or fit with the numbers given."
            )
            node["tails"].fail("do not meet the step's formula", hint)
    return step


def _standardize(node: Node) -> ZScore:
    return ZScore(mean=node.only(("mean", "std"))["mean"].number(), std=node["std"].positive())


def _tails(node: Node) -> Tails:
    low, high = (
        End(end.only(End._fields)["x"].number(), end["y"].number(), end["width"].positive())
        for end in (node.only(("shape", "low", "high"))["low"], node["high"])
    )
    if low.x > high.x or low.y > high.y:
        node["high"].fail("must not be below low")
    return Tails(node.optional("shape", lambda each: each.choice(TAIL_SHAPES), SLOW), low, high)
