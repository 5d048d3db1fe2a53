"""What each command shows in a terminal, against the text files in snapshots/.

After a change that is meant, rewrite them and read the diff:

    UPDATE_SNAPSHOTS=1 pytest tests/views/test_snapshots.py
"""

import os
import re
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from support import LATER, TRAIN

SNAPSHOTS = Path(__file__).parent / "snapshots"
FIT = "fit train.csv -o out.csv -p p.json -t auto '*' -t log income -m median age"
COMMANDS = {
    "fit": FIT,
    "fit-by": "fit train.csv --params-only -p by.json -t log profit -m mean income --by region",
    "apply": "apply -p p.json later.csv -o new.csv",
    "invert": "invert -p p.json --as predicted=late_fees scores.csv -o back.csv",
    "inspect": "inspect train.csv",
    "inspect-c": "inspect train.csv -c profit",
    "show": "show p.json",
    "check-passing": "check -p p.json later.csv",
    "check-failing": "check -p p.json broken.csv",
    "export": "export p.json --to sql --table accounts -x visit_minutes,late_fees",
}
FIGURE = re.compile(r"-?(?:\d+\.\d+|\d{5,})(?:e[-+]?\d+)?")


def is_close(ours, theirs):
    last_digit = 10.0 ** max(Decimal(each).as_tuple().exponent for each in (ours, theirs))
    return float(ours) == pytest.approx(float(theirs), rel=1e-4, abs=1.01 * last_digit)


def matches(ours, theirs):
    """Another CPU may change a figure's last digits, and so its width. Nothing else may differ."""
    figures = [FIGURE.findall(text) for text in (ours, theirs)]
    if figures[0] == figures[1]:
        return ours == theirs
    words = [FIGURE.sub("#", text).split() for text in (ours, theirs)]
    return words[0] == words[1] and all(map(is_close, *figures))


def test_only_last_digits_may_differ():
    assert matches("x  -0.01  1.23456789", "x   0.00  1.23456788")
    assert not any(matches("x 0.50 7", other) for other in ("x 0.52 7", "x 0.51 8", "x  0.50 7"))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_terminal_shows(shell, name):
    later = pd.read_csv(LATER, dtype={"postcode": str})
    shell.write("train.csv", TRAIN.read_bytes())
    shell.write("later.csv", LATER.read_bytes())
    shell.write("broken.csv", later.assign(income=later["income"] * 12).drop(columns="balance"))
    shell.write("scores.csv", "predicted\n-3\n0.5\n9\n")
    if "p.json" in COMMANDS[name].split() and name != "fit":
        shell(f"{FIT} -q")
    for width in (80, 120):
        shell.environment["COLUMNS"] = str(width)
        result = shell(COMMANDS[name], status=3 if name == "check-failing" else 0)
        shown = f"$ xform {COMMANDS[name]}\n{result.text}{result.errors}"
        path = SNAPSHOTS / f"{name}.{width}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(shown, encoding="utf-8")
        if not matches(shown, stored := path.read_text(encoding="utf-8")):
            assert shown == stored, "If the change is meant, run again with UPDATE_SNAPSHOTS=1."
