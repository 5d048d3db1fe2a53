"""`inspect`, `show`, progress, help and completion."""

import os
import pty
import re
import subprocess
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import TRAIN, program

import xformcli
from xformcli.missing import STRATEGIES
from xformcli.transforms import ABOUT


def test_inspect_profiles_each_column_and_agrees_with_fit(shell):
    found = {column["name"]: column for column in shell(f"inspect {TRAIN} --json").json["columns"]}
    income = pd.read_csv(TRAIN)["income"]
    assert found["income"]["missing_share"] == income.isna().mean()
    assert found["income"]["skew"] == pytest.approx(stats.skew(income.dropna()))
    assert found["income"]["kurtosis"] == pytest.approx(stats.kurtosis(income.dropna()))
    assert [found[name]["kind"] for name in ("account_id", "postcode", "closed", "note")] == [
        "id",
        "codes",
        "flag",
        "text",
    ]
    shell(f"fit {TRAIN} -p p.json --params-only")
    fitted = {
        name: (each["steps"][0]["transform"], each["auto"])
        for name, each in shell.params()["columns"].items()
    }
    assert {
        name: (each["auto"], each["reason"]) for name, each in found.items() if each["auto"]
    } == fitted


def test_inspect_scores_every_candidate_for_chosen_columns(shell):
    (profit,) = shell(f"inspect {TRAIN} -c profit --json").json["columns"]
    distance = {each["transform"]: each["distance"] for each in profit["candidates"]}
    assert min(distance["log"], distance["boxcox"]) > distance["arcsinh"] > distance["sinh-arcsinh"]
    assert re.search(r"> arcsinh +0\.0", shell(f"inspect {TRAIN} -c profit").text)


def test_inspect_gives_an_interval_for_lambda(shell):
    columns = shell(f"inspect {TRAIN} -c income --json").json["columns"]
    (boxcox,) = (each for each in columns[0]["candidates"] if each["transform"] == "boxcox")
    _, power, (low, high) = stats.boxcox(pd.read_csv(TRAIN)["income"].dropna(), alpha=0.05)
    found = [boxcox["lambda"], *boxcox["lambda_interval"]]
    assert found == pytest.approx([power, low, high], abs=1e-3)
    said = re.search(r"95% interval (\S+) to (\S+)", shell(f"inspect {TRAIN} -c income").text)
    assert [*map(float, said.groups())] == pytest.approx([low, high], abs=1e-3)


def test_the_recommended_command_blanks_only_unmistakable_codes(shell):
    values = np.random.default_rng(0).normal(50, 2, (400, 2)).round(1)
    values[:20] = -999.9, 99
    shell.write("in.csv", pd.DataFrame(values, columns=["a", "b"]))
    text = shell("inspect in.csv").text
    assert "99 looks like a code for missing (if so, pass --na 99): 'b'" in text
    shell.bash(text.splitlines()[-1])
    assert pd.read_csv(shell / "in_xform.csv").isna().sum().tolist() == [20, 0]


def test_inspect_fits_in_80_columns(shell):
    values = np.random.default_rng(0).standard_cauchy((300, 84)) * 10.0 ** np.arange(-42, 42)
    table = pd.DataFrame(values).add_prefix("a rather long name for column ")
    lines = shell(f"inspect {shell.write('in.csv', table)}").text.splitlines()
    assert max(map(len, lines)) <= 80
    assert all(f" {at} " in lines[3 + at] and "█" in lines[3 + at] for at in range(84))


def test_the_recommended_command_can_be_pasted(shell):
    names = ["$(touch owned)", "it's,\tthis", "-x"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=names)
    shell.write("my `data`.csv", table)
    shell.bash(shell(["inspect", "my `data`.csv", "-c", "*"]).text.splitlines()[-1])
    assert list(shell.params("my `data`_xform.csv.xform.json")["columns"]) == names
    assert not (shell / "owned").exists()


@pytest.mark.parametrize(
    "rule", ["log:shift=-2", "boxcox", "arcsinh:loc=fit", "sinh-arcsinh", "robust", "minmax"]
)
def test_shown_formulas_give_the_output(shell, rule):
    shell(f"fit {TRAIN} -t {rule} income -m median income -p p.json --params-only")
    text = shell("show p.json").text
    names = {"x": 60_000, "ln": np.log, "asinh": np.arcsinh, "sinh": np.sinh}
    for formula in re.findall(r" (y = .*)", re.sub(r"for x .*", "", text)):
        exec(formula.replace("^", "**"), names)
    assert names["y"] == pytest.approx(
        shell("apply -p p.json", "income\n60000\n").frame["income"][0], rel=1e-3
    )
    assert "fill with the median" in text
    assert shell("show p.json --json").json["columns"]["income"]["steps"][0]["formula"][:9] in text


def test_show_gives_a_regression_in_original_units(shell):
    text = "a,b\n" + "".join(f"{3 * b + 7.5},{b + 0.0}\n" for b in np.linspace(0, 9, 4000))
    shell("fit -m regression a -m keep b -p p.json", text)
    intercept, slope = re.search(
        r"regression: (\S+) \+ (\S+)\*b", shell("show p.json").text
    ).groups()
    assert (float(intercept), float(slope)) == pytest.approx((7.5, 3), rel=1e-3)


def on_a_terminal(shell, pause):
    """What a slow `apply` shows on standard error."""
    shell("fit -t zscore x -p p.json", "x\n1\n2\n")
    shell.environment["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    with shell.start("apply -p p.json -o o.csv", stdin=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        process.stdin.write(b"x\n" + b"1.5\n" * 1_000_000)
        time.sleep(pause)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, suppress(OSError):
        while piece := reader.read(4096):
            shown += piece
    return shown.decode()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_progress_appears_on_a_terminal(shell, no_color):
    shell.environment["NO_COLOR"] = no_color
    shown = on_a_terminal(shell, pause=2)
    assert re.search(r"Writing.*(bytes|B)", shown)
    assert bool(re.search(r"\x1b\[[\d;]*m", shown)) != bool(no_color)


def test_help_lists_the_registries(shell):
    for page in (shell("--help").text, shell("fit --help").text):
        assert "Examples:" in page
        assert all(re.search(rf"^ +{name} ", page, re.MULTILINE) for name in [*ABOUT, *STRATEGIES])
    assert shell("--version").text == f"xform {xformcli.__version__}\n"


COMPLETING = {
    "bash": """eval "$(xform completion bash)"; COMP_WORDS=(xform fit -t log+z); COMP_CWORD=3
        _xform_completion xform; echo "${COMPREPLY[@]}" """,
    "zsh": """compdef() { :; }; _describe() { echo $completions_with_descriptions; }
        eval "$(xform completion zsh)"; words=(xform fit -t log+z); CURRENT=4; _xform_completion""",
    "fish": "xform completion fish | source; complete -C 'xform fit -t log+z'",
}


@pytest.mark.parametrize("name", COMPLETING)
def test_completion_offers_transforms(shell, name):
    environment = shell.environment | {"HOME": str(shell.folder)}
    done = subprocess.run(
        [program(name), "-c", COMPLETING[name]], env=environment, capture_output=True, text=True
    )
    assert done.stdout.startswith("log+zscore"), done.stderr
