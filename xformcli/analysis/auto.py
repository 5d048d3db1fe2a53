"""`auto`: the simplest transform that makes a column normal enough."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from xformcli.analysis.normality import NormalityGauge
from xformcli.errors import DataError
from xformcli.rules import parse_step
from xformcli.summary import Summary
from xformcli.transforms.step import Step, fit_step

_CURVED = "standardize=true,tails=slow"
_RULES = {
    "zscore": "zscore",
    "log": f"log:{_CURVED}",
    "boxcox": f"boxcox:{_CURVED}",
    "arcsinh": f"arcsinh:loc=fit,{_CURVED}",
    "sinh-arcsinh": "sinh-arcsinh",
    "quantile": "quantile:output=normal,smooth=true,standardize=true",
}


class Candidate(NamedTuple):
    label: str
    step: Step
    distance: float


class Pick(NamedTuple):
    candidate: Candidate
    reason: str
    why: str = ""


def candidates(summary: Summary) -> Iterator[Candidate]:
    gauge = NormalityGauge(summary)
    for label, rule in _RULES.items():
        kind, options = parse_step(rule)
        assert kind
        try:
            step = fit_step(kind, options, summary, lambda _: None)
        except DataError:
            continue
        yield Candidate(label, step, gauge.distance(step.forward(summary.values)))


def pick(summary: Summary, knots: int = 200) -> Pick:
    for each in candidates(summary):
        if each.distance < max(0.04, 2.2 / math.sqrt(summary.count)):
            break
    return Pick(each._replace(step=replace(each.step, saturates=True)), "")
