"""Which columns a glob takes, and that its output is ready for a model."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import xformcli

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({
    "x": RNG.lognormal(size=300),
    "rating": RNG.choice([1, 2, 3, 4, 5], 300, p=[0.7, 0.2, 0.05, 0.03, 0.02]),
    "term": RNG.choice([36, 60], 300),
    "flag": np.where(RNG.random(300) < 0.1, np.nan, RNG.random(300) < 0.7),
})  # fmt: skip


@pytest.mark.parametrize("rule", ["auto", "auto:goal=normal"])
def test_auto_gives_z_scores_to_codes_and_pairs_and_leaves_flags(rule):
    output = xformcli.fit(TABLE, rule).apply(TABLE)
    for name in ("rating", "term"):
        np.testing.assert_allclose(output[name], stats.zscore(TABLE[name]))
    assert output["flag"].equals(TABLE["flag"])


@pytest.mark.parametrize("rule", ["minmax", "boxcox", "yeojohnson", "sinh-arcsinh", "quantile"])
def test_another_transform_takes_them_as_if_they_were_named(rule):
    named = xformcli.fit(TABLE, {"x,rating,term": rule}).apply(TABLE)
    assert xformcli.fit(TABLE, rule).apply(TABLE).equals(named)
    assert named["term"].abs().max() < 2


@pytest.mark.parametrize(
    ("rule", "fill"),
    [
        *((rule, 1) for rule in ("mean", "median", "mode", "regression", "auto")),
        ("constant:value=-5", 1),
        ("constant:value=0", 0),
    ],
)
def test_a_globs_fill_gives_a_flag_a_value_that_it_holds(rule, fill):
    output = xformcli.fit(TABLE, "auto", rule).apply(TABLE)
    assert output["flag"].equals(TABLE["flag"].fillna(fill))


def test_a_flag_is_filled_from_its_own_group_and_by_its_own_rule_if_named():
    table = TABLE.assign(g=TABLE["flag"].fillna(0).astype(int).astype(str))
    output = xformcli.fit(table, missing="mean", by="g").apply(table)
    assert output["flag"].equals(TABLE["flag"].fillna(0))
    named = xformcli.fit(TABLE, missing={"flag": "mean"}).apply(TABLE)
    np.testing.assert_allclose(named["flag"], TABLE["flag"].fillna(TABLE["flag"].mean()))


def test_a_globs_drop_leaves_no_gap_in_a_flag():
    assert len(xformcli.fit(TABLE, "auto", "drop").apply(TABLE)) == TABLE["flag"].count()


def test_identifiers_are_told_by_their_names():
    identifiers = ["seqn", "SEQN", "Subject", "Sample Number", "patientid", "order_no", "userID"]
    others = ["sample_size", "cases", "number_of_orders", "NO", "paid", "subjects", "call_number"]
    table = pd.DataFrame({name: RNG.integers(0, 500, 100) for name in identifiers + others})
    assert list(xformcli.fit(table).columns) == others


def test_identifiers_are_told_in_a_table_of_many_batches():
    rows = np.arange(600_000)
    frame = pd.DataFrame({"n": rows, "customer_id": rows * 7 % 100_003, "x": rows / 3})
    fitted = xformcli.fit(frame, "zscore")
    assert fitted.passed_over == {"n": "identifier", "customer_id": "identifier"}


@pytest.mark.parametrize(("rows", "others"), [(400_000, 0), (20_000, 400)])
def test_a_code_for_missing_is_told_in_a_thinned_summary(rows, others):
    amounts = np.random.default_rng(0).uniform(0, 2e5, rows).round(2)
    amounts[::20] = -999
    frame = pd.DataFrame({"amount": amounts, **{f"x{at}": 0.5 for at in range(others)}})
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always")
        notices = xformcli.fit(frame, "zscore").notices
    said = [*notices, *(str(each.message) for each in doubts)]
    assert any("-999 looks like a code for missing" in each for each in said)
    assert doubts or others


def test_rounding_noise_is_not_scaled_up():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 500)
    frame = pd.DataFrame({"a": shares[:, 0], "total": shares[:, 0] + shares[:, 1] + shares[:, 2]})
    assert frame["total"].nunique() > 1
    assert xformcli.fit(frame).passed_over == {"total": "constant"}
    for rule in ("auto", "zscore", "robust", "minmax"):
        later = xformcli.fit(frame, {"total": rule}).apply({"total": 0.999})
        assert later["total"] == pytest.approx(-0.001)
