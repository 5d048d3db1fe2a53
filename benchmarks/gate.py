"""How often `check` is right: `gate.py DATA` prints Markdown tables, and exits 1 on a miss.

DATA is a folder with tables/*.csv. docs/checking.md gives the method.
"""

import sys
from collections import defaultdict
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from printing import row, table
from scipy.stats import ks_2samp

from xformcli.api import as_part
from xformcli.core.errors import counted
from xformcli.core.options import DEFAULT_MAX_DRIFT
from xformcli.engine import Runner
from xformcli.passes.check import check_table
from xformcli.passes.fitting.fit import fit as fit_table
from xformcli.plan.rules import Request, parse_fill, parse_transform
from xformcli.table import Table

# Each table, a column with a few groups, and one with many.
TABLES = {
    "california_housing": ("ocean_proximity", "housing_median_age"),
    "nycflights": ("carrier", "dest"),
    "nyc_weather": ("month", "day"),
    "lending_club": ("grade", "state"),
    "gapminder": ("continent", "country"),
    "ames": ("Bldg.Type", "Neighborhood"),
}
SIZES, BATCH, SPLITS, DRAWS = (1, 100, 1000, 10_000), 1000, 10, 4
HEAVY_TAILS = {
    "Lognormal, σ = 3": lambda rng, shape: rng.lognormal(0, 3, shape),
    "Pareto, α = 1": lambda rng, shape: rng.pareto(1, shape) + 1,
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
}
rng = np.random.default_rng(0)


def as_table(frame):
    return Table.of(as_part(pa.table({name: frame[name].to_numpy() for name in frame})))


def fit(frame, by=(), rule="zscore", dropping=()):
    names = [name for name in frame if name not in by]
    transforms = [parse_transform(rule, name) for name in names]
    request = Request(transforms, [parse_fill("drop", name) for name in dropping], by=by)
    with Runner(1) as runner:
        return fit_table(as_table(frame), request, runner)[0].params


def check(params, frame, exclude=()):
    with Runner(1) as runner:
        return check_table(params, as_table(frame), exclude, (), DEFAULT_MAX_DRIFT, runner)


def draw(frame, rows):
    """Without replacement, if there are enough rows."""
    return frame.iloc[rng.choice(len(frame), rows, replace=rows > len(frame))]


def halves(frame):
    shuffled = draw(frame, len(frame))
    return shuffled[::2], shuffled[1::2]


def undrifted(frame, few, many):
    for _ in range(SPLITS):
        old, new = halves(frame)
        numbers = [name for name in frame if name not in (few, many)]
        cases = [
            (f"Undrifted, {counted(rows, 'row')}", old[numbers], (), new, rows) for rows in SIZES
        ]
        cases += [
            ("Undrifted, resampled from the fitted rows", old[numbers], (), old, 10_000),
            ("Undrifted, fitted on 100 rows", old[numbers][:100], (), new, BATCH),
            ("Undrifted, a few groups", old[[*numbers, few]], (few,), new, BATCH),
            ("Undrifted, many groups", old[[*numbers, many]], (many,), new, BATCH),
        ]
        for title, fitted, by, source, rows in cases:
            params = fit(fitted, by)
            for _ in range(1 if by else DRAWS):
                yield title, True, check(params, draw(source, rows)).passed


def broken(frame, few, many):
    """Each column in turn, among all the others."""
    old, new = halves(frame.drop(columns=[few, many]))
    params = fit(old)

    def spoiled(name, rows, change):
        batch = draw(new, BATCH)
        values = batch[name].to_numpy(copy=True)
        at = rng.permutation(np.flatnonzero(~np.isnan(values)))[:rows]
        values[at] = change(values[at])
        return batch.assign(**{name: values}), values[at]

    for name in old:
        low, high = old[name].min(), old[name].max()
        for title, rows, change in (
            ("1% times 1,000", 10, lambda x: x * 1000),
            ("2% set to −999", 20, lambda x: x * 0 - 999),
            ("One value 3,000 times the maximum", 1, lambda x, high=high: 3000 * high),
        ):
            batch, values = spoiled(name, rows, change)
            if (np.maximum(low - values, values - high) > high - low).mean() > 0.5:
                yield title, False, check(params, batch).passed


def rare(frame, few, many):
    def with_event(rows, rate):
        return rows.drop(columns=[few, many]).assign(event=1.0 * (rng.random(len(rows)) < rate))

    for _ in range(SPLITS):
        old, new = halves(frame)
        batch = with_event(draw(new, BATCH), 0.05)
        yield "A rare event, 0.2% to 5%", False, check(fit(with_event(old, 0.002)), batch).passed


