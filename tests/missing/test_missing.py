"""Strategies for missing values."""

import numpy as np
import pandas as pd
import pytest
from support import document_of

import xformcli

GAPPY = "x,y,kind\n1,10,a\n,20,b\n2,NA,\n2,40,b\n7,50,NA\n"


def correlated(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns))
    return pd.DataFrame(values + 0.3 * rng.normal(size=values.shape)).add_prefix("x")


def blanked(frame, share=0.15):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share)


def regressed(frame, **options):
    return xformcli.fit(frame, missing="regression", **options).apply(frame)


@pytest.mark.parametrize(
    ("strategy", "fill"),
    [("keep", ""), ("mean", "3"), ("median", "2"), ("mode", "2"), ("constant:value=-1.5", "-1.5")],
)
def test_a_fill_changes_only_the_gaps(shell, strategy, fill):
    assert shell(f"fit -m {strategy} x", GAPPY).text == GAPPY.replace("\n,20", f"\n{fill},20")


def test_in_text_only_an_empty_cell_is_missing(shell):
    assert [row[2] for row in shell("fit -m mode kind", GAPPY).rows[1:]] == [
        "a",
        "b",
        "b",
        "b",
        "NA",
    ]
    assert len(shell("fit -m drop kind", GAPPY).rows) == 5


def test_the_usual_spellings_are_missing_in_any_case(shell):
    result = shell(
        "fit -m constant:value=0 x", "x\n1\nna\nN/A\n#n/a\nNuLL\nNone\n-\n.\n?\nNaN\n 2\n"
    )
    assert result.frame["x"].tolist() == [1] + [0] * 9 + [2]


def test_the_order_is_drop_fill_transform(shell):
    result = shell("fit -m drop y -m mean x -t zscore x --indicator -p p.json", GAPPY)
    std = np.std([1, 2, 7])  # neither the dropped row nor the fill takes part
    np.testing.assert_allclose(result.frame["x"], np.array([-7, 0, -4, 11]) / 3 / std, atol=1e-15)
    assert result.frame["x_missing"].tolist() == [0, 1, 0, 0]
    assert "1 row dropped" in result.errors
    assert shell("apply -p p.json", GAPPY).data == result.data


def test_a_dropped_column_may_be_absent_later(shell):
    assert shell("fit -m drop-column y -p p.json", GAPPY).rows[0] == ["x", "kind"]
    assert shell("apply -p p.json", "x\n1\n").text == "x\n1\n"


def test_a_fill_is_stored_where_fit_saw_no_gap(shell):
    shell("fit -m median x -p p.json", "x,y\n1,a\n2,b\n9,c\n")
    assert shell("apply -p p.json", "x,y\n,d\n").rows[1] == ["2", "d"]


def test_na_tokens_match_by_value_and_are_remembered(shell):
    shell("fit -t minmax x --na -200 --na lost -p p.json", "x;y\n1,5;a\n-200,0;b\nlost;c\n3,5;d\n")
    assert (
        shell("apply -p p.json", "x,y\n-200.00,a\nLOST,b\n2.5,c\n").text == "x,y\n,a\n,b\n0.5,c\n"
    )


def test_a_likely_code_for_missing_is_pointed_out(shell):
    text = "x\n" + "\n".join(map(str, [*np.linspace(0.5, 30, 200), *[-200] * 20]))
    assert shell("inspect", text).text.count("--na -200") == 2


def test_regression_is_least_squares_on_whatever_the_row_has():
    whole = correlated(5000, 4)
    new = whole[:1].assign(x0=np.nan, x2=np.nan)
    filled = xformcli.fit(whole, missing="regression").apply(new)
    known = np.column_stack([np.ones(5000), whole[["x1", "x3"]]])
    expected = known[0] @ np.linalg.lstsq(known, whole[["x0", "x2"]])[0]
    np.testing.assert_allclose(filled[["x0", "x2"]].iloc[0], expected, atol=2e-3)


def test_regression_ignores_units_copies_and_constants():
    given = blanked(correlated(1000, 4))
    plain = regressed(given)
    rescaled = regressed(given.assign(x1=given["x1"] * 1e12, x2=given["x2"] * 1e-12, same=5.5))
    np.testing.assert_allclose(rescaled["x0"], plain["x0"], atol=1e-3)
    with_copy = regressed(given.assign(copy=given["x1"] * 2))
    np.testing.assert_allclose(with_copy["x0"], plain["x0"], atol=0.1)


def test_predictions_stay_in_the_fitted_range_and_an_empty_row_gets_the_means():
    whole = correlated(500, 3)
    new = pd.DataFrame({"x0": np.nan, "x1": [1e9, np.nan], "x2": [-1e9, np.nan]})
    filled = xformcli.fit(whole, missing="regression").apply(new)
    assert whole["x0"].min() <= filled["x0"][0] <= whole["x0"].max()
    np.testing.assert_allclose(filled.iloc[1], whole.mean())


def test_a_target_never_predicts_and_keep_selects_a_predictor():
    given = blanked(correlated(500, 4))
    fitted = xformcli.fit(given, {"x3": "zscore"}, {"x0": "regression", "x1": "keep"}, target="x3")
    assert document_of(fitted)["regressions"][0]["columns"] == ["x0", "x1"]
    assert fitted.apply(given.drop(columns="x3"))["x1"].equals(given["x1"])


def test_a_rows_fill_does_not_depend_on_other_rows():
    given = blanked(correlated(300, 12), 0.3)
    fitted = xformcli.fit(given, missing="regression")
    assert pd.concat(fitted.apply(given[at : at + 1]) for at in range(40)).equals(
        fitted.apply(given)[:40]
    )


def test_a_wide_table_has_small_models_that_still_predict():
    whole = correlated(400, 300)
    given = blanked(whole, 0.05)
    fitted = xformcli.fit(given, missing="regression")
    assert max(len(model["columns"]) for model in document_of(fitted)["regressions"]) <= 64
    assert (fitted.apply(given) - whole).to_numpy()[given.isna()].std() < 0.4


def test_auto_drops_the_column_or_the_rows_or_predicts(shell):
    table = correlated(1000, 4)
    table.loc[:599, "x0"] = table.loc[:29, "x1"] = table.loc[100:139, "x2"] = np.nan
    result = shell(f"fit {shell.write('in.csv', table)} -m auto * -p p.json")
    strategies = [each["missing"]["strategy"] for each in shell.params()["columns"].values()]
    assert strategies == ["drop-column", "median", "regression", "median"]
    assert result.frame.shape == (970, 3)
    later = shell("apply -p p.json in.csv").frame
    assert later.notna().sum().tolist() == [1000] * 3
    assert later["x1"][0] == table["x1"].median()


def test_a_wide_table_finds_predictors_for_a_column_that_starts_late():
    whole = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 200))).add_prefix("x")
    given = whole.assign(y=whole["x150"].mask(whole.index < 1400))
    filled = xformcli.fit(given, missing={"*": "keep", "y": "regression"}).apply(given)
    assert (filled["y"] - whole["x150"]).std() < 0.05


def test_a_word_cannot_fill_numbers(shell):
    shell.fails("fit -m constant:value=O x", "'O' is not a number", stdin=GAPPY, status=2)
    assert shell("fit -m constant:value=none b", "a,b\n1,\n").text == "a,b\n1,none\n"
