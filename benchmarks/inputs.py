"""Seeded inputs for the speed benchmarks: `inputs.py FOLDER NAME` writes FOLDER/NAME."""

import gzip
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl

CITIES = ["Oslo", "Lima", "Austin, TX", "Pune", "Portland, OR", "Kyoto", "Accra", "Graz"]
WORDS = [
    "order",
    "late",
    "again",
    "please",
    "refund",
    "great",
    "fast",
    "box",
    "arrived",
    "broken",
    "thanks",
    "colour",
    "size",
]


def main_table(rows, seed=0):
    """12 columns: 4 positive and 4 signed to transform, half of them rounded, and 4 to pass."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    return pl.DataFrame({
        "id": np.arange(rows) + seed * rows,
        "date": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
        "city": pl.Series(CITIES).gather(rng.integers(0, len(CITIES), rows)),
        "store": rng.integers(0, 1000, rows),
        "x0": np.exp(3 + 0.6 * shared + 0.8 * rng.normal(size=rows)).round(2) + 0.0,
        "x1": rng.gamma(2.0, 3.0, rows),
        "x2": (10 * (1 + rng.pareto(2.0, rows))).round(3),
        "x3": rng.lognormal(0, 0.5, rows),
        "x4": (100 * rng.standard_t(3, rows)).round(2),
        "x5": np.sinh(1.5 * shared + 0.3),
        "x6": (20 + 3 * shared + 4 * rng.normal(size=rows)).round(1),
        "x7": rng.laplace(0, 1, rows).round(6),
    })  # fmt: skip


def with_gaps(rows):
    rng, table = np.random.default_rng(1), main_table(rows)
    return table.with_columns(
        pl.when(pl.Series(rng.random(rows) >= 0.1)).then(pl.col(f"x{at}")) for at in range(8)
    )


def wide_table(rows, columns):
    rng = np.random.default_rng(2)
    return pl.DataFrame({f"x{at}": rng.lognormal(size=rows).round(4) for at in range(columns)})


def mostly_text(rows):
    rng = np.random.default_rng(3)
    phrases = pl.Series([
        rng.choice([" ", " ", ", "]).join(rng.choice(WORDS, rng.integers(1, 7)))
        for _ in range(50_000)
    ])  # fmt: skip
    texts = {f"text{at}": phrases.gather(rng.integers(0, len(phrases), rows)) for at in range(10)}
    return pl.DataFrame(
        texts | {"x0": rng.lognormal(size=rows), "x1": rng.normal(size=rows).round(2)}
    )


def business_table(rows):
    """30 columns of text, codes and amounts, of which x0 to x2 are to be transformed."""
    rng, texts = np.random.default_rng(5), mostly_text(rows)
    columns = {
        "id": np.arange(rows),
        "date": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
    }
    for at in range(28):
        if at % 10 == 4:
            columns[f"x{at // 10}"] = rng.lognormal(4, 1, rows).round(2)
        elif at % 4 == 0:
            columns[f"text{at}"] = texts[f"text{at // 4}"]
        elif at % 4 == 1:
            codes = pl.Series(
                [f"{word[:2].upper()}-{n:03}" for word in WORDS for n in range(at + 1)]
            )
            columns[f"code{at}"] = codes.gather(rng.integers(0, len(codes), rows))
        elif at % 4 == 2:
            columns[f"count{at}"] = rng.integers(0, 10 ** (1 + at % 5), rows)
        else:
            columns[f"amount{at}"] = rng.gamma(2, 50 * at, rows).round(2)
    return pl.DataFrame(columns)


def counts_table(rows):
    """Small whole numbers, mostly zero."""
    rng = np.random.default_rng(4)
    return pl.DataFrame(
        {f"x{at}": rng.negative_binomial(1, 3 / (4 + at), rows) for at in range(30)}
    )


def real_table(name, rows):
    """A table from the folder $TABLES, repeated, with its float columns renamed to x0, x1..."""
    table = pl.read_csv(Path(os.environ["TABLES"], f"{name}.csv"), infer_schema_length=None)
    floats = [name for name, kind in table.schema.items() if kind == pl.Float64]
    table = table.rename({name: f"x{at}" for at, name in enumerate(floats)})
    # Polars takes types from the first rows, and would read a column that begins empty as text.
    table = table.sort(pl.sum_horizontal(pl.all().is_null()), maintain_order=True)
    return pl.concat([table] * (rows // len(table)))


TABLES = {
    "small": lambda: main_table(2000),
    "main": lambda: main_table(3_000_000),
    "business": lambda: business_table(1_500_000),
    "tenfold": lambda: pl.concat([main_table(3_000_000, seed) for seed in range(10)]),
    "wide": lambda: wide_table(1000, 5000),
    "narrower": lambda: wide_table(1000, 500),
    "features": lambda: wide_table(40_000, 600),
    "wide_and_long": lambda: wide_table(8000, 5000),
    "gaps": lambda: with_gaps(3_000_000),
    "text": lambda: mostly_text(1_000_000),
    "counts": lambda: counts_table(2_000_000),
    "california_housing": lambda: real_table("california_housing", 3_000_000),
    "cnnpred_dji": lambda: real_table("cnnpred_dji", 300_000),
}


def write(path):
    unfinished = path.with_name(f"unfinished-{path.name}")
    if path.suffix == ".gz":
        with path.with_suffix("").open("rb") as plain, gzip.open(unfinished, "wb", 1) as packed:
            shutil.copyfileobj(plain, packed)
    elif path.suffix == ".csv":
        TABLES[path.stem]().write_csv(unfinished)
    else:
        codec = "zstd" if path.stem == "business" else "snappy"
        TABLES[path.stem]().write_parquet(unfinished, compression=codec, use_pyarrow=True)
    unfinished.rename(path)


if __name__ == "__main__":
    write(Path(*sys.argv[1:]))
