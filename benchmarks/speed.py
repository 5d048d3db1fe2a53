"""Time whole processes beside their peers, and print Markdown tables.

`speed.py [SECTION...]` runs some or all of: peers, shapes, features, scale. Set TABLES to a
folder of real tables to add two of them to the shapes.
"""

import os
import shlex
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple

from printing import row, table

HERE = Path(__file__).resolve().parent
FOLDER = HERE.parent / "build" / "bench"
XFORM = shlex.quote(str(Path(sys.executable).with_name("xform")))
PYTHON = shlex.quote(sys.executable)
PEER = f"{PYTHON} {shlex.quote(str(HERE / 'peers.py'))}"
FORMATS = ("csv", "parquet")
MOST_RUNS, SECONDS_A_PAIR = 7, 15


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def made(name):
    if not (FOLDER / name).exists():
        subprocess.run([sys.executable, HERE / "inputs.py", FOLDER, name], check=True)
    return name


def run(command):
    # Replacing an old output would charge this run for freeing and flushing it.
    for kind in FORMATS:
        (FOLDER / f"out.{kind}").unlink(missing_ok=True)
    start = time.perf_counter()
    process = subprocess.Popen(
        command, shell=True, cwd=FOLDER, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed:\n{errors.decode()}")
    return Cost(seconds, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))


def best_of(*commands):
    """The quickest run of each command. They take turns, so that they meet the same noise."""
    rounds, start = [], time.perf_counter()
    while len(rounds) < 2 or (
        len(rounds) < MOST_RUNS and time.perf_counter() - start < SECONDS_A_PAIR
    ):
        rounds.append([run(command) for command in commands])
        if time.perf_counter() - start > 4 * SECONDS_A_PAIR:
            break
    return [min(costs) for costs in zip(*rounds, strict=True)]


def output_for(source):
    return "out.parquet" if source.endswith(".parquet") else "out.csv"


def fit(rule, source, columns="x*", more=""):
    return f"{XFORM} fit {source} -t {rule} '{columns}' -o {output_for(source)} -p p.json {more}"


def peer(name, job, source, columns="x[0-9]+"):
    return f"{PEER} {name} {job} '{columns}' {source} {output_for(source)}"


def apply(source):
    return f"{XFORM} apply -p p.json {source} -o {output_for(source)}"


def compare(job, against, source, ours, theirs):
    our_cost, their_cost = best_of(ours, theirs)
    row(job, source, our_cost, against, their_cost, f"{their_cost.seconds / our_cost.seconds:.1f}×")


def peers():
    table("Job", "Input", "xform", "Peer", "Its cost", "Ratio")
    jobs = [
        ("boxcox", "x[0-3]", "polars", "Polars, scikit-learn"),
        ("yeojohnson", "x[0-7]", "polars", "Polars, scikit-learn"),
        ("sinh-arcsinh", "x[0-7]", "polars", "Polars, SciPy"),
        ("quantile:output=normal", "x[0-7]", "polars", "Polars, scikit-learn"),
        ("zscore", "x[0-7]", "polars", "Polars"),
        ("zscore", "x[0-7]", "pandas", "pandas, scikit-learn"),
    ]
    for rule, columns, name, against in jobs:
        for source in (made(f"main.{kind}") for kind in FORMATS):
            theirs = peer(name, rule.partition(":")[0], source, columns)
            compare(f"`fit` {rule}", against, source, fit(rule, source, columns), theirs)
    for source in (f"main.{kind}" for kind in FORMATS):
        compare(
            "`apply` zscore",
            "streaming Polars",
            source,
            apply(source),
            peer("polars", "apply", source),
        )
    source, against, columns = made("small.csv"), "pandas, scikit-learn", "x[0-3]"
    compare(
        "`fit` boxcox",
        against,
        source,
        fit("boxcox", source, columns),
        peer("pandas", "boxcox", source, columns),
    )
    compare(
        "`apply` boxcox", against, source, apply(source), peer("pandas", "apply", source, columns)
    )


def shapes():
    table("Job", "Input", "xform", "Peer", "Its cost", "Ratio")
    names = ["wide", "features", "gaps", "text", "counts"]
    names += ["california_housing", "cnnpred_dji"] if os.environ.get("TABLES") else []
    sources = [made(f"{name}.{kind}") for name in names for kind in FORMATS]
    for source in [*sources, made(made("main.csv") + ".gz")]:
        compare(
            "`fit` zscore",
            "Polars",
            source,
            fit("zscore", source),
            peer("polars", "zscore", source),
        )
    ours, theirs = fit("zscore", "-"), peer("polars", "zscore", "-")
    compare(
        "`fit` zscore",
        "Polars",
        "main.csv, piped",
        f"cat main.csv | {ours}",
        f"cat main.csv | {theirs}",
    )


def features():
    table("Job", "Input", "xform", "Time over `fit` zscore")
    for kind in FORMATS:
        source, gaps, out = made(f"main.{kind}"), made(f"gaps.{kind}"), f"out.{kind}"
        run(f"{XFORM} fit {source} -t auto 'x*' -o auto.{kind} -p auto.json")
        jobs = [
            ("`fit` auto", source, fit("auto", source)),
            ("`invert` auto", source, f"{XFORM} invert -p auto.json auto.{kind} -o {out}"),
            (
                "`fit` zscore, regression fills",
                gaps,
                fit("zscore", gaps, more="-m regression 'x*'"),
            ),
            *(
                (f"`fit` {rule}, 1,000 groups", source, fit(rule, source, more="--by store"))
                for rule in ("zscore", "robust", "auto")
            ),
            ("`inspect`", source, f"{XFORM} inspect {source}"),
            ("`check`", source, f"{XFORM} check -p auto.json {source}"),
        ]
        for job, name, command in jobs:
            cost, plain = best_of(command, fit("zscore", name))
            row(job, name, cost, f"{cost.seconds / plain.seconds:.1f}")
    row("`--help`", "", best_of(f"{XFORM} --help")[0], "")


def scale():
    table("Job", "Ten times the", "Before", "After", "Time", "Memory")
    growths = [
        ("rows", ("main", "tenfold"), "zscore"),
        ("rows", ("main", "tenfold"), "auto"),
        ("columns", ("narrower", "wide"), "zscore"),
    ]
    for (what, names, rule), kind in product(growths, FORMATS):
        small, large = best_of(*(fit(rule, made(f"{name}.{kind}")) for name in names))
        ratios = (f"{after / before:.2f}×" for before, after in zip(small, large, strict=True))
        row(f"`fit` {rule}, {kind}", what, small, large, *ratios)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    sections = {section.__name__: section for section in (peers, shapes, features, scale)}
    for chosen in sys.argv[1:] or sections:
        sections[chosen]()
