"""One row as a dict, and predictions as a model gives them."""

import math
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.preprocessing import StandardScaler

import xformcli
from xformcli.transforms import TRANSFORMS

RNG = np.random.default_rng(0)
TRAIN = pd.DataFrame(RNG.uniform(0.1, 0.9, (200, 3)) ** 2, columns=list("abc")).assign(
    shop=["p", "q"] * 100, note=["u", "u", "v", None] * 50
)
ODD = [
    None,
    math.nan,
    math.inf,
    -1,
    0,
    7,
    1e308,
    -9,
    "0.5",
    "",
    "oops",
    True,
    np.float32(0.3),
    pd.NA,
]
FITS = [
    *({"transform": {"a,b": name}, "missing": {"a,c": "median"}} for name in TRANSFORMS),
    {"transform": "quantile:output=normal", "missing": {"a": "mean", "note": "mode"}, "by": "shop"},
    {"transform": {"a": "log+zscore", "b": "quantile:bins=4", "c": "auto"}, "invalid": "clip"},
    {"transform": {"b": "sinh-arcsinh"}, "missing": {"a": "keep"}, "invalid": "missing"},
    {"transform": "quantile:bins=4,pool=true", "missing": {"a": "median:na=7"}},
    {"transform": "log", "missing": {"a": "regression", "b": "drop", "c": "drop-column"}},
    {"transform": "zscore", "missing": {"a,note": "mode"}, "na": [-9, "oops"], "indicator": True},
    {"transform": {"a": "log"}, "missing": {"a,b": "mean"}, "suffix": "_t", "invalid": "missing"},
]


def outcome(call, data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call(data)
        except xformcli.XformError as error:
            return str(error)
    if isinstance(result, pa.Table):
        result = next(iter(result.to_pylist()), None)
    cells = [(key, None if pd.isna(cell) else cell) for key, cell in (result or {}).items()]
    return cells, [str(each.message) for each in caught]


@pytest.mark.parametrize("options", FITS, ids=lambda options: str(options["transform"]))
def test_a_row_gives_the_values_errors_and_warnings_of_a_table(options):
    fitted, rng = xformcli.fit(TRAIN, **options), np.random.default_rng(1)
    rows = TRAIN[:12].to_dict("records")
    rows += [rows[0] | {name: cell} for name in ("a", rng.choice(["b", "c"])) for cell in ODD]
    rows += [rows[0] | {name: cell} for name in ("shop", "note") for cell in (None, "", "oops") * 2]
    for row in rows:
        table = pa.table({key: pa.array([cell], from_pandas=True) for key, cell in row.items()})
        assert outcome(fitted.apply, row) == outcome(fitted.apply, table), row


def test_a_rows_other_values_pass_through_and_it_is_not_changed():
    fitted, token = xformcli.fit(pd.DataFrame({0: [0.0, 10]}), "minmax"), object()
    for _ in range(2):
        assert fitted.apply(row := {"id": token, 0: 5}) == {"id": token, 0: 0.5}
        assert row[0] == 5
    with pytest.raises(xformcli.DataError, match="lacks the column '0'"):
        fitted.apply({})


def calls_made_by(call, data):
    events = []
    call(data)
    sys.setprofile(lambda _frame, event, _: events.append(event))
    try:
        call(data)
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")


def test_a_row_takes_under_a_tenth_of_scikit_learns_calls():
    frame = pd.DataFrame(RNG.normal(size=(50, 8))).add_prefix("x")
    row = frame.iloc[0].to_dict() | {"x3": None}
    ours = calls_made_by(xformcli.fit(frame, "zscore", "median").apply, row)
    assert 10 * ours < calls_made_by(StandardScaler().fit(frame).transform, frame[:1])


PRICES = pd.DataFrame({"price": [1.0, 4, 64], "area": [1.0, 2, 3]})


@pytest.mark.parametrize(
    "predictions",
    [
        np.array([1, 3], np.float32),
        np.array([[1.0], [3]]),
        np.array([]),
        [1, 3],
        [[1], [3]],
        3.0,
        pd.Series([1.0, 3], index=[7, 5], name="guess"),
        pd.DataFrame({0: [1.0, 3]}),
        pl.Series("guess", [1, 3]),
    ],
    ids=lambda each: f"{type(each).__name__}{np.shape(each)}",
)
def test_predictions_come_back_in_their_own_shape(predictions):
    result = xformcli.fit(PRICES, "log", suffix="_t").invert(predictions, "price")
    assert (type(result), np.shape(result)) == (type(predictions), np.shape(predictions))
    np.testing.assert_allclose(result, np.exp(np.asarray(predictions, float)))
    if isinstance(result, pd.Series):
        assert (result.name, list(result.index)) == ("guess", [7, 5])


def test_the_options_and_errors_of_predictions():
    fitted = xformcli.fit(PRICES, "log")
    assert fitted.invert([-5, 50], "price", clip=True) == [1, 64]
    assert fitted.invert(1, "price", residual_sd=0.5) == pytest.approx(math.exp(1.125))
    with pytest.raises(xformcli.UsageError, match="Did you mean 'price'"):
        fitted.invert([1], "prize")
    with pytest.raises(xformcli.DataError, match="not an array of numbers"):
        fitted.invert(["dear"], "price")
    with pytest.raises(xformcli.UsageError, match="each group of 'shop'"):
        xformcli.fit(TRAIN, "zscore", by="shop").invert([1], "a")
    with pytest.raises(xformcli.UsageError, match="takes a dict"):
        fitted.invert(PRICES, "price")


def test_rows_of_different_groups_do_not_share_a_fit_however_the_key_is_spelled():
    fitted = xformcli.fit(TRAIN, {"a": "zscore"}, by="shop")
    expected = fitted.apply(TRAIN[:4])["a"].tolist()
    for key, aliases in [
        ("shop", {}),
        ("SHOP", {}),
        ("at", {"at": "shop"}),
        ("at", {"at": "SHOP"}),
    ]:
        frame, aliases = TRAIN[:4].rename(columns={"shop": key, "a": "new"}), aliases | {"new": "a"}
        assert fitted.apply(frame, aliases=aliases)["new"].tolist() == expected
        assert [fitted.apply(row, aliases)["new"] for row in frame.to_dict("records")] == expected
