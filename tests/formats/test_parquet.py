"""Types on the way to and from Parquet."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import xformcli


def through(shell, table, rules, **options):
    pq.write_table(table, shell / "in.parquet", **options)
    shell(f"fit in.parquet -o out.parquet {rules}")
    return pq.read_table(shell / "out.parquet")


def test_other_columns_keep_their_types_nullability_and_metadata(shell):
    others = {
        "id": pa.array([2**63 + 1, 2, 3], pa.uint64()),
        "when": pa.array([1, None, 3], pa.timestamp("ns", "Asia/Tokyo")),
        "tags": pa.array([["a"], [], None]),
        "point": pa.array([{"x": 1.5, "t": datetime.date(2020, 1, 2)}] * 3),
        "kind": pa.array(["u", "v", "u"]).dictionary_encode(),
        "uuid": pa.array([bytes(16)] * 3, pa.uuid()),
    }
    schema = pa.table({"x": [1, 2, 5], **others}).schema.with_metadata({"owner": "team"})
    schema = schema.set(1, schema.field("id").with_nullable(False).with_metadata({"unit": "none"}))
    result = through(shell, pa.table({"x": [1, 2, 5], **others}, schema), "-t minmax x")
    assert result["x"].to_pylist() == [0, 0.25, 1]
    assert result.drop_columns("x").equals(
        pq.read_table(shell / "in.parquet").drop_columns("x"), check_metadata=True
    )
    assert shell("fit in.parquet -t minmax x").rows[1][3:5] == [
        '["a"]',
        '{"x":1.5,"t":"2020-01-02"}',
    ]


@pytest.mark.parametrize(
    "x",
    [
        pa.array([Decimal("1.10"), None, Decimal("2.20"), Decimal("5.50")]),
        pa.array(np.array([1, np.nan, 2, 5], np.float16)),
        pa.array([1, None, 2, 5], pa.uint8()),
        pa.array([1.0, None, 2, 5]).dictionary_encode(),
        pa.array(["1", "NA", "2", "5"]),
    ],
    ids=lambda x: str(x.type),
)
def test_any_numeric_type_can_be_selected(shell, x):
    assert through(shell, pa.table({"x": x}), "-t minmax x")["x"].to_pylist() == [
        0,
        None,
        pytest.approx(0.25),
        1,
    ]


def test_a_fill_keeps_the_type_only_if_it_fits(shell):
    table = pa.table({"a": [2**60 + 1, None, 1, 1], "b": [1, None, 2, 2]})
    result = through(shell, table, "-m mode a -m mean b")
    assert result.to_pydict() == {"a": [2**60 + 1, 1, 1, 1], "b": [1, 5 / 3, 2, 2]}


@pytest.mark.parametrize("source", ["in.parquet", "in.csv"])
def test_a_fill_never_rounds_the_whole_numbers_around_it(shell, source):
    frame = pd.DataFrame({"n": pd.array([2**54, None, 2**53 + 1, 1], "Int64"), "x": range(4)})
    shell.write(source, frame)
    fit = f"fit {source} -m regression n"
    shell.fails(f"{fit} -o out.parquet", "row 3", "'9007199254740993' would be rounded")
    assert shell(fit).rows[3][0] == "9007199254740993"
    shell(f"{fit} -o out.parquet --suffix _filled")
    assert pq.read_table(shell / "out.parquet")["n"][2].as_py() == 2**53 + 1
    for table in (frame, pa.table(frame)):
        with pytest.raises(xformcli.DataError, match="column 'n': '9007199254740993' would be"):
            xformcli.fit(table, missing={"n": "regression"}).apply(table)


@pytest.mark.parametrize(
    ("cell", "kept"),
    [
        ("602214076000000000000000", 6.02214076e23),
        ("1.2345678901234568E+20", 1.2345678901234568e20),
        ('"$9,007,199,254,740,992.00"', 2.0**53),
        ("9007199254740993.0", None),
        ('"9,007,199,254,740,993"', None),
    ],
)
def test_rounding_is_judged_by_the_digits_written(shell, cell, kept):
    shell.write("in.csv", f"x,y\n{cell},1\nNA,2\n1.5,3\n")
    fit = "fit in.csv -m constant:value=0 x -o out.parquet"
    if kept is None:
        shell.fails(fit, "row 1", "would be rounded")
    else:
        shell(fit)
        assert pq.read_table(shell / "out.parquet")["x"].to_pylist() == [kept, 0, 1.5]


def test_nanosecond_stamps_stay_whole_around_their_median(shell):
    start = 1_700_000_000 * 10**9
    result = through(shell, pa.table({"x": [start + 1, None, start + 3]}), "-m median x")
    assert result["x"].to_pylist() == [start + 1, start, start + 3]


def test_pandas_metadata_stays_true(shell):
    frame = pd.DataFrame(
        {
            "x": pd.array([1, 2, 5, None], "Int64"),
            "k": pd.Categorical(list("aabb")),
        },
        index=[9, 7, 8, 1],
    )
    result = through(shell, pa.Table.from_pandas(frame), "-t minmax * -m drop x").to_pandas()
    pd.testing.assert_frame_equal(result, frame[:3].assign(x=[0, 0.25, 1]))


@pytest.mark.parametrize("cells", ["1,-999,3", "1,NA,3", "1.5,-999,3"])
def test_gaps_that_are_kept_are_null_from_csv(shell, cells):
    first, gap, last = cells.split(",")
    rows = f"a,x\n{first},1\n{gap},2\n{last},3\n"
    shell("fit -m keep a --na -999 -o o.parquet", rows)
    assert pq.read_table(shell / "o.parquet")["a"].to_pylist() == [float(first), None, 3]
    shell("fit -m keep a --na -999 --invalid missing -o o.parquet", rows)
    assert pq.read_table(shell / "o.parquet")["a"].to_pylist() == [float(first), None, 3]


def test_a_csv_column_gets_a_type_only_if_nothing_is_lost(shell):
    columns = {
        "x": ("1", "2", pa.float64()),
        "whole": ("1582218195625938945", "", pa.int64()),
        "real": ("1.10", "2", pa.float64()),
        "day": ("2020-02-29", "2021-01-01", pa.date32()),
        "truth": ("true", "False", pa.bool_()),
        "zeros": ("007", "1", pa.string()),
        "long": ("18446744073709551617", "1", pa.string()),
        "mixed": ("9007199254740993", "0.5", pa.string()),
        "digits": ("0.12345678901234567891", "1", pa.string()),
        "country": ("NA", "1", pa.string()),
    }
    *rows, types = zip(*columns.values(), strict=True)
    shell("fit -t minmax x -o o.parquet", "\n".join(map(",".join, [columns, *rows])))
    assert pq.read_schema(shell / "o.parquet").types == list(types)


def test_a_late_cell_decides_the_type(shell):
    shell("fit -t minmax x -o o.parquet", "x,k\n" + "1,1\n" * 700_000 + "2,007\n")
    assert pq.read_table(shell / "o.parquet")["k"][-1].as_py() == "007"


def test_apply_gives_the_fitted_types_and_never_alters_a_value(shell):
    shell("fit -t minmax x -o o.parquet -p p.json", "x,a,b,c\n1,0.5,u,1\n2,1,v,2\n")
    errors = shell("apply -p p.json -o o.parquet", "x,a,b,c\n1,3,4,2.5\n").errors
    result = pq.read_table(shell / "o.parquet")
    assert result.to_pylist() == [{"x": 0, "a": 3, "b": "4", "c": 2.5}]
    assert result["a"].type == pa.float64()
    assert "'c' is written as double" in errors


def test_parquet_flows_through_pipes(shell):
    packed = shell("fit -t minmax x --to parquet", "x\n1\n3\n").data
    assert shell("fit -t zscore x", packed).text == "x\n-1.0\n1.0\n"


def test_a_column_whose_mark_is_in_doubt_stays_text(shell):
    shell("fit -t minmax x -o o.parquet", "x;sure;unsure\n1;1,5;1,234\n2;2,25;12,500\n")
    assert pq.read_table(shell / "o.parquet").to_pylist()[0] == {
        "x": 0,
        "sure": 1.5,
        "unsure": "1,234",
    }


def test_repeated_csv_names_become_readable_parquet(shell):
    assert "'_3'" in shell("fit -t minmax x -o o.parquet", "x,,\n1,,\n2,,a\n").errors
    assert list(pd.read_parquet(shell / "o.parquet")) == ["x", "", "_3"]


def test_a_fill_keeps_the_order_of_categories(shell):
    grades = pd.Categorical(["high", "low", None, "low"], ["low", "mid", "high"], ordered=True)
    result = through(shell, pa.table({"c": grades}), "-m mode c").to_pandas()["c"]
    pd.testing.assert_series_equal(result, pd.Series(grades, name="c").fillna("low"))


def test_string_views_can_be_dropped_from_and_filled(shell):
    table = pa.table({"x": [1, None, 3, 4], "s": pa.array(["a", "b", None, "a"], pa.string_view())})
    assert through(shell, table, "-m drop x -m mode s")["s"].to_pylist() == ["a"] * 3


def test_the_mode_of_long_integers_is_exact(shell):
    table = pa.table({"a": [2**60 + 1, None, 2**60 + 1, 2**60 + 2]})
    assert through(shell, table, "-m mode a")["a"][1].as_py() == 2**60 + 1


def test_periods_and_durations_are_not_measurements(shell):
    frame = pd.DataFrame({0: [1.0, 2, 4], 1: pd.period_range("2020-01", periods=3, freq="M")})
    frame[2] = pd.to_timedelta([1, 2, 3], "s").as_unit("s")
    result = through(shell, pa.Table.from_pandas(frame), "-t minmax * --suffix _t").to_pandas()
    assert list(result) == ["0", "0_t", "1", "2"]
    assert shell("fit in.parquet").rows[1][2] == "1s"


def test_a_fill_that_its_column_cannot_hold_is_refused(shell):
    codes = pa.array([*range(128), None], pa.int8())
    labels = pa.DictionaryArray.from_arrays(codes, [str(n) + "x" for n in range(128)])
    pq.write_table(pa.table({"e": labels, "n": codes.cast("int64")}), shell / "in.parquet")
    shell.fails("fit in.parquet -m constant:value=new e -o o.parquet", "one category more")
    shell.fails(f"fit in.parquet -m constant:value={2**53 + 1} n -o o.parquet", "more digits")


@pytest.mark.parametrize(("rule", "ages"), [("median", [1, 2]), ("drop", [1]), ("keep", [1, None])])
def test_a_word_for_a_gap_does_not_change_a_selected_columns_type(shell, rule, ages):
    shell(f"fit -m {rule} age -p p.json -o a.parquet", "x,age\na,1\nb,2\nc,3\n")
    result = shell("apply -p p.json -o b.parquet", "x,age\na,1\nb,NA\n")
    column = pq.read_table(shell / "b.parquet")["age"]
    assert (column.type, column.to_pylist()) == (pa.int64(), ages)
    assert "written as" not in result.errors
