"""`Xform`: the same fits as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from xformcli import api
from xformcli.core.errors import DataError, UsageError
from xformcli.missing import AUTO, DROP
from xformcli.plan import parse_fill


@dataclass(eq=False, repr=False)
class Xform(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fit and apply xform's transforms and fills.

    `transforms` and `missing` are each one rule for all numeric columns, or a dict of rules;
    with neither, the rule is auto. An array's columns are named x0, x1 and so on. The other
    parameters are those of `xformcli.fit`, and `fitted_` holds its result.
    """

    transforms: api.Rules = None
    missing: api.Rules = None
    _: KW_ONLY
    exclude: api.Words = ()
    by: api.Words = ()
    na: api.Words = ()
    suffix: str = ""
    indicator: bool = False
    invalid: api.Invalid = "error"
    jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        for rule in api.rule_pairs(self.missing, "missing"):
            if (strategy := parse_fill(*rule).strategy) in (DROP, AUTO):
                raise UsageError(
                    f"the strategy {strategy.name} drops rows, which would put X and y out of step",
                    "Use median or regression, or drop the rows before the pipeline.",
                )
        frame = self._as_frame(X, reset=True)
        known = dict(enumerate(frame.columns))
        if isinstance(X, pd.DataFrame):
            known.update(zip(X.columns, frame.columns, strict=True))

        def names(keys: Any) -> tuple[str, ...]:
            """A whole number is a position, unless it is a column's label."""
            every = keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
            return tuple(str(known.get(key, key)) for key in every if key is not None)

        options = self.get_params(deep=False)
        options.update(by=names(self.by), exclude=names(self.exclude))
        numeric = frame.infer_objects().select_dtypes(["number", "bool"], exclude="timedelta")
        every_column = tuple(numeric.columns.difference(options["by"], sort=False)) or "*"

        def by_name(rules: api.Rules) -> api.Rules:
            if isinstance(rules, Mapping):
                return {names(keys): rule for keys, rule in rules.items()}
            return {every_column: rules} if isinstance(rules, str) else rules

        transforms, missing = options.pop("transforms"), options.pop("missing")
        transforms = transforms or (None if missing else "auto")
        self.fitted_ = api.fit(frame, by_name(transforms), by_name(missing), **options)
        self.sources_ = self.fitted_.output_sources(frame)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return _as_result(self.fitted_.apply(self._as_frame(X, reset=False), jobs=self.jobs))

    def inverse_transform(self, X: Any) -> Any:
        """The input's columns, less any that were dropped. Fills stay filled."""
        check_is_fitted(self)
        frame, names = pd.DataFrame(X), list(self.sources_)
        if frame.shape[1] != len(names):
            raise DataError(f"X has {frame.shape[1]} columns, but transform gives {len(names)}")
        frame = frame[names] if set(frame.columns) == set(names) else frame.set_axis(names, axis=1)
        restored = {
            source: name
            for name, source in self.sources_.items()
            if name in (source, source + self.suffix)
        }
        if self.fitted_.is_invertible:
            frame = self.fitted_.invert(frame, jobs=self.jobs)
        return _as_result(frame[list(restored.values())].set_axis(list(restored), axis=1))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        renamed = dict(zip(self._input_names(), given, strict=True))
        names = [renamed[old] + new.removeprefix(old) for new, old in self.sources_.items()]
        return np.array(names, dtype=object)

    def _input_names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", None)
        return [f"x{at}" for at in range(self.n_features_in_)] if names is None else list(names)

    def _as_frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            names = self._input_names()
            return X if X.columns.tolist() == names else X.set_axis(names, axis=1)
        values = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
        return pd.DataFrame(values, columns=self._input_names(), copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _as_result(frame: pd.DataFrame) -> Any:
    """An array, as from any transformer, unless that would turn numbers and text into objects."""
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.to_numpy(np.float64, copy=True, na_value=np.nan)
    return frame
