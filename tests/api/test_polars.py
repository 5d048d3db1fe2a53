"""Polars frames in, and Polars frames out."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.utils import estimator_checks

import xformcli
from xformcli.sklearn import Xform

SIZES = pl.Enum(["small", "large", "huge"])
FRAME = pl.DataFrame(
    {
        "x": [0, None, 10, 5],
        "y": pl.Series([2, 1, np.nan, 2], dtype=pl.Float32),
        "name": ["ä", None, "a long name, held out of line", "ä"],
        "kind": pl.Series(["q", "p", None, "q"], dtype=pl.Categorical),
        "size": pl.Series(["large", "large", None, "small"], dtype=SIZES),
        "day": [date(2020, 1, 1), None, date(2020, 1, 1), date(2021, 1, 1)],
        "cost": [Decimal("1.50")] * 4,
        "tags": [["a"], [], None, ["b"]],
        "point": [{"u": 1, "v": "w"}] * 4,
        "nothing": [None] * 4,
    }
)


def test_other_columns_keep_their_types_and_values():
    fitted = xformcli.fit(FRAME, {"x": "minmax"})
    assert_frame_equal(result := fitted.apply(FRAME), FRAME.with_columns(pl.col("x") / 10))
    assert_frame_equal(fitted.invert(result), FRAME.cast({"x": float}))
    assert fitted.apply(FRAME[:0]).schema == result.schema


def test_fills_keep_a_columns_type():
    fills = {"y": 2, "name": "ä", "kind": "q", "size": "large", "day": date(2020, 1, 1)}
    pieces = pl.concat([FRAME[:1], FRAME[1:]], rechunk=False)
    result = xformcli.fit(pieces, missing={tuple(fills): "mode", "x": "drop"}).apply(pieces)
    filled = (pl.col(name).fill_null(fill) for name, fill in fills.items())
    assert_frame_equal(result, FRAME.fill_nan(None).with_columns(filled).drop_nulls("x"))


def test_a_new_value_in_an_enum_is_kept():
    result = xformcli.fit(FRAME, missing={"size": "constant:value=none"}).apply(FRAME)
    assert result["size"].to_list() == ["large", "large", "none", "small"]


@pytest.mark.parametrize("key", [pl.String, pl.Categorical])
def test_groups_get_the_fits_that_they_get_in_pandas(key):
    frame = pl.DataFrame({"k": ["p", "q"] * 50, "x": np.arange(100.0) ** 2}).cast({"k": key})
    fitted = xformcli.fit(frame, "minmax", by="k")
    assert fitted.apply(frame)["x"][[0, 1, 98, 99]].to_list() == [0, 0, 1, 1]
    assert fitted.apply(frame)["x"].to_list() == fitted.apply(frame.to_pandas())["x"].tolist()


def test_what_arrow_cannot_hold_is_refused_by_name():
    with pytest.raises(xformcli.UsageError, match="LazyFrame"):
        xformcli.fit(FRAME.lazy())
    for odd in (pl.Series("odd", [object()] * 4), pl.Series("odd", [1] * 4, pl.Int128)):
        with pytest.raises(xformcli.DataError, match="'odd'"):
            xformcli.fit(FRAME.with_columns(odd), {"x": "minmax"})


@pytest.mark.parametrize("given", [pl, pd])
@pytest.mark.parametrize("wanted", ["default", "pandas", "polars"])
def test_the_transformer_keeps_text_beside_numbers(given, wanted):
    frame = FRAME["x", "name"] if given is pl else FRAME["x", "name"].to_pandas()
    ours = Xform("minmax", {"x": "mean", "name": "mode"}).set_output(transform=wanted)
    result = ours.fit_transform(frame)
    assert isinstance(result, {"pandas": pd, "polars": pl}.get(wanted, given).DataFrame)
    assert result["x"].to_numpy().dtype == float
    assert (list(result["x"]), result["name"][1]) == ([0, 0.5, 1, 0.5], "ä")
    assert list(ours.inverse_transform(result)["x"]) == [0, 5, 10, 5]


def test_numbers_alone_become_an_array():
    result = Xform("minmax").fit_transform(FRAME["x", "y"].with_columns(flag=pl.col("y") == 2))
    np.testing.assert_array_equal(result, [[0, 1, 1], [np.nan, 0, 0], [1, np.nan, 0], [0.5, 1, 1]])


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("check", ["set_output_transform", "global_set_output_transform"])
def test_scikit_learns_checks(check):
    getattr(estimator_checks, f"check_{check}_polars")(
        "Xform", Xform("zscore", "mean", indicator=True)
    )
