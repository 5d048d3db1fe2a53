"""`--by`"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import xformcli
from xformcli.cli import main
from xformcli.core import limits
from xformcli.passes import summarizing


def stores(rows, groups):
    rng = np.random.default_rng(0)
    store = rng.integers(0, groups, rows)
    return pd.DataFrame({"store": store, "x": rng.lognormal(store % 7, 1)})


def test_small_and_unseen_groups_use_the_whole_tables_fit(shell):
    table = pd.concat([stores(200, 2), pd.DataFrame({"store": [9, 9], "x": [1.5, 2.5]})])
    errors = shell(f"fit {shell.write('in.csv', table)} -t zscore x --by store -p p.json").errors
    assert "3 groups by 'store'; 1 too small" in errors
    result = shell("apply -p p.json", "store,x\n0.0,3\n9,3\n5,3\n")
    own, every = table["x"][table["store"] == 0], table["x"]
    expected = [(3 - each.mean()) / each.std(ddof=0) for each in (own, every, every)]
    np.testing.assert_allclose(result.frame["x"], expected)
    assert "2 in small or unseen groups" in result.errors
    np.testing.assert_allclose(shell("invert -p p.json", result.data).frame["x"], 3)
    shell.fails("apply -p p.json", "lacks the column 'store'", stdin="x\n1\n")


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_many_groups_over_many_batches_match_pandas(strategy):
    table = stores(600_000, 1500).sort_values("store", key=lambda store: store > 700, kind="stable")
    table.loc[::10, "x"] = np.nan
    by_store = table.groupby("store")["x"]
    filled = table["x"].fillna(by_store.transform(strategy))
    expected = (filled - by_store.transform("mean")) / by_store.transform("std", ddof=0)
    result = xformcli.fit(table, {"x": "zscore"}, {"x": strategy}, by="store").apply(table)
    np.testing.assert_allclose(result["x"], expected, atol=1e-12)


@pytest.mark.parametrize("parts", [1, 3])
def test_thinned_groups_keep_their_ranks_ties_and_extremes(shell, monkeypatch, parts):
    rng = np.random.default_rng(1)
    # Groups 0 to 2 are large, and come in turn; the rest stay exact.
    store = np.where(
        rng.random(60_000) < 0.9, np.arange(60_000) // 20_000, rng.integers(3, 60, 60_000)
    )
    x = rng.lognormal(store % 5) * (rng.random(60_000) > 0.3 * (store % 2))
    table = pd.DataFrame({"store": store, "x": x})
    for part in range(parts):
        shell.write(f"in/{part}.parquet", table[part::parts])
    monkeypatch.setattr(summarizing, "POINTS", 4096)
    monkeypatch.setattr(summarizing, "batch_rows_for", lambda columns: 2048)
    paths = [str(shell / "in"), "-p", str(shell / "p.json"), "--params-only", "-q"]
    assert main(["fit", *paths, "-t", "quantile", "x", "--by", "store"]) == 0
    by_store = table.groupby("store")["x"]
    exact = (by_store.rank() - 0.5) / by_store.transform("size")
    errors = (xformcli.load(shell / "p.json").apply(table)["x"] - exact).abs()
    is_extreme = (x == by_store.transform("min")) | (x == by_store.transform("max"))
    assert errors[(store >= 3) | is_extreme].max() < 1e-12
    assert 1e-6 < errors.max() < 0.01


def test_several_keys_with_gaps_in_them():
    table = stores(900, 3).assign(side=["a", None, "b"] * 300)
    result = xformcli.fit(table, "quantile:bins=2", by=["store", "side"]).apply(table)
    ranks = table.groupby(["store", "side"], dropna=False)["x"].transform(
        lambda x: (stats.rankdata(x) - 0.5) / len(x)
    )
    assert result["x"].equals((ranks >= 0.5).astype(float))


def test_text_is_filled_by_group():
    table = pd.DataFrame({"g": list("ab") * 15, "word": ["up", "down"] * 14 + [None, None]})
    filled = xformcli.fit(table, missing={"word": "mode"}, by="g").apply(table)
    assert filled["word"].tolist() == ["up", "down"] * 15


def test_too_many_groups_are_refused(shell):
    table = pd.DataFrame({"g": range(limits.GROUPS + 1), "x": 1.5})
    shell.fails(f"fit {shell.write('in.csv', table)} -t zscore x --by g -o o.csv", "50,000 groups")


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        (("TRUE", "FALSE"), {}),
        (("1.50", "0.0000001"), {}),
        (("10.0", ""), {}),
        (("2020-01-01", "2020-01-02"), {"parse_dates": ["g"]}),
        (
            ("2020-01-01T09:30:00", "2020-01-01T09:30:10.500"),
            {"parse_dates": ["g"], "date_format": "ISO8601"},
        ),
    ],
)
def test_a_key_matches_whichever_type_holds_it(shell, keys, options):
    shell.write("in.csv", "g,x\n" + "".join(f"{keys[x // 10]},{x}\n" for x in range(20)))
    shell("fit in.csv -t minmax x --by g -o o.parquet -p p.json")
    np.testing.assert_allclose(shell("invert -p p.json o.parquet").frame["x"], range(20))
    applied = xformcli.load(shell / "p.json").apply(pd.read_csv(shell / "in.csv", **options))
    np.testing.assert_allclose(applied["x"], np.arange(20) % 10 / 9)


def test_a_groups_transform_does_not_change_a_predicted_fill():
    x = np.tile(np.arange(1.0, 41), 2)
    table = pd.DataFrame({"g": np.repeat(["a", "b"], 40), "x": x, "y": x})
    table.loc[20:39, "y"] = np.nan
    fitted = xformcli.fit(table, {"y": "zscore"}, {"y": "regression", "x": "keep"}, by="g")
    np.testing.assert_allclose(fitted.invert(fitted.apply(table))["y"], x, atol=0.2)


@pytest.mark.parametrize("rule", ["auto", "zscore", "minmax", "boxcox", "sqrt+robust", "quantile"])
@pytest.mark.parametrize("level", [[0.0, 0.0], [0.3, 0.1 + 0.2]])
def test_a_constant_group_gets_the_whole_tables_transform_and_its_own_fill(rule, level):
    pools = pd.DataFrame({"town": [*"a" * 20, *"b" * 20], "area": [*level * 10, *range(100, 120)]})
    later = pd.DataFrame({"town": "a", "area": [level[0], 104, None]})
    grouped = xformcli.fit(pools, {"area": rule}, {"area": "median"}, by="town").apply(later)
    whole = xformcli.fit(pools, {"area": rule}).apply(later.fillna(np.median(level)))
    assert grouped["area"].tolist() == pytest.approx(whole["area"].tolist())


def test_respelled_keys_fail_a_check_but_a_few_new_ones_do_not(shell):
    frame = pd.DataFrame({"g": [*"abcd"] * 50, "x": np.random.default_rng(0).normal(size=200)})
    shell(f"fit {shell.write('a.csv', frame)} -t zscore x --by g -p p.json")
    shell(f"check -p p.json {shell.write('b.csv', frame.replace('d', 'new'))}")
    for keys in (frame["g"].str.upper(), ""):
        result = shell(f"check -p p.json {shell.write('c.csv', frame.assign(g=keys))}", status=3)
        assert "200 of 200 rows are in groups" in " ".join((result.text + result.errors).split())


@pytest.mark.parametrize("flag", ["--encoding cp1252", ""])
def test_keys_in_another_encoding_are_not_taken_for_new_groups(shell, flag):
    rows = "g,x\n" + "".join(f"África,{n}\nAsia,{n + 50}\n" for n in range(12))
    old, new = shell.write("old.csv", rows.encode("cp1252")), shell.write("new.csv", rows)
    fitted = shell(f"fit {old} {flag} -t zscore x --by g -p p.json")
    assert shell(f"apply -p p.json {old} {flag}").data == fitted.data
    shell.fails(f"apply -p p.json {old if flag else new}", "another encoding")
