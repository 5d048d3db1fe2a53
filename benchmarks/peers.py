"""The scripts that a user could write instead: `peers.py PEER JOB COLUMNS INPUT OUTPUT`.

COLUMNS is a regular expression. Each script imports only what it needs.
"""

import re
import sys


def scikit_learn(job):
    from sklearn import preprocessing

    return {
        "boxcox": preprocessing.PowerTransformer("box-cox"),
        "yeojohnson": preprocessing.PowerTransformer(),
        "quantile": preprocessing.QuantileTransformer(output_distribution="normal"),
        "zscore": preprocessing.StandardScaler(),
    }[job]


def sinh_arcsinh(x):
    """Maximum likelihood by L-BFGS-B, from one good start."""
    import numpy as np
    from scipy.optimize import minimize

    lower, centre, upper = np.quantile(x, [0.25, 0.5, 0.75])
    x = (x - centre) / (upper - lower)

    def angle_and_z(point):
        z = (x - point[0]) / np.exp(point[1])
        return point[2] + np.exp(point[3]) * np.arcsinh(z), z

    def loss(point):
        angle, z = angle_and_z(point)
        slope = np.log(np.cosh(angle)).mean() - np.log1p(z * z).mean() / 2 + point[3] - point[1]
        return np.log(np.sinh(angle).std()) - slope

    bounds = [(-10, 10), (-8, 4), (-4, 4), (-4.6, 1.4)]
    y = np.sinh(angle_and_z(minimize(loss, [0, 0, 0, -0.5], method="L-BFGS-B", bounds=bounds).x)[0])
    return (y - y.mean()) / y.std()


def with_polars(job, pattern, source, target):
    import polars as pl

    is_csv, chosen = not source.endswith(".parquet"), pl.col(f"^{pattern}$")
    source = sys.stdin.buffer if source == "-" else source
    if job == "apply":
        rows = (pl.scan_csv if is_csv else pl.scan_parquet)(source)
        rows = rows.with_columns((chosen - 1.2345678901234567) / 7.654321098765432)
        (rows.sink_csv if is_csv else rows.sink_parquet)(target)
        return
    table = (pl.read_csv if is_csv else pl.read_parquet)(source)
    if job == "zscore":
        table = table.with_columns((chosen - chosen.mean()) / chosen.std(ddof=0))
    elif job == "sinh-arcsinh":
        table = table.with_columns(
            pl.Series(each.name, sinh_arcsinh(each.to_numpy())) for each in table.select(chosen)
        )
    else:
        part = table.select(chosen)
        table = table.with_columns(
            pl.from_numpy(scikit_learn(job).fit_transform(part.to_numpy()), part.columns)
        )
    (table.write_csv if is_csv else table.write_parquet)(target)


def with_pandas(job, pattern, source, target):
    import pickle

    import pandas as pd

    is_csv = not source.endswith(".parquet")
    table = (pd.read_csv if is_csv else pd.read_parquet)(source)
    names = [name for name in table if re.fullmatch(pattern, name)]
    if job == "apply":
        with open(f"{target}.pickle", "rb") as stored:
            table[names] = pickle.load(stored).transform(table[names])
    else:
        table[names] = (fitted := scikit_learn(job)).fit_transform(table[names])
        with open(f"{target}.pickle", "wb") as stored:
            pickle.dump(fitted, stored)
    (table.to_csv if is_csv else table.to_parquet)(target, index=False)


if __name__ == "__main__":
    {"polars": with_polars, "pandas": with_pandas}[sys.argv[1]](*sys.argv[2:])
