"""What `fit`, `apply` and `invert` say when they are done."""

import re

import numpy as np
import pandas as pd
import pytest
from support import TRAIN, column

RANDOM = np.random.default_rng(0)
SKEWED, NORMAL = RANDOM.lognormal(size=400), RANDOM.normal(50, 10, 400)


def said(shell, arguments, table=None):
    source = TRAIN if table is None else shell.write("in.csv", table)
    return shell(f"fit {source} -o o.csv -p p.json --overwrite {arguments}").errors


def test_a_column_takes_one_line_and_a_reason_is_said_once(shell):
    values = RANDOM.lognormal(size=(1000, 37))
    values[::9] = np.nan
    table = pd.DataFrame(values).add_prefix("a rather long name for column ").assign(word="w")
    shell.environment["COLUMNS"] = "80"
    lines = said(shell, "-t auto * -t sinh-arcsinh *7 -m median *", table).splitlines()
    assert max(map(len, lines)) <= 80
    assert all(re.search(rf"\D{at} .*→.*→.* 112 filled$", lines[1 + at]) for at in range(37))
    remarks = [line.partition(":")[0] for line in lines[38:] if not line.startswith(" ")]
    assert len(remarks) == len(set(remarks)) < 10


def test_a_plain_log_and_a_standardized_one_differ(shell):
    table = pd.DataFrame({"a": SKEWED, "b": SKEWED})
    lines = said(shell, "-t log a -t log:standardize=true b", table).splitlines()
    assert [line.split()[:2] for line in lines[1:3]] == [["a", "log"], ["b", "log+zscore"]]


@pytest.mark.parametrize(
    ("rule", "values", "is_worse"),
    [
        ("log", SKEWED.max() + 0.1 - SKEWED, True),
        ("log", RANDOM.uniform(0, 1, 400), True),
        ("log", SKEWED, False),
        ("quantile", NORMAL, False),
        ("zscore", SKEWED, False),
    ],
)
def test_it_says_when_a_named_transform_made_a_column_worse(shell, rule, values, is_worse):
    errors = said(shell, f"-t {rule} x", column(values))
    assert bool(re.search(rf"Made worse by {rule}.*: 'x'", errors)) == is_worse


def test_a_column_past_the_listed_ones_is_judged_too(shell):
    table = pd.DataFrame({f"c{at}": SKEWED[:50] for at in range(101)})
    errors = said(shell, "-t log *", table.assign(last=SKEWED[:50].max() + 0.01 - SKEWED[:50]))
    assert "2 more columns" in errors
    assert re.search(r"Made worse by log.*: 'last'\n", errors)


def test_it_ends_with_what_a_model_could_not_use(shell):
    gappy = np.where(np.arange(400) % 7, NORMAL, np.nan)
    table = pd.DataFrame({"a": gappy, "b": gappy, "c": NORMAL * 9, "d": NORMAL, "word": "w"})
    assert said(shell, "-t zscore a -m median b -t winsorize c", table).splitlines()[-3:] == [
        "Still with gaps: 'a'",
        "Still unscaled: 'b', 'c'",
        "Not selected, so unscaled and with any gaps: 'd'",
    ]


def test_a_passed_over_flag_with_gaps_is_named(shell):
    table = pd.DataFrame({"x": NORMAL, "flag": [0, 1, 1, None] * 100})
    assert said(shell, "", table).endswith("Still with gaps: 'flag'\n")


@pytest.mark.parametrize("fill", ["median", "drop"])
def test_a_table_ready_for_a_model_needs_no_last_word(shell, fill):
    errors = said(shell, f"-t auto * -m {fill} * --target late_fees")
    assert errors.endswith("Params: p.json\n")


def test_text_that_starts_with_gaps_is_not_called_unscaled(shell):
    table = pd.DataFrame({"x": np.tile(NORMAL, 9), "remark": [None] * 3599 + ["word"]})
    assert said(shell, "", table).endswith("Params: p.json\n")
    assert said(shell, "-x x", table.assign(y=table["x"])).endswith("any gaps: 'x'\n")


def test_it_counts_the_fitted_rows_and_names_gaps_in_the_others(shell):
    table = pd.DataFrame({"x": [*NORMAL[1:], None], "part": ["train"] * 300 + ["test"] * 100})
    lines = said(shell, "--fit-where part=train", table).splitlines()
    assert lines[-4:-2] == ["Fitted on 300 of 400 rows.", "Wrote 400 rows to o.csv."]
    assert lines[-1] == "Still with gaps: 'x'"


def test_blanked_text_is_counted(shell):
    errors = said(shell, "-t zscore x --invalid missing", pd.DataFrame({"x": [*NORMAL, "oops"]}))
    assert "1 not numeric, blanked: 'x'" in errors


def test_invert_counts_what_it_held(shell):
    said(shell, "-t zscore x", column(NORMAL))
    command, predictions = "invert -p p.json --as y=x", "y\n-9\n-8\n0\n9\n"
    errors = shell(command, predictions).errors
    assert "2 below zero, set to 0: 'y'" in errors
    assert "1 beyond the fitted range: 'y'" in errors
    assert "3 clipped to the fitted range: 'y'" in shell(f"{command} --clip", predictions).errors
