"""`xform export`, run on real engines. The contract suite covers each transform's values."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from engines import quoted
from exported import assert_same, engine, query_of  # noqa: F401
from support import LATER, ROOT, TRAIN

import xformcli
from xformcli.params.load import from_bytes
from xformcli.sql.query import Query
from xformcli.transforms.sqrt import Sqrt

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore:.*small or unseen groups")
RNG = np.random.default_rng(0)
HOSTILE = [
    "it's",
    'a"b',
    "x; DROP TABLE data; --",
    "back\\",
    "{0} %s ?",
    "two\nlines",
    "温度",
    "xform_1",
]


@pytest.fixture(autouse=True)
def same_draws_in_any_order_of_tests():
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


def both_ways(engine, fitted, table, keep=(), **changes):
    """Compare the queries with apply, and with invert on what apply gave."""
    engine.load(table)
    applied = fitted.apply(table, **changes)
    assert_same(engine.query(query_of(fitted, engine.dialect, keep, **changes).apply()), applied)
    engine.load(applied)
    query = query_of(fitted, engine.dialect, applied.column_names, **changes)
    assert_same(engine.query(query.invert({})), fitted.invert(applied, **changes))


def without_keys(engine, fitted, table):
    """For keys that come back from an engine in another type."""
    engine.load(table)
    result = engine.query(query_of(fitted, engine.dialect).apply())
    assert_same({"x": result["x"]}, fitted.apply(table).select(["x"]))


@pytest.mark.parametrize("invalid", ["missing", "clip"])
@pytest.mark.parametrize("options", [{}, {"suffix": "_t", "indicator": True, "by": "shop"}])
def test_fills_drops_indicators_and_suffixes(engine, invalid, options):
    train = pa.table({
        "id": range(60),
        "shop": ["a", "b", "a", "b", "a", "c"] * 10,
        **{name: RNG.lognormal(size=60) for name in ("log", "filled", "needed", "kept", "gone")},
        "count": RNG.integers(1, 50, 60),
        "word": ["p", "q", "p", "q", "r", "s"] * 10,
        "empty": pa.nulls(60, pa.float64()),
    })  # fmt: skip
    fitted = xformcli.fit(
        train,
        {"log,needed": "log", "count": "minmax", "empty": "zscore"},
        {
            "log,filled": "median",
            "needed": "drop",
            "kept": "keep",
            "gone": "drop-column",
            "word": "mode",
        },
        na=["-999", "unknown"],
        **options,
    )
    odd = [None, np.nan, np.inf, -np.inf, -999.0, -1.0, 0.0, 1e9, 0.5, 2.5]
    new = {
        name: RNG.choice(odd, 200).tolist() for name in ("log", "filled", "needed", "gone", "empty")
    }
    new |= {
        "id": range(200),
        "kept": RNG.choice([None, np.inf, -999.0, 3.0], 200).tolist(),
        "shop": RNG.choice(["a", "b", "c", "new", None], 200).tolist(),
        "count": RNG.choice([None, -999, 3, 7], 200).tolist(),
        "word": RNG.choice([None, "", "unknown", "z"], 200).tolist(),
    }
    if engine.dialect == "sqlite":  # it stores NaN as NULL, which shows where a column is kept
        new = {name: pa.array(values, from_pandas=True) for name, values in new.items()}
    both_ways(engine, fitted, pa.table(new), [], invalid=invalid)


def test_where_apply_would_stop_the_value_is_null_and_is_not_filled(engine):
    fitted = xformcli.fit(pa.table({"x": [1.0, 10, 100]}), {"x": "log:base=10"}, {"x": "median"})
    engine.load(pa.table({"x": [100.0, 0, -1, np.inf, None]}))
    assert engine.query(query_of(fitted, engine.dialect).apply()) == {"x": [2, None, None, None, 1]}


KEYS = {
    "whole": [0, -7, 2**60],
    "float": [7.0, 0.25, 1e-7, 1e22, 100.0, float("nan")],
    "decimal": [Decimal("7.500"), Decimal("10.000"), Decimal("-0.125")],
    "flag": [True, False],
    "day": [date(2024, 5, 1), date(1999, 12, 31)],
    "time": [
        datetime(2024, 5, 1),
        datetime(2024, 5, 1, 9, 30),
        datetime(2024, 5, 1, 9, 30, 0, 250000),
    ],
    "zoned": [datetime(2024, 5, 1, tzinfo=UTC), datetime(2024, 5, 1, 9, 30, tzinfo=UTC)],
    "text": [
        "a",
        "A",
        "a ",
        "007",
        "7",
        "01.10",
        "01.1",
        "1.50",
        "v1.0",
        "v1",
        "TRUE",
        "1",
        *HOSTILE,
    ],
}


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_of_any_type_finds_its_group(engine, kind):
    keys = [*KEYS[kind], None] * 10
    table = pa.table({"key": keys, "x": RNG.normal(size=len(keys))})
    without_keys(engine, xformcli.fit(table, {"x": "zscore"}, by="key"), table)


@pytest.mark.parametrize(
    "arriving",
    [["01", "1", "001", "3.1", "3.10", "0", "7", "2.50", "2.5", "TRUE"], [1, 7, 0], [2.5, 3.1]],
)
def test_keys_from_csv_match_as_written_or_else_by_meaning(engine, shell, arriving):
    keys = ["01", "1", "3.1", "3.10", "000", "007", "2.50", "true"] * 10
    name = shell.write("in.csv", pd.DataFrame({"key": keys, "x": RNG.normal(size=80)}))
    shell(f"fit {name} -t zscore x --by key -p p.json --params-only")
    table = pa.table({"key": arriving, "x": np.ones(len(arriving))})
    without_keys(engine, xformcli.load(shell / "p.json"), table)


def test_groups_of_several_keys_with_fits_of_several_forms(engine):
    keys = {"a": RNG.choice(["x", "x,1", "y"], 1500), "b": RNG.integers(0, 2, 1500)}
    shapes = [
        RNG.normal(size=1500),
        RNG.lognormal(0, 2, 1500),
        RNG.normal(size=1500) + 30 * (RNG.random(1500) < 0.5),
    ]
    x = np.choose(np.unique(keys["a"], return_inverse=True)[1], shapes)
    rules = {"x": "auto", "y": "yeojohnson+quantile:output=normal", "z": "quantile:bins=5"}
    table = pa.table(keys | dict.fromkeys(rules, x))
    fitted = xformcli.fit(table, rules, by=["a", "b"], invalid="clip")
    new = {"a": ["new", *keys["a"][1:]], "b": keys["b"]} | dict.fromkeys(
        rules, x * np.tile([1, 1.5, -1], 500)
    )
    both_ways(engine, fitted, pa.table(new))


def test_thousands_of_groups_and_knots_stay_within_the_engines_limits(engine):
    keys = np.char.add(RNG.choice(list("aBéZ_"), 1200), np.arange(1200).astype(str)).repeat(10)
    table = pa.table({"key": keys, "x": RNG.normal(size=12_000), "y": RNG.lognormal(size=12_000)})
    fitted = xformcli.fit(table, {"x": "zscore", "y": "quantile"}, by="key")
    new = table.take(np.arange(0, 12_000, 7))
    unseen = new.set_column(0, "key", pa.array(np.char.add(keys[::7], "x")))
    engine.load(new := pa.concat_tables([new, unseen]))
    assert_same(engine.query(query_of(fitted, engine.dialect).apply()), fitted.apply(new))


def test_a_long_chain_can_be_filtered_as_a_subquery(engine):
    table = pa.table({"x": RNG.normal(size=100)})
    fitted = xformcli.fit(table, {"x": "+".join(["quantile:output=normal", "yeojohnson"] * 10)})
    engine.load(table)
    sql = f"SELECT * FROM ({query_of(fitted, engine.dialect).apply()}) AS q WHERE x > 0"
    expected = fitted.apply(table)
    assert_same(engine.query(sql), expected.filter(expected["x"].to_numpy() > 0))


def test_names_and_fills_stay_text(engine):
    numbers = {name: [1.0, 2.0, None, 8.0] for name in HOSTILE}
    table = pa.table(numbers | {"t": [HOSTILE[2] + "'\\"] * 3 + [None]})
    fitted = xformcli.fit(
        table, dict.fromkeys(HOSTILE, "log"), {"t": "mode"}, indicator=True, suffix='"'
    )
    for name, given in [(each, each) for each in HOSTILE] + [("a.b", '"a.b"')]:
        engine.load(table, name)
        assert_same(
            engine.query(query_of(fitted, engine.dialect, table=given).apply()), fitted.apply(table)
        )


def test_a_column_that_the_table_lacks_is_an_error(engine):
    engine.load(pa.table({"other": [1.0]}))
    fitted = xformcli.fit(pa.table({"x": [1.0, 2.0]}), {"x": "zscore"})
    with pytest.raises(Exception, match="column"):
        engine.query(query_of(fitted, engine.dialect).apply())


def test_a_columns_own_codes_for_missing_are_only_its_own(engine, shell):
    columns = {"a": {"steps": [], "missing": {"strategy": "mean", "value": 1, "na": ["9"]}}}
    columns["b"] = {"steps": [], "missing": {"strategy": "mean", "value": 1}}
    fitted = xformcli.load(
        shell / shell.write("p.json", json.dumps({"format": 2, "columns": columns}))
    )
    engine.load(pa.table({"a": [9.0], "b": [9.0]}))
    assert engine.query(query_of(fitted, engine.dialect).apply()) == {"a": [1], "b": [9]}


def test_narrow_floats_and_text_in_a_column_of_numbers(engine):
    fitted = xformcli.fit(pa.table({"x": [1.0, 2.0]}), {"x": "zscore"}, na=["-99.9"])
    cells = pa.array([0.1, -99.9], pa.float32())
    table = pa.table(
        {"x": ["0.1", "", "NA", "-99.9", "7"] if engine.dialect == "sqlite" else cells}
    )
    without_keys(engine, fitted, table)


def test_predictions_invert_as_invert_does(engine, shell):
    shell(f"fit {TRAIN} -t zscore late_fees,age --by region -p p.json --params-only")
    scores = pd.DataFrame({"id": range(50), "region": "north", "guess": np.linspace(-4, 1.5, 50)})
    flags = "--as guess=late_fees"
    expected = shell(f"invert -p p.json {flags} {shell.write('scores.csv', scores)}").frame
    engine.load(
        pa.Table.from_pandas(scores).cast(
            pa.schema({"id": "int64", "region": "string", "guess": "double"}.items())
        )
    )
    schema = {"postgres": "public", "sqlite": "main", "duckdb": "main"}[engine.dialect]
    export = f"export p.json --to sql --table {schema}.data --dialect {engine.dialect}"
    sql = shell(f"{export} --invert --keep id {flags}").text
    assert expected["guess"].min() == 0
    assert_same(engine.query(sql), pa.Table.from_pandas(expected))


def test_a_stored_file_of_format_1_exports(engine):
    document = json.loads((ROOT / "tests/params/stored/1.json").read_text())
    predicted = [name for model in document["regressions"] for name in model["fills"]]
    table = pd.read_csv(ROOT / "tests/params/stored/1-input.csv")
    engine.load(pa.Table.from_pandas(table.astype(object).where(table.notna(), None)))
    query = Query(from_bytes(json.dumps(document).encode()), engine.dialect, "data", (), predicted)
    result, expected = (
        engine.query(query.apply()),
        pd.read_csv(ROOT / "tests/params/stored/1-output.csv"),
    )
    names = [
        name + document.get("suffix", "")
        for name, each in document["columns"].items()
        if each["steps"] and name not in predicted
    ]
    assert_same({name: result[name] for name in names}, pa.Table.from_pandas(expected[names]))


def test_the_columns_of_the_fitted_table_pass_through_in_any_dialect(engine, shell):
    shell("fit -t log x -m drop-column c -p p.json", "id,x,b,c\n1,1.5,p,q\n2,2.5,p,q\n")
    engine.load(pa.table({"id": [7], "x": [1.0], "c": ["q"]}))
    sql = shell(f"export p.json --to sql --table data --dialect {engine.dialect} -x b").text
    assert list(engine.query(sql).items()) == [("id", [7]), ("x", [0])]


def test_duckdb_passes_other_columns_through_in_place(shell):
    shell(f"fit {TRAIN} -t auto * -m median * -p p.json --params-only")
    sql = shell(["export", "p.json", "--to", "sql", "--table", quoted(str(LATER))]).text
    with duckdb.connect() as connection:
        result = connection.sql(sql).df()
    expected = shell(f"apply -p p.json {LATER}").frame
    assert list(result) == list(expected)
    pd.testing.assert_frame_equal(
        result.select_dtypes(float),
        expected[list(result.select_dtypes(float))],
        check_dtype=False,
        rtol=1e-9,
    )


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark", "trino", "mysql"])
def test_other_dialects_give_one_select_that_parses(dialect):
    table = pa.table({"x": RNG.lognormal(size=40), "g": HOSTILE[:4] * 10})
    fitted = xformcli.fit(table, {"x": "boxcox+quantile"}, by="g")
    (tree,) = sqlglot.parse(query_of(fitted, dialect).apply(), dialect)
    assert isinstance(tree, sqlglot.exp.Select)
    assert set(HOSTILE[:4]) <= {each.this for each in tree.find_all(sqlglot.exp.Literal)}


def test_what_cannot_be_exported_is_refused(shell):
    shell(f"fit {TRAIN} -m regression age -m keep income -p p.json --params-only")
    export = "export p.json --to sql --table t"
    shell.fails(export, "regression fill of 'age'", status=2)
    shell.fails(f"{export} --dialect postgresql", "Did you mean 'postgres'", status=2)
    shell.fails(f"{export} --invert", "no transform", status=2)
    shell.fails(f"{export} --as a=age", "--invert", status=2)
    shell("fit -t zscore x --by g -p p.json", b"g,x\n" + b"caf\xe9,1.5\n" * 10)
    shell.fails(export, "--encoding", status=2)


def test_invert_keeps_the_columns_that_apply_added(engine):
    table = pa.table({"a": [1.0, None, 4.0], "b": [None, 2.0, 3.0]})
    fitted = xformcli.fit(table, {"a": "log"}, {"a,b": "median"}, suffix="_t", indicator=True)
    engine.load(applied := fitted.apply(table))
    assert_same(engine.query(query_of(fitted, engine.dialect).invert({})), fitted.invert(applied))


def test_a_power_may_have_any_base(engine, monkeypatch):
    monkeypatch.setattr(Sqrt, "forward", lambda _, x: np.sign(x) * np.abs(x) ** (1 / 3))
    monkeypatch.setattr(Sqrt, "inverse", lambda _, y: y**3)
    table = pa.table({"x": [-8.0, 0.0, 1e-300, 0.001, 1.0, 27.0]})
    fitted = xformcli.fit(table, {"x": "sqrt"})
    both_ways(engine, fitted, table)
    engine.load(table)
    assert_same(engine.query(query_of(fitted, engine.dialect).invert({})), fitted.invert(table))


def test_a_missing_choice_is_told_on_one_line(shell):
    assert "\\" not in shell.fails("export p.json", "Choose from: sql", status=2)
