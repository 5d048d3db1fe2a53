"""Time whole processes beside their peers, and print Markdown tables.

`speed.py [SECTION...]` runs some or all of: plain, peers, shapes, features, scale. Set TABLES to a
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


def best_of(*commands, budget=SECONDS_A_PAIR, runs=MOST_RUNS):
    """The quickest run of each command. They take turns, so that they meet the same noise."""
    rounds, start = [], time.perf_counter()
    while len(rounds) < 2 or (len(rounds) < runs and time.perf_counter() - start < budget):
        rounds.append([run(command) for command in commands])
        if time.perf_counter() - start > 3 * budget:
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
    row(job, source, our_cost, against, their_cost, f"{their_cost.seconds / our_cost.seconds:.2f}×")


def compare_zscore(source):
    ours, theirs = fit("zscore", source), peer("polars", "zscore", source)
    compare("`fit` zscore", "Polars", source, ours, theirs)


def plain():
    """Beside Polars alone, where there is next to nothing to fit."""
    table("Job", "Input", "xform", "Peer", "Its cost", "Ratio")
    for name, kind in product(("business", "main"), FORMATS):
        source = made(f"{name}.{kind}")
        compare_zscore(source)
        compare(
            "`apply`", "streaming Polars", source, apply(source), peer("polars", "apply", source)
        )


def peers():
    table("Job", "Input", "xform", "Peer", "Its cost", "Ratio")
    jobs = [
        ("boxcox", "x[0-3]", "polars", "Polars, scikit-learn"),
        ("yeojohnson", "x[0-7]", "polars", "Polars, scikit-learn"),
        ("sinh-arcsinh", "x[0-7]", "polars", "Polars, SciPy"),
        ("quantile:output=normal", "x[0-7]", "polars", "Polars, scikit-learn"),
        ("zscore", "x[0-7]", "pandas", "pandas, scikit-learn"),
    ]
    for rule, columns, name, against in jobs:
        for source in (made(f"main.{kind}") for kind in FORMATS):
            theirs = peer(name, rule.partition(":")[0], source, columns)
            compare(f"`fit` {rule}", against, source, fit(rule, source, columns), theirs)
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
    for source in [*sources, made("wide_and_long.parquet"), made(made("main.csv") + ".gz")]:
        compare_zscore(source)
    ours, theirs = fit("zscore", "-"), peer("polars", "zscore", "-")
    compare(
        "`fit` zscore",
        "Polars",
        "main.csv, piped",
        f"cat main.csv | {ours}",
        f"cat main.csv | {theirs}",
    )


def features():
    table("Time over that of `fit` zscore", "CSV", "Parquet", "Most memory")
    (FOLDER / "rules.toml").write_text('[transform]\n"x*" = "zscore"\n')
    costs = {}
    for kind in FORMATS:
        source, out = made(f"main.{kind}"), f"-o out.{kind}"
        run(f"{XFORM} fit {source} -t auto 'x*' -o auto.{kind} -p auto.json")
        invert = f"{XFORM} invert -p auto.json auto.{kind} {out}"
        rules = [
            "auto",
            "winsorize+zscore",
            "sqrt",
            "log:base=10",
            "boxcox:lambda=round",
            "zscore:pool=true",
        ]
        jobs = {
            **{f"`fit` {rule}": fit(rule, source) for rule in rules},
            "`fit` log1p and logit": fit(
                "log1p", source, "x[0-3]", "-t logit:max=1e9 x1,x3 -t zscore 'x[4-7]'"
            ),
            "`fit` auto, `--target`": fit("auto", source, more="--target store"),
            "`--fit-where`": fit("zscore", source, more="--fit-where 'date<2023-01-01'"),
            "`--rules`": f"{XFORM} fit {source} --rules rules.toml {out}",
            "Regression fills, on `gaps`": fit(
                "zscore", made(f"gaps.{kind}"), more="-m regression 'x*'"
            ),
            **{
                f"1,000 groups, {rule}": fit(rule, source, more="--by store")
                for rule in ("zscore", "robust", "auto")
            },
            "`apply --as`": f"{XFORM} apply -p auto.json {source} --as x3=x1 --as x1=x3 {out}",
            "`invert`": invert,
            "`invert --residual-sd`": f"{invert} --residual-sd 0.5",
            "`inspect`": f"{XFORM} inspect {source}",
            "`check`": f"{XFORM} check -p auto.json {source}",
            "`export`": f"{XFORM} export auto.json --to sql --table t",
        }
        baseline, *others = best_of(
            fit("zscore", source), *jobs.values(), budget=float("inf"), runs=2
        )
        for job, cost in zip(jobs, others, strict=True):
            costs.setdefault(job, []).append(Cost(cost.seconds / baseline.seconds, cost.megabytes))
    for job, pair in costs.items():
        row(
            job,
            *(f"{each.seconds:.1f}" for each in pair),
            f"{max(each.megabytes for each in pair):.0f} MB",
        )
    print(f"\n`--help` takes {best_of(f'{XFORM} --help')[0]}.")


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
    sections = {section.__name__: section for section in (plain, peers, shapes, features, scale)}
    for chosen in sys.argv[1:] or sections:
        sections[chosen]()
