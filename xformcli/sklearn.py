"""`Xform`: the same fits as a scikit-learn transformer."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from xformcli import api
from xformcli.core.errors import DataError, UsageError, listing
from xformcli.missing import AUTO, DROP
from xformcli.passes.rewriting.apply import INDICATOR_SUFFIX
from xformcli.plan import parse_fill

_MOST_OUTCOMES = 8


@dataclass(eq=False, repr=False)
class Xform(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fit and apply xform's transforms and fills.

    `transforms` and `missing` are each one rule for all numeric columns, or a dict of rules;
    `transforms` is auto unless given. An array's columns are named x0, x1 and so on. The other
    parameters are those of `xformcli.fit`, and `fitted_` holds its result.
    """

    transforms: api.Rules = None
    missing: api.Rules = None
    _: KW_ONLY
    exclude: api.Words = ()
    target: api.Words = ()
    by: api.Words = ()
    fit_where: api.Words = ()
    na: api.Words = ()
    suffix: str = ""
    indicator: bool = False
    invalid: api.Invalid = "error"
    as_is: bool = False
    jobs: int | None = None
    _is_loaded = _has_seen_inputs = False

    @classmethod
    def from_params(cls, path: str | os.PathLike[str]) -> Self:
        """A stored fit, which `fit` and `clone` keep. Like `apply`, it finds columns by name."""
        params = (fitted := api.load(path))._params
        _refuse_drops(column.strategy for column in params.columns.values())
        loaded = cls(suffix=params.suffix)
        loaded.fitted_, loaded._is_loaded = fitted, True
        names = [name for name, column in params.columns.items() if not column.is_target]
        needed = dict.fromkeys([*(names or params.columns), *params.by])
        in_order = dict.fromkeys(name for name in (*params.seen, *needed) if name in needed)
        loaded.fit(pd.DataFrame(columns=[*in_order]))._has_seen_inputs = False
        return loaded

    def __sklearn_clone__(self) -> Any:
        return copy(self) if self._is_loaded else super().__sklearn_clone__()

    def fit(self, X: Any, y: Any = None) -> Self:
        if self._is_loaded:
            # An array has no names: it is x0, x1 and so on if the fit knows those, or as before.
            is_named = _is_frame(X) or all(re.fullmatch(r"x\d+", at) for at in self.fitted_.columns)
            self.sources_ = self.fitted_.output_sources(self._as_frame(X, reset=is_named))
            self._has_seen_inputs = _is_frame(X)
            return self
        rules = api.rule_pairs(self.missing, "missing")
        _refuse_drops(parse_fill(*rule).strategy for rule in rules)
        frame = self._as_frame(X, reset=True)
        known = dict(enumerate(frame.columns))
        if _is_frame(X):
            known.update(zip(X.columns, frame.columns, strict=True))

        def names(keys: Any) -> tuple[str, ...]:
            """A whole number is a position, unless it is a column's label."""
            every = keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
            return tuple(str(known.get(key, key)) for key in every if key is not None)

        options = self.get_params(deep=False)
        options.update(by=names(self.by), exclude=names(self.exclude), target=names(self.target))
        numeric = tuple(name for name in _numeric_names(frame) if name not in options["by"])

        def by_name(rules: api.Rules, every: tuple[str, ...]) -> api.Rules:
            if isinstance(rules, Mapping):
                return {names(keys): rule for keys, rule in rules.items()}
            return {every or "*": rules} if isinstance(rules, str) else rules

        transforms, missing = options.pop("transforms"), options.pop("missing")
        if transforms is None and (numeric or not missing):
            transforms = "auto"
        features = tuple(name for name in numeric if name not in options["target"])
        transforms, missing = by_name(transforms, numeric), by_name(missing, features)
        table, outcomes = _with_outcomes(frame, y)
        options["target"] += tuple(outcomes)
        self.fitted_: api.Fitted = _without(
            api.fit(table, transforms, missing, **options), outcomes
        )
        self.sources_ = self.fitted_.output_sources(frame)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        frame = self.fitted_.apply(self._as_frame(X, reset=False), jobs=self.jobs)
        # set_output makes a frame of one library from another's only by way of objects.
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        library = chosen or get_config()["transform_output"]
        if library == "pandas" and api.is_frame(frame, "polars"):
            frame = frame.to_pandas()
        return _as_result(frame)

    def inverse_transform(self, X: Any) -> Any:
        """The input's columns, less any that were dropped. Fills stay filled."""
        check_is_fitted(self)
        if self._is_loaded and _is_frame(X) and {*self.sources_} < {*X.columns}:
            ends = filter(None, (self.suffix, INDICATOR_SUFFIX))
            added = {name + end for end in ends for name in self.fitted_.columns}
            self = copy(self).fit(X[[name for name in X.columns if name not in added]])
        frame, names = X if _is_frame(X) else pd.DataFrame(X), list(self.sources_)
        if frame.shape[1] != len(names):
            raise DataError(f"X has {frame.shape[1]} columns, but transform gives {len(names)}")
        frame = frame[names] if set(frame.columns) == set(names) else _named(frame, names)
        restored = {
            source: name
            for name, source in self.sources_.items()
            if name in (source, source + self.suffix)
        }
        if self.fitted_.is_invertible:
            frame = self.fitted_.invert(frame, jobs=self.jobs)
        return _as_result(_named(frame[list(restored.values())], list(restored)))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        renamed = dict(zip(self._input_names(), given, strict=True))
        names = [new.replace(old, renamed[old], 1) for new, old in self.sources_.items()]
        return np.array(names, dtype=object)

    def _input_names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", None)
        return [f"x{at}" for at in range(self.n_features_in_)] if names is None else list(names)

    def _as_frame(self, X: Any, reset: bool) -> Any:
        if _is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return _named(X, self._input_names())
        values = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
        return pd.DataFrame(values, columns=self._input_names(), copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@wraps(_with_set_output := Xform.transform)
def _transform(self: Xform, X: Any) -> Any:
    """Until it is shown its inputs, a loaded fit takes any, by a copy that `set_output` sees."""
    if self._is_loaded and (given := [*getattr(X, "columns", ())]) != self._input_names():
        if not (given and self._has_seen_inputs):
            _refuse_other_order(given, self.fitted_._params.seen or self.fitted_.columns)
            self = copy(self).fit(X)
        elif {*given} == {*self._input_names()}:
            X = X[self._input_names()]
    return _with_set_output(self, X)


Xform.transform = _transform  # type: ignore[method-assign]


def _refuse_other_order(given: Sequence[str], fitted: Sequence[str]) -> None:
    """An array has no names, and the model after it may have been trained on either order."""
    shared = {*given} & {*fitted}
    here, there = ([name for name in names if name in shared] for names in (given, fitted))
    if here != there:
        raise DataError(
            f"X has its columns in another order than the fitted one: {listing(there)}",
            "Call fit(X) once, with the order that the model expects. It keeps the fit's numbers.",
        )


def _with_outcomes(frame: Any, y: Any) -> tuple[Any, list[str]]:
    """`y` beside the columns, for `auto` to check its picks. One of another shape is ignored."""
    values = np.asarray(y, None if hasattr(y, "dtype") else object)
    if values.ndim not in (1, 2) or len(values) != len(frame):
        return frame, []
    prefix = "y" + "_" * max(map(len, frame.columns), default=0)  # longer than any name of X
    outcomes = pd.DataFrame(values).iloc[:, :_MOST_OUTCOMES].infer_objects().add_prefix(prefix)
    outcomes = outcomes.astype(dict.fromkeys(outcomes.select_dtypes(exclude="number"), "string"))
    if isinstance(frame, pd.DataFrame):
        return frame.assign(**outcomes.set_axis(frame.index)), list(outcomes)
    return frame.hstack(type(frame)(outcomes)), list(outcomes)


def _without(fitted: api.Fitted, outcomes: Sequence[str]) -> api.Fitted:
    """No table has the columns that `y` was put in, so a stored fit must not name them."""

    def others(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in outcomes)

    params, passed_over = fitted._params, fitted.passed_over
    params = replace(params, seen=others(params.seen), targets=others(params.targets))
    return api.Fitted(
        params, {name: passed_over[name] for name in others(passed_over)}, fitted.notices
    )


def _refuse_drops(strategies: Iterable[Any]) -> None:
    if strategy := next((each for each in strategies if each in (DROP, AUTO)), None):
        raise UsageError(
            f"the strategy {strategy.name} drops rows, which would put X and y out of step",
            "Use median or regression, or drop the rows before the pipeline.",
        )


def _is_frame(X: Any) -> bool:
    return api.is_frame(X, "pandas") or api.is_frame(X, "polars")


def _named(frame: Any, names: Sequence[str]) -> Any:
    if list(frame.columns) == names:
        return frame
    if isinstance(frame, pd.DataFrame):
        return frame.set_axis(names, axis=1)
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def _numeric_names(frame: Any) -> list[str]:
    if isinstance(frame, pd.DataFrame):
        return list(frame.infer_objects().select_dtypes(["number", "bool"], exclude="timedelta"))
    return [
        name for name, kind in frame.schema.items() if kind.is_numeric() or kind.to_python() is bool
    ]


def _as_result(frame: Any) -> Any:
    """An array, as from any transformer, unless that would turn numbers and text into objects."""
    if isinstance(frame, pd.DataFrame):
        is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
        return frame.to_numpy(np.float64, copy=True, na_value=np.nan) if is_numeric else frame
    is_numeric = _numeric_names(frame) == frame.columns
    return frame.cast(float).to_numpy(writable=True) if is_numeric else frame
