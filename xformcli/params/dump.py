"""Params to JSON that a person can read and diff."""

import json
from typing import Any

import numpy as np
import orjson

from xformcli.core import limits
from xformcli.core.errors import DataError
from xformcli.params.model import FORMAT, NAME_LISTS, Column, Fit, Params
from xformcli.params.profile import profile_document
from xformcli.params.steps import dump_step


def to_bytes(params: Params) -> bytes:
    data = _layout(to_document(params)) + b"\n"
    if len(data) > limits.PARAMS_BYTES:
        raise DataError(
            f"the params file would be over the limit of {limits.PARAMS_BYTES >> 20} MB",
            "Fit fewer groups or columns, or give quantile fewer knots=N or bins=N.",
        )
    return data


def to_document(params: Params) -> dict[str, Any]:
    """The file's content. Lists of numbers are still arrays."""
    return (
        _without_empty(
            format=FORMAT,
            by=list(params.by),
            na=list(params.na),
            suffix=params.suffix,
            indicator=params.indicator,
            invalid=params.invalid if params.invalid != "error" else None,
        )
        | {"columns": {name: _column(column) for name, column in params.columns.items()}}
        | _without_empty(
            regressions=[
                {
                    "fills": list(model.fills),
                    "columns": list(model.columns),
                    "mean": model.mean,
                    "std": model.std,
                    "coefficients": list(model.coefficients),
                }
                for model in params.regressions
            ],
            csv=params.csv.to_document(),
            **{key: list(getattr(params, key)) for key in NAME_LISTS},
        )
        | ({} if params.units is None else {"units": params.units})
    )


def _without_empty(**entries: Any) -> dict[str, Any]:
    return {
        key: value
        for key, value in entries.items()
        if isinstance(value, np.ndarray | float) or value
    }


def _column(column: Column) -> dict[str, Any]:
    fit = column.fit
    return {
        "missing": {
            "strategy": column.strategy.name,
            **_fill(fit),
            **_without_empty(na=list(column.na)),
        },
        "steps": [dump_step(step) for step in fit.steps],
        **_without_empty(
            range=fit.range,
            nonnegative=column.is_nonnegative,
            rule=column.rule,
            pool=column.pool,
            auto=column.reason,
            text=column.is_text,
            target=column.is_target,
            unfitted=column.is_unfitted,
            profile=column.profile and profile_document(column.profile),
            groups=[_group(key, each) for key, each in column.groups.items()],
        ),
    }


def _fill(fit: Fit) -> dict[str, Any]:
    return {} if fit.fill is None else {"value": fit.fill}


def _group(key: tuple[str, ...], fit: Fit) -> dict[str, Any]:
    steps = [dump_step(step) for step in fit.steps]
    return {"key": list(key), **_fill(fit), "steps": steps, **_without_empty(range=fit.range)}


def compact(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:
        # orjson refuses the escapes that stand for bytes that are not UTF-8.
        return json.dumps(value, default=np.ndarray.tolist, separators=(",", ":")).encode()


def _layout(value: Any, margin: bytes = b"\n") -> bytes:
    """An entry a line, down to lists of numbers, small objects, and groups."""
    inner = margin + b"  "
    if isinstance(value, dict) and value and not isinstance(value.get("key"), list):
        lines = [b"%s: %s" % (compact(key), _layout(item, inner)) for key, item in value.items()]
        if len(joined := b"".join(lines)) < 90 and b"{" not in joined:
            return b"{%s}" % b", ".join(lines)
        return b"{%s%s%s}" % (inner, (b"," + inner).join(lines), margin)
    if isinstance(value, list) and value and not isinstance(value[0], str):
        return b"[%s%s%s]" % (inner, (b"," + inner).join(_layout(x, inner) for x in value), margin)
    return compact(value)
