"""What every transform in the registry promises."""

import pickle
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from exported import assert_same, engine, query_of  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st
from rules import RULES, domain, in_domain, keeps_units, merges, with_tails
from support import OneColumn, column, document_of

import xformcli
from xformcli.passes import summarizing
from xformcli.summary import pile
from xformcli.transforms import TRANSFORMS

pytestmark = pytest.mark.parametrize("rule", RULES)

SHAPES = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.lognormal(0, 2, n),
    lambda rng, n: -rng.lognormal(0, 1, n),
    lambda rng, n: rng.standard_cauchy(n),
    lambda rng, n: rng.poisson(0.3, n),
    lambda rng, n: rng.pareto(1, n) * (rng.random(n) < 0.1),
    lambda rng, n: 1e9 + rng.normal(size=n).round(3),
    lambda rng, n: rng.normal(size=n).round(1) + 50 * (rng.random(n) < 0.5),
    lambda rng, n: rng.uniform(-3, 8, n),
]
samples = st.builds(
    lambda shape, seed, size: shape(np.random.default_rng(seed), size).astype(float),
    st.sampled_from(SHAPES),
    st.integers(0, 2**32),
    st.integers(2, 400),
)
written = st.lists(st.integers(-(10**7), 10**7), min_size=2, max_size=30).map(
    lambda cents: np.array(cents) / 100
)


@pytest.fixture
def skewed(rule):
    return in_domain(rule, np.random.default_rng(0).gamma(1.5, size=3000) - 0.4)


@pytest.mark.filterwarnings("ignore:.*looks like a code for missing")
@given(samples | written)
def test_keeps_order_and_distinct_values_and_inverts(rule, x):
    x = in_domain(rule, x)
    fit, distinct = OneColumn(rule, x), np.unique(x)
    if merges(rule):
        assert (np.diff(fit(distinct)) >= 0).all()
        distinct = np.unique(distinct.clip(*np.quantile(x, [0.02, 0.98])))
    y = fit(distinct)
    assert np.isfinite(y).all()
    assert (np.diff(y) > 0).all()
    assert (np.abs(fit.inverse(y) - distinct) <= 1e-9 * (np.abs(distinct) + x.std()) + 1e-15).all()


def test_survives_the_params_file(rule, skewed, tmp_path):
    fit, new = OneColumn(rule, skewed), column(skewed[:200] * 0.99)
    fit.fitted.save(tmp_path / "p.json")
    for restored in (xformcli.load(tmp_path / "p.json"), pickle.loads(pickle.dumps(fit.fitted))):
        assert restored.apply(new).equals(fit.fitted.apply(new))
        assert document_of(restored) == document_of(fit.fitted)


def test_gaps_stay_gaps_and_take_no_part(rule, skewed):
    gappy = np.insert(skewed, [0, 7, 3000], np.nan)
    fit = OneColumn(rule, gappy)
    np.testing.assert_array_equal(
        fit(gappy), np.insert(OneColumn(rule, skewed)(skewed), [0, 7, 3000], np.nan)
    )
    np.testing.assert_array_equal(np.isnan(fit.inverse(fit(gappy))), np.isnan(gappy))


def test_summaries_of_many_blocks_in_any_order_merge_to_that_of_one(rule, skewed, monkeypatch):
    x = np.append(skewed, skewed[:500])  # ties that fall in different blocks
    expected = OneColumn(rule, x)(x)
    monkeypatch.setattr(summarizing, "batch_rows_for", lambda columns: 237)
    monkeypatch.setattr(summarizing, "_WAITING_FOR_A_POINT", 0)
    monkeypatch.setattr(summarizing, "_LEAST_WAITING", 0)
    for rows in (x, np.sort(x), np.sort(x)[::-1]):
        table = pa.Table.from_batches(pa.table({"x": rows}).to_batches(411))
        with mock.patch.object(pile, "_merged", wraps=pile._merged) as merged:
            fitted = xformcli.fit(table, {"x": rule})
        assert merged.call_count > 2
        np.testing.assert_array_equal(fitted.apply(column(x))["x"], expected)


@pytest.mark.parametrize("unit", [1e-16, 1e-3, 7e5, 1e16])
def test_units_do_not_matter(rule, skewed, unit):
    scaled = f"logit:max={unit}" if rule == "logit" else rule
    plain, y = OneColumn(rule, skewed)(skewed), OneColumn(scaled, skewed * unit)(skewed * unit)
    order = np.argsort(skewed)
    np.testing.assert_array_equal(np.sign(np.diff(y[order])), np.diff(plain[order]) > 0)
    y = y * (plain.std() / y.std()) if keeps_units(rule) else y
    if rule not in ("yeojohnson", "log1p"):  # their formulas add 1
        np.testing.assert_allclose(y - y.mean(), plain - plain.mean(), atol=1e-5)


