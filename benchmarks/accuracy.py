"""How good the numbers are, on real tables: `accuracy.py DATA` prints Markdown tables.

DATA is a folder with tables/*.csv and normality_peers.csv, as docs/accuracy.md describes.
"""

import contextlib
import io
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from printing import row, table
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import xformcli
from xformcli.cli import main as xform

FILL_TABLES = ["california_housing", "winequality_white", "ames", "nba_raptor", "nyc_weather"]
FILL_TABLES += ["cnnpred_dji", "k401k_wealth", "lending_club", "penguins_raw", "nycflights"]


def read(data, name):
    return pd.read_csv(data / "tables" / f"{name}.csv", sep=";" if "wine" in name else ",")


def held_out_distance(values, rule, seed):
    values = np.random.default_rng(seed).permutation(values)[:6000]
    fitted = xformcli.fit(pd.DataFrame({"x": values[::2]}), {"x": rule})
    output = np.sort(fitted.apply(pd.DataFrame({"x": values[1::2]}))["x"])
    normal = ndtri((np.arange(len(output)) + 0.5) / len(output))
    return np.sqrt(np.mean(((output - output.mean()) / output.std() - normal) ** 2))


def normality(data):
    peers = pd.read_csv(data / "normality_peers.csv")
    tables = {name: read(data, name) for name in set(peers["table"])}
    columns = [
        tables[name][column].dropna().to_numpy(float)
        for name, column in zip(peers["table"], peers["column"], strict=True)
    ]
    table(
        f"Held-out distance, {len(columns)} columns",
        "Geometric mean",
        "Worst",
        "Mean on 4 other splits",
    )

    def geometric_mean(distances):
        return f"{np.exp(np.log(distances).mean()):.4f}"

    for name in peers.columns[2:]:
        row(name, geometric_mean(peers[name]), f"{peers[name].max():.3f}", "")
    for rule in ("auto", "quantile:output=normal,smooth=true", "sinh-arcsinh"):
        same, *others = (
            [held_out_distance(values, rule, seed) for values in columns] for seed in range(5)
        )
        row(f"xform `{rule}`", geometric_mean(same), f"{max(same):.3f}", geometric_mean(others))


def fills(data):
    table("Fill error, in sd", "Rows × columns", "Mean", "IterativeImputer", "xform", "Ratio")
    for name in FILL_TABLES:
        whole = read(data, name)
        whole = whole[xformcli.fit(whole).columns]
        whole = whole.loc[:, whole.isna().mean() < 0.2].dropna().astype(float)
        whole = whole.loc[:, whole.nunique() > 2]
        blanked = np.random.default_rng(0).random(whole.shape) < 0.1
        given = whole.mask(blanked)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            standard = (given - given.mean()) / given.std()
            theirs = IterativeImputer(random_state=0).fit_transform(standard)
        ours = xformcli.fit(given, missing=dict.fromkeys(given, "regression")).apply(given)
        guesses = (
            given.fillna(given.mean()),
            theirs * given.std().values + given.mean().values,
            ours,
        )
        errors = [
            np.sqrt((((guess - whole) / whole.std()).to_numpy()[blanked] ** 2).mean())
            for guess in guesses
        ]
        row(
            name,
            "{:,} × {}".format(*whole.shape),
            *(f"{error:.3f}" for error in errors),
            f"{errors[2] / errors[1]:.3f}",
        )


def gate(data, trials=40):
    whole = read(data, "lending_club")
    folder = Path(__file__).resolve().parent.parent / "build" / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    params, sample = str(folder / "gate.json"), str(folder / "gate.parquet")
    fitted = xformcli.fit(whole, "zscore")
    fitted.save(params)
    whole, rng = whole[fitted.columns].astype(float), np.random.default_rng(0)

    def passes(rows, name=None, change=None):
        drawn = whole.iloc[rng.integers(0, len(whole), rows)]
        (drawn.assign(**{name: change(drawn[name])}) if name else drawn).to_parquet(sample)
        with contextlib.redirect_stderr(io.TextIOWrapper(io.BytesIO())):
            return xform(["check", "-q", "--params", params, sample]) == 0

    changes = {
        "One column times 100": lambda x: x * 100,
        "One column over 12": lambda x: x / 12,
        "One column up by one sd": lambda x: x + whole[x.name].std(),
        "One column emptied": lambda x: x * np.nan,
    }
    table("`check` passes", "100 rows", "100,000 rows")
    sizes, varied = (100, 100_000), [name for name in whole if whole[name].nunique() > 1]
    row("No drift", *(f"{sum(passes(rows) for _ in range(trials))} of {trials}" for rows in sizes))
    for title, change in changes.items():
        row(
            title,
            *(
                f"{sum(passes(rows, name, change) for name in varied)} of {len(varied)}"
                for rows in sizes
            ),
        )


def auto_speed(data):
    whole, seconds = read(data, "cnnpred_dji"), []
    for _ in range(3):
        start = time.perf_counter()
        columns = len(xformcli.fit(whole).columns)
        seconds.append(time.perf_counter() - start)
    print(
        f"\n`auto` on cnnpred_dji: {min(seconds) / columns:.4f} s a column, for {columns} columns."
    )


if __name__ == "__main__":
    for section in (normality, fills, gate, auto_speed):
        section(Path(sys.argv[1]))
