"""What `-t auto` picks."""

import numpy as np
import pytest
from scipy import stats
from support import OneColumn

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
    "uniform": (lambda rng, n: rng.random(n), {"quantile"}),
    "two modes": (lambda rng, n: rng.normal(size=n) + 6 * (rng.random(n) < 0.4), {"quantile"}),
}


def draw(shape, rows, seed=0):
    return SHAPES[shape][0](np.random.default_rng(seed), rows).astype(float)


@pytest.mark.parametrize(("rows", "trials"), [(500, 20), (5000, 10), (1_000_000, 1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_picks_by_shape_at_any_size(shape, rows, trials):
    picks = [OneColumn("auto", draw(shape, rows, seed)).step["transform"] for seed in range(trials)]
    assert sum(pick in SHAPES[shape][1] for pick in picks) >= 0.9 * trials


@pytest.mark.parametrize("shape", SHAPES)
def test_output_is_standard_whatever_the_units_and_never_fails(shape):
    x = draw(shape, 3000)
    fit = OneColumn("auto", x)
    assert (fit(x).mean(), fit(x).std()) == pytest.approx((0, 1), abs=1e-9)
    np.testing.assert_allclose(OneColumn("auto", x * 1e-12)(x * 1e-12), fit(x), atol=1e-5)
    extremes = OneColumn("auto", x * 1e-12)([-1.7e308, -1, 1e9, 1.7e308])
    assert np.isfinite(extremes).all()
    assert (np.diff(extremes) > 0).all()


def test_few_rows_never_get_normal_scores():
    assert OneColumn("auto", draw("two modes", 99)).step["transform"] != "quantile"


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
