"""How good the numbers are, on real tables: `accuracy.py DATA` prints Markdown tables.

DATA is a folder with models/, tables/ and normality_peers.csv, as docs/accuracy.md describes.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from models import models
from printing import row, table
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import xformcli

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
    for rule in ("auto:goal=normal", "auto", "quantile:output=normal,smooth=true,tails=slow"):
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
    for section in (models, normality, fills, auto_speed):
        section(Path(sys.argv[1]))