@pytest.mark.parametrize("x", [[0.1] * 7, [0.0] * 3, [-5e20] * 2, [42.0]])
def test_a_constant_gives_a_finite_constant_that_inverts(rule, x):
    x = in_domain(rule, x)
    fit = OneColumn(rule, x)
    assert np.isfinite(fit(x)).all()
    assert len(set(fit(x))) == 1
    np.testing.assert_allclose(fit.inverse(fit(x)), x, rtol=1e-9, atol=1e-15)
    assert fit.fitted.notices["constant"] == ["x"]


@pytest.mark.parametrize("x", [[], [np.nan] * 3])
def test_no_values_stay_empty(rule, x):
    fit = OneColumn(rule, x)
    np.testing.assert_array_equal(fit(x), x)
    assert "no values" in next(iter(fit.fitted.notices))


@pytest.mark.parametrize(("shape", "most"), [("slow", 450), ("linear", np.finfo("f4").max)])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_tails_take_any_finite_value_and_invert(rule, skewed, shape, most, unit):
    if merges(rule):
        with pytest.raises(xformcli.UsageError, match="tails"):
            OneColumn(with_tails(rule, shape), skewed)
        return
    if keeps_units(rule):  # beside 1e100 a rise is lost
        rule += f"{',' if ':' in rule else ':'}standardize=true"
    unit = unit if domain(rule)[1] == np.inf else min(unit, 1)
    far = np.array([50 * unit, 1e6 * unit, 1e40 * unit, 1e300, np.finfo(float).max])
    far = np.concatenate([-far[::-1], far])
    fit = OneColumn(with_tails(rule, shape), skewed * unit)
    assert (np.diff(fit(far)) > 0).all()
    assert rule == "auto" or np.abs(fit(far) - fit([unit])).max() < most
    np.testing.assert_allclose(fit.inverse(fit(far)), far, rtol=1e-9)


def test_each_group_gets_the_fit_that_it_would_alone(rule, skewed):
    frame = column(in_domain(rule, skewed * np.tile([1, 30, -2], 1000))).assign(
        g=list("abc") * 1000
    )
    fitted = xformcli.fit(frame, {"x": rule}, by="g")
    result = fitted.apply(frame)
    for _, part in frame.groupby("g"):
        alone = OneColumn(rule, part["x"])
        np.testing.assert_allclose(result["x"][part.index], alone(part["x"]), atol=1e-12)
        restored = alone.inverse(alone(part["x"]))
        np.testing.assert_allclose(fitted.invert(result)["x"][part.index], restored, atol=1e-8)


def test_is_stored_under_a_registered_name(rule, skewed):
    stored = OneColumn(rule, skewed).step["transform"]
    assert TRANSFORMS[stored].kind.name == stored
    assert rule == "auto" or rule.startswith(stored)


@pytest.mark.parametrize("invalid", ["missing", "clip"])
def test_columns_worked_on_together_equal_each_on_its_own(rule, invalid):
    rng = np.random.default_rng(0)
    columns = {f"x{at}": in_domain(rule, shape(rng, 60)) for at, shape in enumerate(4 * SHAPES)}
    train = pa.table(columns)
    later = pa.table(
        {name: [*x, *(-9 * x), np.nan, np.inf, 0, 1e300] for name, x in columns.items()}
    )
    together = xformcli.fit(train, dict.fromkeys(columns, rule)).apply(later, invalid=invalid)
    for name in columns:
        alone = xformcli.fit(train, {name: rule}).apply(later, invalid=invalid)
        assert together[name].equals(alone[name]), name


MAX = np.finfo(float).max
EXTREMES = np.outer(
    [-1, 1], [0, 5e-324, 1e-300, 1e-200, 1e-9, 0.5, 1, 2, 30, 720, 800, 1e31, 1e300, MAX]
)


def test_exported_sql_gives_the_values_of_apply_and_invert(rule, skewed, engine):  # noqa: F811
    few = skewed[:150]
    train = {"plain": few, "small": few * 1e-12, "large": in_domain(rule, 1e6 * np.exp(few) - 1e5)}
    rules = dict.fromkeys(train, rule)
    for shape in () if merges(rule) else ("linear", "slow"):
        train[shape], rules[shape] = few, with_tails(rule, shape)
    fitted = xformcli.fit(pa.table(train), rules, invalid="missing")
    odd = [*EXTREMES.flat, np.inf, -np.inf, np.nan, None]
    new = pa.table({name: [*x, *(x * 1.3), *-x, *odd] for name, x in train.items()})
    engine.load(new)
    assert_same(
        engine.query(query_of(fitted, engine.dialect).apply()), applied := fitted.apply(new)
    )
    outputs = pa.table({name: [*applied[name].to_pylist(), *odd] for name in train})
    engine.load(outputs)
    result, expected = (
        engine.query(query_of(fitted, engine.dialect).invert({})),
        fitted.invert(outputs),
    )
    for name, x in train.items():
        assert_same({name: result[name]}, expected.select([name]), scale=x.std())
