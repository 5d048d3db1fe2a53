"""`check`, and the profile that it compares new data with."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LATER, ROOT, TRAIN, column, document_of

import xformcli
from xformcli.api import as_part
from xformcli.core.errors import ParamsError
from xformcli.engine import Runner
from xformcli.params.load import from_bytes
from xformcli.passes.check import check_table
from xformcli.table import Table
from xformcli.views.checkup import document

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def stored(frame, transform="zscore", **options):
    rules = {name: transform for name in frame if name != options.get("by")}
    return document_of(xformcli.fit(frame, rules, **options))


def check(params, frame, exclude=(), max_drift=0.1):
    """What --json prints, from a params document."""
    with Runner(1) as runner:
        params, table = from_bytes(json.dumps(params).encode()), Table.of(as_part(frame))
        found = document(check_table(params, table, exclude, (), max_drift, runner))
    return json.loads(json.dumps(found, allow_nan=False))


def problems(old, new, **options):
    return check(stored(column(old)), column(new), **options)["columns"][0]["problems"]


@pytest.fixture
def later(shell):
    rules = "-t auto * -t log income -t zscore credit_score --target credit_score"
    shell(f"fit {TRAIN} {rules} -p p.json --params-only")
    return pd.read_csv(LATER)


CHANGES = {
    "absent": (lambda table: table.drop(columns="age"), "'age': the column is absent"),
    "no rows": (lambda table: table[:0], "no rows"),
    "invalid": (
        lambda table: table.assign(income=table["income"].mask(table.index == 4, -1)),
        "row 5",
    ),
    "text": (
        lambda table: table.assign(age=table["age"].astype(object).mask(table.index == 4, "old")),
        "'old'",
    ),
    "emptied": (lambda table: table.assign(age=np.nan), "missing share"),
    "gappier": (lambda table: table.assign(age=table["age"][::2]), "missing share"),
    "units": (
        lambda table: table.assign(balance=table["balance"] * 100),
        "'balance': the distribution",
    ),
    "units of a sparse column": (
        lambda table: table.assign(late_fees=table["late_fees"] / 10),
        "'late_fees'",
    ),
    "shift": (lambda table: table.assign(age=table["age"] + 11), "'age': the distribution"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_exits_3(shell, later, change):
    make, phrase = CHANGES[change]
    assert (
        phrase in shell(f"check -p p.json {shell.write('new.csv', make(later))}", status=3).errors
    )


def test_like_data_passes_even_without_its_target(shell, later):
    result = shell(
        "check -p p.json --json", later.drop(columns="credit_score").to_csv(index=False)
    ).json
    assert (result["passed"], result["rows"], len(result["columns"])) == (True, 500, 6)
    assert shell(f"check -q -p p.json {LATER}")[1:] == (b"", "")


def test_drift_can_be_excluded_or_allowed(shell, later):
    shell.write("new.csv", later.assign(age=later["age"] + 7).drop(columns="profit"))
    result = shell("check -p p.json new.csv --json -x profit", status=3).json
    assert [each["name"] for each in result["columns"] if not each["passed"]] == ["age"]
    shell("check -p p.json new.csv -x age,profit")
    shell("check -p p.json new.csv -x profit --max-drift 0.5")


def test_a_closed_pipe_does_not_open_the_gate(shell, later):
    shell.write("new.csv", later[:0])
    assert (
        shell.bash(
            "set +e; xform check -p p.json new.csv --json | true; echo ${PIPESTATUS[0]}"
        ).text
        == "3\n"
    )


SHAPES = {
    "normal": lambda rng, rows: rng.normal(50, 10, rows),
    "lognormal": lambda rng, rows: rng.lognormal(0, 2, rows),
    "pareto": lambda rng, rows: rng.pareto(1, rows) + 1,
    "cauchy": lambda rng, rows: rng.standard_cauchy(rows),
    "counts": lambda rng, rows: rng.poisson(0.05, rows),
    "mostly zero": lambda rng, rows: rng.lognormal(5, 1, rows) * (rng.random(rows) < 0.03),
    "gappy": lambda rng, rows: np.where(rng.random(rows) < 0.7, np.nan, rng.random(rows)),
}


@pytest.mark.parametrize("fitted_rows", [20, 1000])
def test_undrifted_samples_pass(rng, fitted_rows):
    def table(rows):
        return pd.DataFrame({name: make(rng, rows) for name, make in SHAPES.items()})

    fits = [stored(table(fitted_rows)) for _ in range(20)]
    passed = [check(each, table(rows))["passed"] for each in fits for rows in (1, 100, 1000)]
    assert np.mean(passed) >= 0.95


@pytest.mark.parametrize("shape", ["normal", "lognormal", "pareto"])
def test_far_values_fail_and_are_quoted(rng, shape):
    old, new = SHAPES[shape](rng, 2000), SHAPES[shape](rng, 1000)
    (coded,) = problems(old, np.append(new, [-999] * 20))
    assert coded.startswith(f"20 far beyond the fitted range, which ends at {old.min():.6g}")
    assert coded.endswith("out to -999 (tails)")
    (lone,) = problems(old, np.append(new, 3000 * old.max()))
    assert f"out to {3000 * old.max():.6g}" in lone
    assert problems(old, np.append(new, 3000 * old.max()), max_drift=1) == []


def test_a_slip_of_units_in_a_few_rows_fails_but_a_new_record_does_not(rng):
    old, new = rng.normal(50, 10, 5000), rng.normal(50, 10, 1000)
    assert problems(old, np.append(new, new[:10] * 1000))[0].startswith("10 far beyond")
    assert problems(old, np.append(new, old.max() + np.arange(1, 21) / 10)) == []


def test_smaller_units_in_sparse_counts_fail():
    counts = np.repeat([0, 1, 2], [985, 12, 3])
    assert problems(counts, counts / 12) == ["the share above 0.55 went from 1.5% to 0% (level)"]


def test_a_code_in_a_column_of_zeros_fails():
    assert "20 far beyond" in problems(np.zeros(2000), [0] * 1000 + [9999] * 20)[0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ([0] * 998 + [1] * 2, [0] * 950 + [1] * 50, "above 0 went from 0.2% to 5% (tails)"),
        ([1] * 998 + [0] * 2, [1] * 950 + [0] * 50, "went from 0.2% to 5% (tails)"),
        ([0] * 950 + [1] * 50, [0] * 1000, "above 0 went from 5% to 0% (tails)"),
    ],
)
def test_a_rare_events_rate_is_watched(old, new, words):
    assert problems(old, new)[0].endswith(words)
    assert problems(old, [*old, *old[-3:]]) == []


def test_failures_name_what_changed(rng):
    tied = np.repeat([10, 20, 30], [450, 150, 400])
    assert problems(tied, tied + 30) == [
        "the distribution's median went from about 20 to 50 (level)"
    ]
    old = rng.normal(100, 10, 5000)
    (spread,) = problems(old, 100 + (old - 100) / 2)
    before, _, now = spread.removesuffix(" (spread)").split()[-3:]
    true = np.ptp(np.quantile(old, [0.25, 0.75]))
    assert (float(before), float(now)) == pytest.approx((true, true / 2), rel=0.02)
    times = 1.7e9 + np.arange(3601)
    assert problems(times, times + 900)[0].endswith("to 1700002700 (level)")
    gappy = np.where(np.arange(5000) % 4, old, np.nan)
    assert problems(old, gappy) == ["the missing share went from 0% to 25% (gaps)"]


def test_few_rows_and_values_beyond_the_range_and_absent_columns_are_told(shell):
    shell.write("old.csv", pd.DataFrame({"x": range(100), "note": "a"}))
    shell("fit old.csv -t zscore x -p p.json --params-only")
    text = shell("check -p p.json", "x\n5\n101\n").text
    assert "too few rows to judge drift: 'x'" in text
    assert "now absent: 'note'" in text
    result = shell("check -p p.json --json", "x\n5\n101\n").json
    assert result.keys() >= {"passed", "rows", "max_drift", "problems", "columns"}
    assert (result["absent"], result["columns"][0]["beyond"]) == (["note"], 1)
    assert (result["columns"][0]["drift"], result["columns"][0]["limit"]) == (None, None)


@pytest.mark.parametrize("exclude", [(), ("a",)])
def test_an_invalid_value_in_a_dropped_row_passes(rng, exclude):
    table = pd.DataFrame({"a": rng.lognormal(size=500), "b": rng.lognormal(size=500)})
    params = stored(table, "log", missing={"a": "drop"})
    table.loc[3, "b"] = -1
    assert not check(params, table, exclude)["passed"]
    table.loc[3, "a"] = np.nan
    assert check(params, table, exclude)["passed"]


def test_a_renamed_column_is_checked_as_the_fitted_one(shell, later):
    renamed = later.rename(columns={"age": "years"})
    command = f"check -p p.json {shell.write('new.csv', renamed)} --json"
    assert shell(command, status=3).json["absent"] == ["age"]
    assert shell(f"{command} --as years=age").json["absent"] == []
    shell.write("new.csv", renamed.assign(years=renamed["years"] + 11))
    assert "median" in shell(f"{command} --as years=age", status=3).json["problems"][0]


def test_blanked_text_is_a_gap_and_repeated_names_are_borne(shell):
    old = "x,a,a\n" + "".join(f"{each},,\n" for each in range(100))
    shell("fit -t zscore x --invalid missing -p p.json --params-only", old)
    assert "1 invalid, allowed by" in shell("check -p p.json", old + "old,,\n").text
    assert "0% to 50% (gaps)" in shell("check -p p.json", old + "old,,\n" * 100, status=3).errors


def test_the_profile_counts_only_the_rows_that_were_fitted(shell):
    table = pd.DataFrame({"g": ["a", "b"] * 50, "x": [np.nan, *range(99)], "n": range(100)})
    shell.write("old.csv", table)
    shell("fit old.csv -t zscore x --by g --fit-where 'n<40' -p p.json --params-only")
    profile = shell.params()["columns"]["x"]["profile"]
    counts = np.reshape(profile["groups"]["counts"], (2, -1))
    assert (profile["rows"], counts[:, :2].tolist()) == (40, [[20, 1], [20, 0]])


def shops(rng, rows, count=4):
    """Groups that differ in level, and in gaps."""
    shop = rng.integers(0, count, rows)
    x = np.where(rng.random(rows) < 0.6 * (shop == 0), np.nan, rng.normal(10 * shop, 2))
    return pd.DataFrame({"shop": [f"s{each}" for each in shop], "x": x})


def without_group_profiles(params):
    """As in format 1."""
    del params["columns"]["x"]["profile"]["groups"]
    return params


@pytest.mark.parametrize("change", [dict, without_group_profiles])
@pytest.mark.parametrize("count", [4, 60])
def test_groups_are_checked_each_against_its_own(rng, count, change):
    params, new = change(stored(shops(rng, 6000, count), by="shop")), shops(rng, 3000, count)
    assert check(params, new)["passed"]
    for shop in ("s0", "s1", "s3"):
        assert check(params, new[new["shop"] == shop])["passed"]
    swapped = check(params, new.replace({"shop": {"s1": "s3", "s3": "s1"}}))["problems"]
    assert sorted(each.rpartition("in group ")[2] for each in swapped) == ["'s1')", "'s3')"]


def test_one_groups_gaps_spread_and_far_values_are_seen(rng):
    params, new = stored(shops(rng, 8000), by="shop"), shops(rng, 4000)
    is_s1 = new["shop"] == "s1"
    for values, aspect in ((np.nan, "gaps"), (10 + (new["x"] - 10) / 2, "spread")):
        changed = check(params, new.assign(x=new["x"].mask(is_s1, values)))["problems"]
        assert changed[-1].endswith(f"({aspect}, in group 's1')")
    new.loc[new.index[is_s1][:20], "x"] = 34
    assert check(params, new)["problems"][0].endswith("out to 34 (tails, in group 's1')")


def test_many_groups_have_small_profiles_that_still_show_drift(rng):
    def table(rows):
        return pd.DataFrame({"shop": rng.integers(0, 1500, rows), "x": rng.normal(size=rows)})

    params, new = stored(table(60_000), by="shop"), table(1000)
    groups = params["columns"]["x"]["profile"]["groups"]
    assert len(json.dumps(groups, separators=(",", ":"))) < 35 * 1500
    assert check(params, new)["passed"]
    assert not check(params, new.assign(x=new["x"] + 0.6))["passed"]


def test_small_groups_are_not_stored_and_unseen_ones_meet_the_whole(rng):
    usual, tiny = shops(rng, 2000), pd.DataFrame({"shop": "kiosk", "x": [29.0, 30.0, 31.0]})
    params = stored(pd.concat([usual, tiny]), by="shop")
    assert "kiosk" not in json.dumps(params)
    assert check(params, pd.concat([tiny] * 100))["passed"]
    params, unseen = stored(usual, by="shop"), usual.assign(shop="new")
    assert check(params, unseen)["passed"]
    assert not check(params, unseen.assign(x=usual["x"] + 10))["passed"]


def test_a_format_1_file_is_checked_by_its_own_profile():
    params = json.loads((ROOT / "tests/params/stored/1.json").read_text())
    exclude = [name for name in params["columns"] if name != "age"]
    ages = np.array(params["columns"]["age"]["profile"]["values"])
    new = pd.DataFrame({params["by"][0]: ["north", "south"] * len(ages), "age": ages.repeat(2)})
    assert check(params, new, exclude)["passed"]
    moved = check(params, new.assign(age=new["age"] + 100), exclude)["problems"]
    assert "median went from about 44 to 144" in moved[0]


@pytest.mark.parametrize("unit", [0.01, 1, 100, 1000])
def test_the_profile_holds_no_ones_salary(rng, unit):
    for _ in range(10):
        salaries = np.round(rng.lognormal(11, 0.3, 60) / unit) * unit
        profile = stored(column(salaries))["columns"]["x"]["profile"]
        assert "tie" not in profile
        assert not set(profile["values"]) & set(salaries)
        assert profile["shares"] == pytest.approx(
            [np.mean(salaries <= cut) for cut in profile["values"]], abs=1e-4
        )


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30),
    st.integers(1, 30),
)
def test_any_column_passes_against_itself(values, times):
    table = column(values * times)
    params = document_of(xformcli.fit(table, missing={"x": "drop"}))
    assert check(params, table)["passed"]


@pytest.mark.parametrize(
    "damage", [{"counts": [1]}, {"cuts": [0.123]}, {"keys": [["s0", "s0", "s1", "s2"]]}]
)
def test_damaged_group_counts_are_refused(rng, damage):
    params = stored(shops(rng, 200), by="shop")
    params["columns"]["x"]["profile"]["groups"] |= damage
    with pytest.raises(ParamsError, match=r"profile\.groups"):
        from_bytes(json.dumps(params).encode())


def test_a_cycle_in_the_rows_of_groups_is_not_drift():
    rows = np.arange(300_000)
    frame = pd.DataFrame({"site": rows % 4, "hour": rows // 4 % 24})
    params = stored(frame, by="site")
    assert check(params, frame)["passed"]
    assert check(params, frame[:9600])["passed"]


def test_a_columns_profile_does_not_depend_on_its_neighbours(rng):
    frame = pd.DataFrame({
        "zeros": np.where(rng.random(500) < 0.6, 0, rng.lognormal(size=500)),
        "constant": 3.0,
        "tiny": rng.normal(size=500) * 1e-300,
        "empty": np.nan,
        "capped": rng.normal(size=500).clip(max=0),
        "whole": rng.integers(0, 2000, 500),
    })  # fmt: skip
    together = stored(frame, "minmax")["columns"]
    for name in frame:
        profile = together[name]["profile"]
        assert profile == stored(frame[[name]], "minmax")["columns"][name]["profile"]
        shares = [(frame[name] <= cut).mean() for cut in profile.get("values", [])]
        np.testing.assert_allclose(profile.get("shares", []), shares, atol=1e-5)
