"""What `-t auto` picks by a column's shape, and the reason that it gives."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import OneColumn, document_of

import xformcli

HEAVY = {"arcsinh", "sinh-arcsinh"}
SHAPES = {
    "Gaussian": (lambda rng, n: rng.normal(50, 3, n), {"zscore"}),
    "lognormal": (lambda rng, n: rng.lognormal(2, 1, n), {"log"}),
    "rounded lognormal": (lambda rng, n: rng.lognormal(3, 1.5, n).round(), {"log"}),
    "Pareto": (lambda rng, n: 1 + rng.pareto(1.5, n), {"log"}),
    "Lomax": (lambda rng, n: rng.pareto(2, n), {"log"}),
    "Zipf": (lambda rng, n: rng.zipf(2, n), {"log"}),
    "Student": (lambda rng, n: rng.standard_t(3, n), HEAVY),
    "Cauchy": (lambda rng, n: rng.standard_cauchy(n), HEAVY),
    "two modes": (lambda rng, n: rng.normal(size=n) + 6 * (rng.random(n) < 0.4), {"quantile"}),
}
NORMAL = "auto:goal=normal"


def draw(shape, rows, seed=0):
    return SHAPES[shape][0](np.random.default_rng(seed), rows).astype(float)


def entry(rule, x, name="x"):
    return document_of(xformcli.fit(pd.DataFrame({name: x}), {name: rule}))["columns"][name]


@pytest.mark.parametrize("rule", ["auto", NORMAL])
@pytest.mark.parametrize(("rows", "trials"), [(500, 10), (5000, 3), (200_000, 1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_picks_by_shape_at_any_size(shape, rows, trials, rule):
    picks = [OneColumn(rule, draw(shape, rows, seed)).step["transform"] for seed in range(trials)]
    assert sum(pick in SHAPES[shape][1] for pick in picks) >= 0.9 * trials


@pytest.mark.parametrize("law", [stats.uniform(), stats.beta(2, 4), stats.triang(0.1)])
def test_a_mild_shape_is_bent_only_for_normality(law):
    x = law.rvs(5000, random_state=0)
    assert OneColumn("auto", x).step["transform"] == "zscore"
    output = np.sort(OneColumn(NORMAL, x)(x))
    assert np.std(output - stats.norm.ppf((np.arange(5000) + 0.5) / 5000)) < 0.04


@pytest.mark.parametrize("shape", SHAPES)
def test_output_is_standard_whatever_the_units_and_never_fails(shape):
    x = draw(shape, 3000)
    fit = OneColumn("auto", x)
    assert (fit(x).mean(), fit(x).std()) == pytest.approx((0, 1), abs=1e-9)
    np.testing.assert_allclose(OneColumn("auto", x * 1e-12)(x * 1e-12), fit(x), atol=1e-5)
    extremes = OneColumn("auto", x * 1e-12)([-1.7e308, -1, 1e9, 1.7e308])
    assert np.isfinite(extremes).all()
    assert (np.diff(extremes) > 0).all()


@pytest.mark.parametrize("rule", ["auto", NORMAL])
@pytest.mark.parametrize("shape", SHAPES)
def test_inverts_along_a_line_and_its_rule_fits_it_again(shape, rule):
    x = draw(shape, 1000)
    fit = OneColumn(rule, x)
    beyond = fit.inverse(fit(x).max() + np.arange(4.0))
    np.testing.assert_allclose(np.diff(beyond), beyond[1] - beyond[0], rtol=1e-6)
    again = OneColumn(document_of(fit.fitted)["columns"]["x"]["rule"], x)
    np.testing.assert_allclose(again(x), fit(x), atol=1e-9)


def test_for_normality_a_new_value_past_a_tight_end_stays_near():
    x = np.where(np.arange(2000) % 2, 0, 100) + np.random.default_rng(0).random(2000)
    fit = OneColumn(NORMAL, x)
    assert 0 < fit([x.max() + x.std()])[0] - fit(x).max() < 1.001


def test_few_rows_never_get_normal_scores():
    assert OneColumn(NORMAL, draw("two modes", 99)).step["transform"] != "quantile"


def test_values_that_heap_at_round_numbers_are_not_modes():
    rng = np.random.default_rng(0)
    x = (4 * rng.lognormal(0, 0.5, 3000)).round() + rng.exponential(0.05, 3000)
    assert OneColumn("auto", x).step["transform"] != "quantile"


def test_smoothed_scores_suit_new_data_better_than_raw_ones():
    def distance(rule, seed):
        y = OneColumn(rule, draw("two modes", 500, seed))(draw("two modes", 5000, 99))
        return np.mean(
            (np.sort(stats.zscore(y)) - stats.norm.ppf((np.arange(5000) + 0.5) / 5000)) ** 2
        )

    smooth, raw = (
        np.mean([distance(rule, seed) for seed in range(30)])
        for rule in ("auto", "quantile:output=normal")
    )
    assert smooth < raw


def test_the_reason_is_reported_and_stored(shell):
    text = "x\n" + "\n".join(map(str, draw("Pareto", 2000)))
    assert "power law" in shell("fit -p p.json", text).errors
    assert "tail exponent 1.5" in shell.params()["columns"]["x"]["auto"]


@pytest.mark.parametrize("rule", ["auto", NORMAL])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("tied", [0, 0.6, 0.9, 0.987])
@pytest.mark.parametrize("shape", ["Gaussian", "lognormal", "Lomax", "Student"])
def test_reasons_are_true_of_the_figures(shape, tied, sign, rule):
    x = 100 * (sign < 0) + sign * draw(shape, 4000) * (np.arange(4000) >= tied * 4000)
    fit = OneColumn(rule, x)
    reason, y = document_of(fit.fitted)["columns"]["x"]["auto"], fit(x)
    claims = {
        "power law": tied == 0,
        "close to normal": abs(stats.skew(y)) < 0.35 and abs(stats.kurtosis(y)) < 1,
        "removes its skew": abs(stats.skew(y)) < 0.35,
        "reduces its skew": abs(stats.skew(y)) < abs(stats.skew(x)),
        "heavy tails": stats.kurtosis(x) > max(stats.kurtosis(y), 0),
        "mild": abs(stats.skew(x)) < 1,
    }
    assert all(holds for words, holds in claims.items() if words in reason), reason


@pytest.mark.parametrize(
    ("name", "low", "high", "is_field"),
    [
        ("YearBuilt", 1700, 2020, True),
        ("first_credit_line", 1950, 2020, True),
        ("hour", 0, 23, True),
        ("pickup_latitude", -60, 70, True),
        ("lng", -170, 170, True),
        ("visits_per_month", 0, 12, False),
        ("years", 0, 60, False),
        ("day", 0, 5000, False),
        ("latency", 0, 80, False),
    ],
)
def test_calendar_fields_and_coordinates_are_only_scaled(name, low, high, is_field):
    x = (low + (high - low) * np.random.default_rng(0).beta(0.6, 4, 2000)).round()
    assert (entry("auto", x, name)["steps"][0]["transform"] == "zscore") == is_field
    assert entry(NORMAL, x, name)["steps"][0]["transform"] != "zscore"


def test_each_of_many_groups_is_standardized_and_comes_back():
    shapes = ["Gaussian", "lognormal", "Pareto", "Student"]
    x = [(group + 1) * draw(shapes[group % 4], 400, group) for group in range(80)]
    frame = pd.DataFrame({"g": np.repeat(range(80), 400), "x": np.concatenate(x)})
    fitted = xformcli.fit(frame, {"x": "auto"}, by="g")
    groups = fitted.apply(frame).groupby("g")["x"]
    np.testing.assert_allclose([groups.mean(), groups.std(ddof=0) - 1], 0, atol=1e-9)
    assert groups.skew().abs().max() < 1.2
    np.testing.assert_allclose(fitted.invert(fitted.apply(frame)), frame, atol=1e-6)


def test_a_fit_does_not_wait_for_scipys_optimizers(tmp_path):
    pd.DataFrame({"x": draw("Student", 2000)}).to_csv(tmp_path / "in.csv", index=False)
    command = [sys.executable, "-X", "importtime", "-m", "xformcli", "fit", "in.csv"]
    run = subprocess.run([*command, "-t", "auto+boxcox", "x"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0
    assert b"arcsinh" in run.stderr
    assert b"scipy.optimize" not in run.stderr


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m", "%Y%m%d%H%M%S"])
def test_a_glob_passes_over_dates_in_figures_but_not_amounts_of_their_size(form):
    days = pd.date_range("1930-01-01", "2024-12-31")  # more than a summary holds exactly
    dates = days.strftime(form).astype(int).insert(0, 0)
    amounts = np.random.default_rng(0).integers(dates[1], dates.max(), len(dates))
    fitted = xformcli.fit(pd.DataFrame({"opened": dates, "price": amounts}), "zscore")
    assert fitted.passed_over == {"opened": "dates written as numbers"}
