"""What a target changes in `auto`'s picks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import document_of

import xformcli


def features(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({
        "skewed": rng.lognormal(0, 0.8, rows),
        "flat": rng.uniform(1, 100, rows),
        "idle": rng.normal(50, 3, rows),
    })  # fmt: skip


def with_target(rows=1500, seed=0):
    """By shape, `skewed` gets a log and `flat` z-scores. The target wants the reverse."""
    frame, noise = features(rows, seed), np.random.default_rng(99).normal(0, 0.2, rows)
    return frame.assign(y=frame["skewed"] + np.log(frame["flat"]) + noise)


def columns(frame, *rules, **options):
    return document_of(xformcli.fit(frame, *rules, **options))["columns"]


def picks(frame, *rules, **options):
    found = columns(frame, *rules, **options)
    return [found[name]["steps"][0]["transform"] for name in ("skewed", "flat", "idle")]


def test_a_number_overrules_the_shape_and_the_reason_says_so():
    assert picks(with_target(), exclude="y") == ["log", "zscore", "zscore"]
    assert picks(with_target(), target="y") == ["zscore", "log", "zscore"]
    reasons = [each["auto"] for each in columns(with_target(), target="y").values()]
    assert ["target" in reason for reason in reasons] == [True, True, False]


def test_classes_count_the_same_as_words_or_as_codes():
    frame = features()
    codes = np.digitize(frame["flat"], [3, 10, 25])
    words = np.array(["d", "a", "c", "b"])[codes]
    by_words = columns(frame.assign(y=words), target="y")
    assert "target" in by_words["flat"]["auto"]
    assert by_words == columns(frame.assign(y=np.array([2, 0, 3, 1])[codes]), target="y")


def test_the_target_is_judged_as_its_own_rule_leaves_it():
    frame = with_target().assign(y=lambda each: np.exp(each["y"]))
    assert picks(frame, {"*": "auto", "y": "log"}, target="y") == ["zscore", "log", "zscore"]


def test_noise_seldom_changes_a_pick():
    reasons = [
        each["auto"]
        for seed in range(20)
        for each in columns(
            features(500, seed).assign(y=np.random.default_rng([seed, 1]).normal(size=500)),
            target="y",
        ).values()
    ]
    assert sum("target" in reason for reason in reasons) <= 3


@pytest.mark.parametrize(
    ("rule", "options"), [("auto:goal=normal", {}), ("auto", {"by": "g"})], ids=["normal", "by"]
)
def test_where_the_target_is_never_read(rule, options):
    frame = with_target().assign(g=list("ab") * 750)
    assert columns(frame, rule, target="y", **options) == columns(
        frame, rule, exclude="y", **options
    )


def test_rows_that_are_dropped_or_have_no_target_do_not_count():
    frame, others = with_target(), features(6000, 1)
    dropped = others.assign(idle=np.nan, y=np.log(others["skewed"]) + others["flat"])
    expected = ["zscore", "log", "zscore"]
    assert picks(pd.concat([dropped, frame]), "auto", {"idle": "drop"}, target="y") == expected
    assert picks(pd.concat([others, frame]), target="y") == expected


@pytest.mark.parametrize("y", [np.nan, 1.0, "a", "", np.inf])
def test_a_target_that_says_nothing_changes_nothing(y):
    assert picks(features().assign(y=y), target="y") == ["log", "zscore", "zscore"]


def test_output_is_standard_keeps_order_inverts_and_follows_its_rule():
    rng = np.random.default_rng(1)
    frame = with_target().assign(sparse=rng.lognormal(size=1500) * (rng.random(1500) < 0.05))
    fitted = xformcli.fit(frame, target="y")
    output, stored = fitted.apply(frame), document_of(fitted)["columns"]
    assert len(stored["sparse"]["steps"]) == 2
    for name in stored:
        assert (output[name].mean(), output[name].std(ddof=0)) == pytest.approx((0, 1), abs=1e-9)
        assert (stats.rankdata(output[name]) == stats.rankdata(frame[name])).all()
    np.testing.assert_allclose(fitted.invert(output), frame, atol=1e-9)
    beyond = fitted.invert(pd.DataFrame({name: [20.0, 21, 22] for name in stored}))
    np.testing.assert_allclose(np.diff(beyond, 2, axis=0), 0, atol=1e-6)
    again = xformcli.fit(frame, {name: each["rule"] for name, each in stored.items()})
    np.testing.assert_allclose(again.apply(frame), output, atol=1e-9)


def test_a_wide_table_finds_the_columns_that_matter():
    noise = pd.DataFrame(np.random.default_rng(2).normal(size=(300, 400))).add_prefix("n")
    found = picks(pd.concat([noise, with_target(300)], axis=1), target="y")
    assert found[0] != "log"
    assert found[1] != "zscore"


def test_the_sample_spans_the_table_and_is_the_same_on_any_threads_and_format(shell):
    frame = with_target(24_000).sort_values("flat", ascending=False).round(4)
    for number in range(4):
        part = frame.iloc[6000 * number : 6000 * (number + 1)]
        shell.write(f"parquet/{number}.parquet", part)
        shell.write(f"csv/{number}.csv", part.to_csv(index=False))
    runs = []
    for arguments in ("parquet --jobs 1", "csv --jobs 2"):
        shell(f"fit {arguments} -p p.json --target y")
        runs.append(shell.params()["columns"])
    assert runs[0] == runs[1]
    assert runs[0]["flat"]["steps"][0]["transform"] == "log"
