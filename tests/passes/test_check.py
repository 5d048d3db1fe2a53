"""`check`"""

import numpy as np
import pandas as pd
import pytest
from support import LATER, TRAIN

from xformcli.cli import main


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


@pytest.mark.parametrize(("rows", "trials"), [(100, 60), (100_000, 3)])
def test_undrifted_samples_pass(shell, later, rows, trials):
    train, path, statuses = pd.read_csv(TRAIN), shell / "sample.parquet", []
    for seed in range(trials):
        train.sample(rows, replace=True, random_state=seed).to_parquet(path)
        statuses.append(main(["check", "-q", "-p", str(shell / "p.json"), str(path)]))
    assert statuses.count(0) >= 0.95 * trials


def test_a_closed_pipe_does_not_open_the_gate(shell, later):
    shell.write("new.csv", later[:0])
    assert (
        shell.bash(
            "set +e; xform check -p p.json new.csv --json | true; echo ${PIPESTATUS[0]}"
        ).text
        == "3\n"
    )