def grouped(frame, few, many):
    old, new = halves(frame.drop(columns=many))
    params, groups = fit(old, (few,)), dict(list(new.groupby(few)))
    for rows in groups.values():
        yield "One group only", True, check(params, draw(rows, min(len(rows), BATCH))).passed

    def are_unlike(pair):
        one, other = (groups[key].drop(columns=few) for key in pair)
        columns = ((one[name].dropna(), other[name].dropna()) for name in one)
        distance = partial(ks_2samp, method="asymp")
        return any(min(map(len, two)) > 30 and distance(*two).statistic > 0.6 for two in columns)

    common = [key for key, rows in groups.items() if len(rows) > 0.05 * len(new)]
    for one, other in filter(are_unlike, combinations(common, 2)):
        batch = draw(new, BATCH).replace({few: {one: other, other: one}})
        named = {each.group for one in check(params, batch).failed for each in one.problems}
        yield "Two groups swapped, and both named", False, not {(one,), (other,)} <= named


def dropped(frame, few, many):
    positive = [name for name in frame if name not in (few, many) and frame[name].min() > 0]
    old, new = halves(frame[positive])
    for gappy, invalid in zip(positive, np.roll(positive, 1), strict=True):
        batch = draw(new, BATCH).reset_index(drop=True)
        batch.loc[:4, [gappy, invalid]] = np.nan, -1
        params = fit(old, rule="log", dropping=[gappy])
        yield "An invalid value in a dropped row", True, check(params, batch).passed


def read(data, name):
    frame = pd.read_csv(data / "tables" / f"{name}.csv")
    numbers = frame.select_dtypes("number").drop(columns="rownames", errors="ignore").astype(float)
    return numbers.assign(**{key: frame[key].astype(str) for key in TABLES[name]})


def report(heading, columns, outcomes):
    """Prints how often `check` was right. Is that 97 times in 100 in every row?"""
    table(heading, "Must", *columns, "All")
    rates = []
    for (title, must_pass), by_column in outcomes.items():
        every = [right for each in by_column.values() for right in each]
        cells = [*(by_column[name] for name in columns), every]
        counts = (f"{sum(each)}/{len(each)}" if each else "" for each in cells)
        row(title, "pass" if must_pass else "fail", *counts)
        rates.append(np.mean(every))
    return min(rates) >= 0.97


def real_tables(data):
    outcomes = defaultdict(partial(defaultdict, list))
    for name, keys in TABLES.items():
        frame = read(data, name)
        for trials in (broken, rare, grouped, dropped, undrifted):
            for title, must_pass, passed in trials(frame, *keys):
                outcomes[title, must_pass][name].append(passed == must_pass)
    return report("New data", TABLES, outcomes)


def heavy_tails(trials=50):
    outcomes = defaultdict(partial(defaultdict, list))
    for name, make in HEAVY_TAILS.items():
        for _ in range(trials):
            params = fit(pd.DataFrame(make(rng, (1000, 3)), columns=list("abc")))
            for rows in SIZES:
                batch = pd.DataFrame(make(rng, (rows, 3)), columns=list("abc"))
                outcomes[counted(rows, "row"), True][name].append(check(params, batch).passed)
    return report("Undrifted heavy tails", HEAVY_TAILS, outcomes)


def whole_columns(data, name="lending_club"):
    """Small batches can show too little, so these rates are reported, and not required."""
    old, new = halves(read(data, name).drop(columns=list(TABLES[name])))
    params, varied = fit(old), [name for name in old if old[name].nunique() > 1]
    changes = {
        "Times 100": lambda x: x * 100,
        "Over 12": lambda x: x / 12,
        "Up by one sd": lambda x: x + old[x.name].std(),
        "Emptied": lambda x: x * np.nan,
    }

    def fails(rows, name, change):
        batch = draw(new, rows)
        return not check(params, batch.assign(**{name: change(batch[name])})).passed

    table("One whole column", *(f"Fails on {rows:,} rows" for rows in SIZES[1:3]))
    for title, change in changes.items():
        counts = (sum(fails(rows, name, change) for name in varied) for rows in SIZES[1:3])
        row(title, *(f"{count}/{len(varied)}" for count in counts))


if __name__ == "__main__":
    holds = [real_tables(Path(sys.argv[1])), heavy_tails()]
    whole_columns(Path(sys.argv[1]))
    sys.exit(0 if all(holds) else 1)
