"""Inverting a model's predictions: means, and results that stay within bounds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import xformcli

RNG = np.random.default_rng(0)
PRICE = RNG.lognormal(3, 0.8, 500)
GUESSES = np.linspace(-1.5, 2.5, 23)


@pytest.fixture
def inverted(shell):
    def invert(y, flags="", **others):
        name = shell.write("y.parquet", pd.DataFrame({"y": y, **others}))
        shell(f"invert -p p.json --as y=price {name} {flags} -o x.parquet")
        return pd.read_parquet(shell / "x.parquet")["y"].to_numpy()

    return invert


def fit(shell, flags, price=PRICE, **others):
    name = shell.write("train.parquet", pd.DataFrame({"price": price, **others}))
    shell(f"fit {name} {flags} -p p.json --params-only")


def mean_square_above_zero(y, sd):
    return (y * y + sd * sd) * stats.norm.cdf(y / sd) + y * sd * stats.norm.pdf(y / sd)


@pytest.mark.parametrize(
    ("rule", "mean", "tolerance"),
    [
        ("log", lambda y, sd: np.exp(y + sd * sd / 2), 1e-9),
        ("log1p", lambda y, sd: np.expm1(y + 2 + sd * sd / 2), 1e-9),
        ("arcsinh:scale=1,loc=50", lambda y, sd: np.sinh(y) * np.exp(sd * sd / 2) + 50, 1e-9),
        ("zscore:mean=9,std=2", lambda y, sd: 9 + 2 * y, 1e-9),
        ("sqrt", lambda y, sd: mean_square_above_zero(y + 2, sd), 1e-5),
        (
            "boxcox:lambda=0.5,standardize=false",
            lambda y, sd: mean_square_above_zero(1 + y / 2, sd / 2),
            1e-4,
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_mean_equals_its_closed_form(shell, inverted, rule, mean, tolerance):
    fit(shell, f"-t {rule} price")
    y = GUESSES + (2 if rule in ("log1p", "sqrt") else 0)
    for sd in (1e-3, 2):
        np.testing.assert_allclose(inverted(y, f"--residual-sd {sd}"), mean(GUESSES, sd), tolerance)


@pytest.mark.parametrize("rule", ["quantile:output=normal", "sinh-arcsinh"])
def test_each_groups_mean_equals_a_simulation(shell, inverted, rule):
    fit(shell, f"-t {rule} price --by g", (PRICE + 30) * np.tile([1, 40], 250), g=["a", "b"] * 250)
    y, groups = np.array([-1, -1, 0.3, 2.5, 2.5, np.nan]), np.array([*"abcaba"])
    errors = 0.6 * stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    draws = inverted((y[:, None] + errors).ravel(), g=groups.repeat(len(errors)))
    means = inverted(y, "--residual-sd 0.6", g=groups)
    np.testing.assert_allclose(means, draws.reshape(len(y), -1).mean(axis=1), rtol=1e-3)


def test_a_mean_near_a_pole_stays_near_the_fitted_range(shell, inverted):
    fit(shell, "-t boxcox:lambda=-1,standardize=false price", RNG.uniform(1, 10, 100))
    y = np.linspace(0, 0.9, 200)
    means = inverted(y, "--residual-sd 0.2")
    assert (np.diff(means) > -0.02).all()
    assert 1 < means.min() < means.max() < 20


def test_features_beside_the_predictions_keep_their_values(shell):
    fit(shell, "-t log price,size --target price", size=PRICE)
    result = shell("invert -p p.json --residual-sd 1", "price,size\n0,0\n").frame
    assert result.iloc[0].tolist() == pytest.approx([np.exp(0.5), 1])


@pytest.mark.parametrize("sd", ["-1", "nan", "inf"])
def test_a_residual_sd_must_be_a_size(shell, sd):
    fit(shell, "-t log price")
    shell.fails(f"invert -p p.json --residual-sd {sd}", "residual sd", stdin="price\n1\n", status=2)


def test_clip_keeps_each_group_within_its_range_even_past_the_inverses_reach(shell, inverted):
    fit(shell, "-t quantile:tails=formula+zscore price --by g", np.arange(20.0), g=[*"ab"] * 10)
    y, groups = [-9, 9, -9, np.inf, 0, np.nan], [*"aabbaa"]
    np.testing.assert_allclose(inverted(y, "--clip", g=groups), [0, 18, 1, 19, 9, np.nan])
    fit(shell, "-t zscore price")
    assert inverted([-9.0, 99], "--clip").tolist() == [PRICE.min(), PRICE.max()]


def test_only_predictions_of_a_column_that_was_never_negative_stop_at_zero(shell):
    fit(shell, "-t zscore price,size,gain --target price,gain", size=PRICE, gain=PRICE - 9)
    result = shell("invert -p p.json --as guess=size", "price,size,gain,guess\n-9,-9,-9,-9\n").frame
    assert np.sign(result.iloc[0]).tolist() == [0, -1, -1, 0]


def test_the_summary_counts_the_predictions_that_were_held(shell):
    fit(shell, "-t zscore price")
    invert, scores = "invert -p p.json --as y=price", "y\n-9\n-8\n0\n99\n"
    assert "2 below zero" in shell(invert, scores).errors
    assert "3 clipped" in shell(f"{invert} --clip", scores).errors


def test_a_file_of_format_1_still_inverts_below_zero(shell):
    step = '{"transform": "zscore", "params": {"mean": 1, "std": 1}}'
    column = f'{{"steps": [{step}], "range": [0, 2], "target": true}}'
    shell.write("p.json", f'{{"format": 1, "columns": {{"x": {column}}}}}')
    assert shell("invert -p p.json", "x\n-3\n").frame["x"][0] == -2


@pytest.mark.parametrize("rule", ["log", "zscore", "auto", "quantile"])
def test_actual_values_are_inverted_only_if_they_were_transformed(shell, rule):
    shell.write("train.csv", pd.DataFrame({"price": PRICE}))
    transformed = shell(f"fit train.csv -t {rule} price -p p.json").frame
    shell.write("a.csv", transformed.assign(guess=0.5))
    shell.write("b.csv", transformed.assign(guess=0.5, price=PRICE))
    command = "invert -p p.json --as guess=price"
    shell.fails(f"{command} b.csv", "column 'price'", "original units", "-x 'price'")
    for arguments in ("a.csv", "b.csv -x price"):
        np.testing.assert_allclose(shell(f"{command} {arguments}").frame["price"], PRICE)


def test_actuals_are_told_by_their_median_or_by_an_absurd_inverse():
    sales = pd.DataFrame({"y": np.random.default_rng(1).lognormal(0, 2, 2000) / 5})
    fitted = xformcli.fit(sales, {"y": "zscore"})
    for actual in (sales["y"], [sales["y"].max() * 1.5]):
        with pytest.raises(xformcli.DataError, match="original units"):
            fitted.invert(scores := pd.DataFrame({"y": actual, "p": 0.0}), {"p": "y"})
        assert fitted.invert(scores, {"p": "y"}, exclude="y")["y"].equals(scores["y"])
    fitted, grown = xformcli.fit(pd.DataFrame({"y": range(1, 11)}), {"y": "log"}), [25, 30]
    scores = pd.DataFrame({"y": np.log(grown), "p": 0.0})
    assert fitted.invert(scores, {"p": "y"})["y"].tolist() == pytest.approx(grown)
