"""Write train.csv and later.csv: made-up accounts at a brokerage, from a fixed seed."""

import csv
import sys
from pathlib import Path

import numpy as np

REGIONS = ["north", "south", "east", "west"]
NOTES = ["", "", "", "", "referred", "moved, address pending", 'asked for the "pro" plan']


def accounts(rng, first_id, rows, first_day):
    def with_gaps(values, share):
        return np.where(rng.random(rows) < share, np.nan, values)

    def cells(values, digits):
        return ["" if np.isnan(value) else f"{value:.{digits}f}" for value in values]

    wealth = rng.normal(size=rows)
    age = 46 + 11 * (0.6 * wealth + 0.8 * rng.normal(size=rows))
    income = np.exp(10.9 + 0.55 * (0.8 * wealth + 0.6 * rng.normal(size=rows)))
    profit = 90 * np.sinh((np.arcsinh(rng.normal(size=rows)) + 0.12) / 0.3) + 20
    is_browsing = rng.random(rows) < 0.4
    minutes = np.where(is_browsing, rng.normal(38, 5, rows), rng.normal(12, 3, rows))
    late_fees = rng.lognormal(3, 0.8, rows) * (rng.random(rows) < 0.15)
    return {
        "account_id": first_id + np.arange(rows),
        "opened": np.datetime64(first_day) + np.sort(rng.integers(0, 365, rows)),
        "postcode": [f"{code:05}" for code in rng.integers(1000, 20_000, rows)],
        "region": rng.choice(REGIONS, rows),
        "age": cells(with_gaps(age.clip(18, 90), 0.08), 0),
        "income": cells(with_gaps(income, 0.12), 0),
        "credit_score": cells(690 + 45 * (0.5 * wealth + 0.87 * rng.normal(size=rows)), 0),
        "balance": cells(500 * (1 + rng.pareto(1.3, rows)), 2),
        "profit": cells(profit, 2),
        "visit_minutes": cells(minutes.clip(0.5), 1),
        "late_fees": cells(late_fees, 2),
        "closed": (rng.random(rows) < 0.2).astype(int),
        "note": rng.choice(NOTES, rows),
    }


def write(path, columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent)
    rng = np.random.default_rng(2024)
    write(folder / "train.csv", accounts(rng, 100_001, 2000, "2023-01-01"))
    write(folder / "later.csv", accounts(rng, 102_001, 500, "2024-01-01"))
