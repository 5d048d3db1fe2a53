"""The Python API, and `Xform` in scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.utils import estimator_checks
from support import LATER, TRAIN

import xformcli
from xformcli.sklearn import Xform

RULES = {
    "transform": {"*": "auto", "income": "boxcox"},
    "missing": {"age": "regression", "note": "mode"},
}
FLAGS = "-t auto * -t boxcox income -m regression age -m mode note --by region --indicator"
POSITIVE = np.random.default_rng(0).lognormal(size=(300, 3))


@pytest.fixture
def train():
    return pd.read_csv(TRAIN, dtype={"postcode": str})


def test_python_and_the_command_give_the_same_numbers(shell, train):
    later = pd.read_csv(LATER, dtype={"postcode": str})
    shell(f"fit {TRAIN} {FLAGS} -p command.json --params-only")
    xformcli.fit(train, **RULES, by="region", indicator=True).save(shell / "python.json")
    assert shell.params("python.json")["columns"] == shell.params("command.json")["columns"]
    shell(f"apply -p python.json {shell.write('later.parquet', later)} -o applied.parquet")
    shell("invert -p python.json applied.parquet -o inverted.parquet")
    fitted = xformcli.load(shell / "command.json")
    applied = fitted.apply(later)
    assert applied.equals(pd.read_parquet(shell / "applied.parquet"))
    assert fitted.invert(applied).equals(pd.read_parquet(shell / "inverted.parquet"))
    assert fitted.apply(pq.read_table(shell / "later.parquet")).equals(
        pq.read_table(shell / "applied.parquet")
    )


def test_the_index_other_dtypes_and_the_callers_data_are_kept():
    frame = pd.DataFrame(
        {
            "x": pd.array([1, None, 3, 5], "Int64"),
            "y": pd.array([1.0, 2, None, 3], "double[pyarrow]"),
            "count": pd.array([None, 2, 2, 7], "UInt8"),
            "kind": pd.Categorical(["a", "b", None, "a"]),
            "things": [{}, [1], "s", None],
            "when": pd.date_range("2020", periods=4, tz="UTC"),
            7: [1.0, 2, 3, np.nan],
        }
    ).set_axis(pd.Index(list("ppqr"), name="key"))
    before = frame.copy()
    fitted = xformcli.fit(
        frame, {("x", "y"): "minmax"}, {"count": "mode", "kind": "constant:value=z", 7: "drop"}
    )
    result = fitted.apply(frame)
    expected = frame[:3].assign(
        x=pd.array([0, None, 1], "Float64"),
        y=pd.array([0, 1, None], "double[pyarrow]"),
        count=pd.array([2, 2, 2], "UInt8"),
        kind=pd.Categorical(["a", "b", "z"]),
    )
    pd.testing.assert_frame_equal(result, expected)
    result.iloc[0, -1] = 99
    pd.testing.assert_frame_equal(frame, before)


def test_one_fit_serves_changing_layouts():
    fitted = xformcli.fit(pd.DataFrame({"x": [0.0, 10]}), "minmax")
    for frame in (
        pd.DataFrame({"x": [5.0], "k": 1}),
        pd.DataFrame({"k": [1], "x": 5}),
        pd.DataFrame({"x": ["5"]}),
        pa.table({"x": [5]}),
    ):
        assert np.asarray(fitted.apply(frame)["x"]).tolist() == [0.5]
    assert fitted.invert(pd.DataFrame({"guess": [0.2]}), {"guess": "x"})["guess"][0] == 2


def test_errors_are_ours_and_nothing_is_printed(capfd, tmp_path):
    fitted = xformcli.fit(pd.DataFrame({"x": [1.0, 2, 4]}), "log")
    with pytest.raises(xformcli.DataError, match="row 2, column 'x': -1 is outside the domain"):
        fitted.apply(pd.DataFrame({"x": [1, -1]}))
    with pytest.raises(xformcli.UsageError, match="DataFrame"):
        fitted.apply([1, 2])
    with pytest.raises(xformcli.UsageError, match="error or missing or clip"):
        fitted.apply(pd.DataFrame({"x": [1]}), invalid="skip")
    with pytest.raises(xformcli.XformError, match="cannot read"):
        xformcli.load(tmp_path / "absent.json")
    assert capfd.readouterr() == ("", "")


@estimator_checks.parametrize_with_checks([Xform(), Xform("yeojohnson", "median", indicator=True)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_scikit_learns_checks_of_names(check):
    getattr(estimator_checks, check)("Xform", Xform("zscore", "mean", indicator=True))


@pytest.mark.parametrize(
    ("rule", "peer"), [("zscore", StandardScaler()), ("boxcox", PowerTransformer("box-cox"))]
)
def test_an_array_is_transformed_whole_as_by_scikit_learn(rule, peer):
    values = np.column_stack([POSITIVE, np.arange(1, 301)])
    result = (ours := Xform(rule)).fit_transform(values)
    np.testing.assert_allclose(result, peer.fit_transform(values), atol=1e-5)
    np.testing.assert_allclose(ours.inverse_transform(result), values)


def test_in_a_grid_search_over_a_column_transformer(train):
    features = ColumnTransformer(
        [
            ("numbers", Xform(missing="median"), ["income", "profit"]),
            ("flag", Xform("zscore"), ["closed"]),
        ]
    )
    grid = {"columntransformer__numbers__transforms": ["zscore", "auto"]}
    search = GridSearchCV(make_pipeline(features, Ridge()), grid, cv=3).fit(
        train, np.arcsinh(train["profit"])
    )
    assert list(search.best_params_.values()) == ["auto"]


def test_as_a_transformer_of_the_target():
    target = np.exp(POSITIVE @ [0.1, 0.2, -0.1])
    model = TransformedTargetRegressor(LinearRegression(), transformer=Xform("log")).fit(
        POSITIVE, target
    )
    np.testing.assert_allclose(model.predict(POSITIVE), target)


def test_names_follow_the_columns(train):
    part = train[["age", "region", "income", "note"]].set_axis(train.index + 5)
    ours = Xform({2: "log"}, {"age": "mean", "note": "drop-column"}, suffix="_t", indicator=True)
    result = ours.set_output(transform="pandas").fit_transform(part)
    assert (
        list(result)
        == list(ours.get_feature_names_out())
        == ["age", "age_t", "age_missing", "region", "income", "income_t"]
    )
    pd.testing.assert_frame_equal(
        ours.inverse_transform(result)[["region", "income"]], part[["region", "income"]]
    )


@pytest.mark.parametrize("strategy", ["drop", {"x0": "auto"}])
def test_dropping_rows_is_refused(strategy):
    with pytest.raises(xformcli.UsageError, match="out of step"):
        Xform(missing=strategy).fit(POSITIVE)


@pytest.mark.parametrize(
    ("values", "strategy", "fill"),
    [
        (pd.to_timedelta([3, None, 3, 1], "D"), "mode", pd.Timedelta(days=3)),
        (
            pd.PeriodIndex(["2020-01", None, "2020-01", "2020-03"], freq="M"),
            "mode",
            pd.Period("2020-01"),
        ),
        (pd.Categorical([1, None, 3, 8]), "constant:value=-1", -1),
        (pd.array([2**60 + 1, None, 2**60 + 1, 5]), "mode", 2**60 + 1),
        (pd.arrays.SparseArray([1.0, np.nan, 3, 8]), "mean", 4),
    ],
)
def test_a_fill_is_a_value_of_the_columns_own_kind(values, strategy, fill):
    frame = pd.DataFrame({"a": values})
    filled = xformcli.fit(frame, missing={"a": strategy}).apply(frame)["a"]
    assert filled.tolist() == [values[0], fill, *values[2:]]


def test_one_rule_takes_a_frames_flags_and_counters_too():
    frame = pd.DataFrame({"flag": [0, 1, np.nan, 1] * 50, "day": range(200)})
    np.testing.assert_array_equal(
        *(Xform("zscore", "median").fit_transform(each) for each in (frame, frame.to_numpy()))
    )


def test_columns_are_given_by_label_or_else_by_position():
    labelled = pd.DataFrame(POSITIVE, columns=[1, 2, 3])
    expected = np.column_stack([np.log(POSITIVE[:, 0]), POSITIVE[:, 1:]])
    np.testing.assert_array_equal(Xform({1: "log"}).fit_transform(labelled), expected)
    with pytest.warns(xformcli.XformWarning, match="300 rows"):
        grouped = Xform("log", exclude=[1], by=2).fit_transform(POSITIVE)
    np.testing.assert_array_equal(grouped, expected)


def test_a_fill_alone_leaves_the_transform_on():
    values = np.where(POSITIVE > 5, np.nan, POSITIVE)
    both = Xform(missing="median").fit_transform(values)
    np.testing.assert_array_equal(both, Xform("auto", "median").fit_transform(values))
    filled = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    np.testing.assert_allclose(Xform({}, "median").fit_transform(values), filled)


def test_rows_without_a_fit_of_their_own_are_warned_of_at_the_callers_line():
    fitted = xformcli.fit(
        pd.DataFrame({"k": ["a", "b"] * 150, "x": POSITIVE[:, 0]}), "zscore", by="k"
    )
    for call in (fitted.apply, fitted.invert):
        with pytest.warns(xformcli.XformWarning, match="'x'.* 2 rows") as caught:
            call(pd.DataFrame({"k": ["a", "new", "new"], "x": 1.0}))
        assert [each.filename for each in caught] == [__file__]


def test_y_guides_auto_as_a_target_does_whatever_holds_it():
    frame = pd.DataFrame({"y": POSITIVE[:, 0]}, index=[5, 3] * 150)
    outcome = POSITIVE[:, 0] + np.random.default_rng(1).normal(0, 0.1, 300)
    expected = xformcli.fit(frame.assign(t=outcome), {"y": "auto"}, target="t").apply(frame)
    assert not np.allclose(Xform().fit_transform(frame), expected)
    for X in (frame, frame.to_numpy(), pl.from_pandas(frame)):
        for y in (
            outcome,
            list(outcome),
            pd.Series(outcome),
            pd.DataFrame(outcome),
            pl.Series(outcome),
        ):
            np.testing.assert_array_equal(Xform().fit_transform(X, y), expected)


@pytest.mark.parametrize(
    "y",
    [
        ["a", None, 3] * 100,
        [[1], [1, 2], []] * 100,
        [np.inf, np.nan, -9999] * 100,
        pd.Categorical(["p", "q"] * 150),
        np.ones((300, 20), bool),
        np.ones(7),
        sparse.eye(300).tocsr(),
    ],
)
def test_any_y_is_borne_and_stays_out_of_the_fit(y):
    for X in (POSITIVE, pl.DataFrame(POSITIVE, ["x0", "x1", "x2"])):
        fitted = Xform({"*": "auto"}, {"*": "regression"}).fit(X, y).fitted_
        assert (fitted.columns, fitted.passed_over) == (["x0", "x1", "x2"], {})


def test_folders_of_months_match_pandas_reading_of_them(shell):
    for month in (1, 2):
        shell.write(f"data/month={month:02}/a.parquet", pd.DataFrame({"x": POSITIVE[:, 0] * month}))
    expected = shell("fit data -t zscore x --by month -p p.json").frame["x"]
    frame = pd.read_parquet(shell / "data")
    assert frame["month"].cat.categories.tolist() == [1, 2]
    fitted = xformcli.load(shell / "p.json")
    np.testing.assert_allclose(fitted.apply(frame)["x"], expected)
    assert fitted.apply(frame.iloc[-1].to_dict())["x"] == pytest.approx(expected.iloc[-1])
    assert xformcli.fit(frame, "zscore").columns == ["x"]


def test_a_doubt_that_stops_the_command_is_a_warning():
    frame = pd.DataFrame({"x": np.where(np.arange(300) % 10, POSITIVE[:, 0], -9999.9)})
    with pytest.warns(xformcli.XformWarning, match="-9999.9"):
        doubted = xformcli.fit(frame, "zscore")
    assert doubted.apply(frame).equals(xformcli.fit(frame, "zscore", as_is=True).apply(frame))
    assert xformcli.fit(frame, "zscore", na=-9999.9).apply(frame)["x"].isna().sum() == 30
    assert np.isfinite(Xform("zscore", as_is=True).fit_transform(frame)).all()


def test_only_the_chosen_rows_are_fitted():
    frame = pd.DataFrame({"split": ["train", "train", "test"], "x": [0.0, 10, 20]})
    fitted = xformcli.fit(frame, "minmax", fit_where="split=train")
    assert fitted.apply(frame)["x"].tolist() == [0, 1, 2]
    ours = Xform("minmax", fit_where=["split=train", "x>=0"])
    assert ours.fit_transform(frame)["x"].tolist() == [0, 1, 2]


def test_a_categorical_of_numbers_matches_keys_that_were_strings():
    frame = pd.DataFrame({"k": ["01", "02"] * 150, "x": POSITIVE[:, 0]})
    fitted = xformcli.fit(frame, "zscore", by="k")
    numbered = frame.assign(k=pd.Categorical([1, 2] * 150))
    assert fitted.apply(numbered)["x"].equals(fitted.apply(frame)["x"])


@pytest.mark.parametrize("key", [None, "a,b", ("a", "b"), (0, 1)])
def test_a_pool_spans_every_column_of_its_rule(key):
    rule, frame = "minmax:pool=true", pd.DataFrame({"a": [0.0, 2, 4], "b": [2.0, 4, 8]})
    result = Xform({key: rule} if key else rule).fit_transform(frame)
    np.testing.assert_array_equal(result, frame / 8)


def test_a_target_that_was_never_negative_is_not_predicted_so():
    x = np.linspace(1, 9, 200)[:, None]
    model = TransformedTargetRegressor(LinearRegression(), transformer=Xform(target=0))
    np.testing.assert_allclose(model.fit(x, 2 * x[:, 0]).predict([[-100], [5]]), [0, 10])
