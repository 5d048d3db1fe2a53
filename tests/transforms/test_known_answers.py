"""Fitted numbers against independent answers: SciPy, mpmath and published figures."""

import json

import mpmath
import numpy as np
import pytest
from scipy import optimize, special, stats
from support import OneColumn, document_of

from xformcli import DataError, UsageError
from xformcli.summary.column import Summary
from xformcli.transforms.boxcox import BoxCox
from xformcli.transforms.yeojohnson import YeoJohnson

RNG = np.random.default_rng(1)
GAMMA, HEAVY = RNG.gamma(2, 3, 2000), 5 * RNG.standard_t(1.5, 2000) + 2


def log_likelihood(fit, x):
    step = 1e-6 * np.maximum(np.abs(x), 1)
    inner = x.clip(x.min() + step, x.max() - step)
    slope = (fit(inner + step) - fit(inner - step)) / (2 * step)
    return np.log(slope).mean() + stats.norm.logpdf(fit(x), fit(x).mean(), fit(x).std()).mean()


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("log", np.log(GAMMA)),
        ("log:shift=2", np.log(GAMMA + 2)),
        ("log:base=10", np.log10(GAMMA)),
        ("log:base=e", np.log(GAMMA)),
        ("log:base=3,shift=1", np.emath.logn(3, GAMMA + 1)),
        ("log1p", np.log1p(GAMMA)),
        ("sqrt", np.sqrt(GAMMA)),
        ("logit:max=100", special.logit(GAMMA / 100)),
        ("winsorize", GAMMA.clip(*np.quantile(GAMMA, [0.01, 0.99]))),
        ("winsorize:p=0.1,lower=0.2", GAMMA.clip(*np.quantile(GAMMA, [0.2, 0.9]))),
        ("winsorize:upper=0.95", GAMMA.clip(None, np.quantile(GAMMA, 0.95))),
        ("winsorize:upper=0.05", GAMMA.clip(None, np.quantile(GAMMA, 0.95))),
        ("winsorize+zscore", stats.zscore(GAMMA.clip(*np.quantile(GAMMA, [0.01, 0.99])))),
        ("boxcox", stats.zscore(stats.boxcox(GAMMA)[0])),
        ("boxcox:lambda=0.5,standardize=false", stats.boxcox(GAMMA, 0.5)),
        ("boxcox:lambda=0,standardize=false", np.log(GAMMA)),
        ("yeojohnson", stats.zscore(stats.yeojohnson(GAMMA)[0])),
        ("arcsinh:scale=1", np.arcsinh(GAMMA)),
        (
            "sinh-arcsinh:loc=1,scale=2,epsilon=0.3,delta=0.5,standardize=false",
            np.sinh(0.3 + 0.5 * np.arcsinh((GAMMA - 1) / 2)) / 0.5,
        ),
        ("zscore", stats.zscore(GAMMA)),
        ("zscore:ddof=1", stats.zscore(GAMMA, ddof=1)),
        ("zscore:mean=1e+1,std=4", (GAMMA - 10) / 4),
        ("robust", (GAMMA - np.median(GAMMA)) / stats.iqr(GAMMA)),
        ("minmax", (GAMMA - GAMMA.min()) / np.ptp(GAMMA)),
        ("quantile", (stats.rankdata(GAMMA) - 0.5) / 2000),
        ("quantile:output=normal", stats.norm.ppf((stats.rankdata(GAMMA) - 0.5) / 2000)),
        ("quantile:bins=7", (2 * stats.rankdata(GAMMA) - 1) * 7 // 4000 / 6),
        ("log+zscore", stats.zscore(np.log(GAMMA))),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_output_equals_the_textbook(rule, expected):
    np.testing.assert_allclose(OneColumn(rule, GAMMA)(GAMMA), expected, atol=1e-6)


@pytest.mark.parametrize("exponent", [-1, 0, 0.7, 2, 3])
def test_yeo_johnson_on_both_sides_of_zero(exponent):
    x = np.linspace(-4, 4, 33)
    fit = OneColumn(f"yeojohnson:lambda={exponent},standardize=false", x)
    np.testing.assert_allclose(fit(x), stats.yeojohnson(x, exponent), rtol=1e-12)


def test_darwins_plants_give_the_published_lambda():
    """Yeo and Johnson (2000)."""
    x = [6.1, -8.4, 1.0, 2.0, 0.7, 2.9, 3.5, 5.1, 1.8, 3.6, 7.0, 3.0, 9.3, 7.5, -6.0]
    assert OneColumn("yeojohnson", x).params["lambda"] == pytest.approx(1.305, abs=5e-4)


@pytest.mark.parametrize("rows", [15, 2000])
def test_lambdas_interval_is_where_scipys_likelihood_has_fallen_enough(rows):
    x = GAMMA[:rows]
    fit = BoxCox(lambda_=OneColumn("boxcox", x).params["lambda"], shift=0.0)
    assert fit.lambda_interval(Summary.of(x)) == pytest.approx(stats.boxcox(x, alpha=0.05)[2], 1e-6)
    best = OneColumn("yeojohnson", x - 4).params["lambda"]
    low, high = YeoJohnson(lambda_=best).lambda_interval(Summary.of(x - 4))
    assert low < best < high
    for end in (low, high):
        fall = stats.yeojohnson_llf(best, x - 4) - stats.yeojohnson_llf(end, x - 4)
        assert fall == pytest.approx(stats.chi2.ppf(0.95, 1) / 2)


@pytest.mark.parametrize("exponent", [-1, 0, 1 / 3, 0.5, 1, 2])
def test_a_rounded_lambda_is_the_power_that_made_the_data(exponent):
    normal = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    x = special.inv_boxcox(0.25 * normal / max(exponent, 1), exponent)
    assert OneColumn("boxcox:lambda=round", x).params["lambda"] == exponent


def test_lambda_is_not_rounded_out_of_its_interval():
    x = special.inv_boxcox(stats.norm.ppf((np.arange(5000) + 0.5) / 5000), 0.17)
    fit = OneColumn("boxcox:lambda=round", x)
    assert fit.params == OneColumn("boxcox", x).params
    assert "not rounded" in next(iter(fit.fitted.notices))


def test_logs_of_whole_powers_are_whole():
    for base in (2, 10):
        x = [float(base**each) for each in range(1, 16)]
        assert OneColumn(f"log:base={base}", x)(x).tolist() == list(range(1, 16))


def test_logit_has_room_for_its_ends_and_inverts_to_within_them():
    fit = OneColumn("logit", [0, 0.02, 0.5, 0.9, 1])
    np.testing.assert_allclose(fit([0, 0.02, 0.9, 1]), np.log([0.01, 2 / 98, 9, 100]))
    assert fit.inverse([-1e9, -5, *fit([0, 1]), 5, 1e9]).tolist() == [0, 0, 0, 1, 1, 1]
    assert np.isfinite(OneColumn("logit", [0.2, 0.7])([0, 1])).all()


@pytest.mark.parametrize(
    ("rule", "bad", "message"),
    [
        ("logit", 1.5, "logit:max=100"),
        ("logit", -0.1, "from 0 to its max"),
        ("log1p", -1, "above -1"),
        ("sqrt:shift=0", -1e-9, "at least 0"),
    ],
)
def test_a_value_outside_a_domain_is_invalid(rule, bad, message):
    with pytest.raises(DataError, match=message):
        OneColumn(rule, [0, 0.5, bad])
    assert np.isnan(OneColumn(rule, [0, 0.5])([0, bad], invalid="missing")).tolist() == [
        False,
        True,
    ]


def test_a_negative_root_inverts_to_zero():
    assert OneColumn("sqrt", [0, 1, 9]).inverse([-2, 0, 2]).tolist() == [0, 0, 4]


def test_nists_hardest_mean_and_sd():
    """NumAcc4 of the NIST Statistical Reference Datasets."""
    params = OneColumn("zscore:ddof=1", [10000000.2] + [10000000.1, 10000000.3] * 500).params
    assert params["mean"] == pytest.approx(10000000.2, rel=1e-15)
    assert params["std"] == pytest.approx(0.1, rel=1e-8)


@pytest.mark.parametrize("rule", ["boxcox", "yeojohnson"])
def test_large_values_with_a_small_spread_match_high_precision(rule):
    x = np.array([1961.0, 1975, 1983, 1988, 1991, 1994, 1996, 1997, 1999, 2000])
    with mpmath.workdps(300):
        values = [mpmath.mpf(each) + (rule == "yeojohnson") for each in x]

        def standardized(exponent):
            y = [each**exponent / exponent for each in values]
            mean = mpmath.fsum(y) / len(y)
            std = mpmath.sqrt(mpmath.fsum((each - mean) ** 2 for each in y) / len(y))
            return [float((each - mean) / std) for each in y], std

        def loss(exponent):
            slope = (exponent - 1) * mpmath.fsum(map(mpmath.log, values)) / len(x)
            return mpmath.log(standardized(exponent)[1]) - slope

        best = mpmath.findroot(lambda exponent: mpmath.diff(loss, exponent), 100)
        fit = OneColumn(rule, x)
        assert fit.params["lambda"] == pytest.approx(float(best), rel=1e-6)
        np.testing.assert_allclose(fit(x), standardized(best)[0], atol=1e-6)
    with pytest.raises(DataError, match=r"overflows|merge"):
        OneColumn(f"{rule}:lambda=-20,standardize=false", x)


def test_microsecond_timestamps_stay_distinct_or_get_a_notice():
    x = 1.7e15 + np.arange(100.0) ** 2
    for rule in ("yeojohnson", "boxcox", "auto"):
        assert (np.diff(OneColumn(rule, x)(x)) > 0).all()
    assert "merges" in next(iter(OneColumn("log", x).fitted.notices))


ENDS = {
    "one tiny": np.append(5e-324, np.sort(GAMMA)),
    "all tiny": np.arange(1, 9) * 5e-324,
    "widest": np.array([-1.7e308, 1, 2, 1.7e308]),
}
REFUSED = {
    ("boxcox", "one tiny"): "too extreme for boxcox",
    ("boxcox", "widest"): "overflows on the value -1.7e",
    ("sinh-arcsinh", "widest"): "would merge distinct values",
    ("zscore:tails=slow", "widest"): "too extreme for zscore",
}


@pytest.mark.parametrize(
    "rule", ["auto", "boxcox", "yeojohnson", "sinh-arcsinh", "zscore:tails=slow"]
)
@pytest.mark.parametrize("case", ENDS)
def test_the_ends_of_float64_come_back_or_get_a_known_refusal(rule, case):
    x = ENDS[case]
    if refusal := REFUSED.get((rule, case)):
        with pytest.raises(DataError, match=f"column 'x'.*{refusal}"):
            OneColumn(rule, x)
        return
    fit = OneColumn(rule, x)
    assert (np.diff(fit(x)) > 0).all()
    assert fit(x).std() == pytest.approx(1, abs=0.2)  # among subnormals an sd has one digit
    slack = 1e-12 if case == "one tiny" else 0
    np.testing.assert_allclose(fit.inverse(fit(x)), x, rtol=1e-9, atol=slack)


def test_sinh_arcsinh_is_as_likely_as_a_global_search_finds():
    def loss(point):
        z = (HEAVY - point[0]) / np.exp(point[1])
        angle = point[2] + point[3] * np.arcsinh(z)
        slope = point[3] * np.cosh(angle) / np.hypot(1, z) / np.exp(point[1])
        return -np.log(slope).mean() + np.log(2 * np.pi * np.e * np.sinh(angle).var()) / 2

    bounds = [(-20, 20), (-3, 4), (-2, 2), (0.01, 2)]
    best = optimize.differential_evolution(loss, bounds, seed=0, tol=1e-5)
    assert log_likelihood(OneColumn("sinh-arcsinh", HEAVY), HEAVY) > -best.fun - 1e-5


def test_arcsinh_keeps_signs_and_fits_the_likeliest_scale():
    fit = OneColumn("arcsinh", HEAVY)
    np.testing.assert_array_equal(np.sign(fit(HEAVY)), np.sign(HEAVY))
    for factor in (0.9, 1.1):
        other = OneColumn(f"arcsinh:scale={fit.params['scale'] * factor}", HEAVY)
        assert log_likelihood(other, HEAVY) < log_likelihood(fit, HEAVY)


def test_a_scale_does_not_shrink_onto_a_tie():
    x = np.append(np.zeros(900), GAMMA[:100])
    fit = OneColumn("arcsinh", x)
    assert fit.params["scale"] > 0.5
    assert "bounded" in next(iter(fit.fitted.notices))


def test_ties_take_the_middle_of_their_share_and_ranks_stop_at_the_ends():
    fit = OneColumn("quantile", [0, 0, 0, 0, 0, 0, 1, 2, 3, 3])
    np.testing.assert_allclose(fit([-1, 0, 1, 1.5, 3, 4]), [0, 0.3, 0.65, 0.7, 0.9, 1])


@pytest.mark.parametrize("rule", ["quantile:output=normal", "sinh-arcsinh", "log:tails=linear"])
def test_linear_tails_go_on_at_the_slope_of_the_last_unit(rule):
    fit, steps = OneColumn(rule, GAMMA), np.array([0.5, 1, 10, 1e6])
    for end, sign in ((GAMMA.min(), -1), (GAMMA.max(), 1)):
        y = fit([end])[0]
        last_unit = end - fit.inverse([y - sign])[0]
        np.testing.assert_allclose(fit.inverse(y + sign * steps), end + last_unit * steps, 1e-12)


def test_a_bin_inverts_to_its_median():
    fit = OneColumn("quantile:bins=3", [1, 2, 4, 10, 20, 40, 100, 200, 400])
    np.testing.assert_allclose(fit.inverse([0, 0.25, 0.5, 1]), [2, 11, 20, 200])
    assert "fewer than 10 rows a bin" in next(iter(fit.fitted.notices))


def test_robust_has_a_scale_where_the_quartiles_are_equal():
    assert OneColumn("robust", [0] * 20 + [2, 4, 6]).params == {"median": 0, "scale": 4}


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_moments_neither_overflow_nor_underflow(unit):
    np.testing.assert_allclose(
        OneColumn("zscore", GAMMA * unit)(GAMMA * unit), stats.zscore(GAMMA), atol=1e-12
    )


def test_a_million_rows_fit_as_the_full_data_would():
    x = np.random.default_rng(2).gamma(1.2, 5, 1_000_000)
    assert OneColumn("boxcox", x).params["lambda"] == pytest.approx(
        stats.boxcox_normmax(x, method="mle"), abs=1e-5
    )
    assert OneColumn("yeojohnson", x - 3).params["lambda"] == pytest.approx(
        stats.yeojohnson_normmax(x - 3), abs=1e-5
    )
    assert OneColumn("zscore", x).params["std"] == pytest.approx(x.std(), rel=1e-13)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, x: x,
        lambda rng, x: np.sort(x),
        lambda rng, x: x * (rng.random(len(x)) > 0.3),
        lambda rng, x: np.where(rng.random(len(x)) < 0.3, x.round(), x),
        lambda rng, x: x + 1e4 * rng.integers(0, 5, len(x)),
    ],
)
def test_ranks_of_a_million_rows(make):
    rng = np.random.default_rng(3)
    x = make(rng, rng.standard_t(2, 1_000_000))
    fit = OneColumn("quantile", x)
    assert np.abs(fit(x) - (stats.rankdata(x) - 0.5) / len(x)).max() < 2e-4
    assert len(json.dumps(document_of(fit.fitted), separators=(",", ":"))) < 100_000


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("lgo", "Did you mean 'log'"),
        ("log:shfit=1", "Did you mean 'shift'"),
        ("log:shift=nan", "finite number"),
        ("arcsinh:scale=-1", "above 0"),
        ("quantile:bins=1", "from 2"),
        ("quantile:bins=10001", "10,000"),
        ("quantile:bins=4,output=normal", "neither"),
        ("minmax:min=2,max=1", "above"),
        ("log:base=1", "above 1"),
        ("winsorize:p=0.5", "under 0.5"),
        ("winsorize:upper=99", "share"),
        ("auto:x=1", "no parameters"),
        ("log+", "unknown transform"),
    ],
)
def test_a_bad_rule_is_explained(rule, message):
    with pytest.raises(UsageError, match=message):
        OneColumn(rule, GAMMA)
