"""Many inputs, and folder output."""

import resource
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import TRAIN

PARTS = {"data/year=2023/a.csv": "x,k\n1,u\n2,v\n", "data/year=2024/a.csv": "k,x\nw,3.5\nz,5\n"}


@pytest.fixture
def parts(shell):
    clutter = dict.fromkeys(
        ["data/_SUCCESS", "data/year=2023/.a.csv.crc", "data/.hidden/b.csv"], "?"
    )
    for name, content in (PARTS | clutter).items():
        shell.write(name, content)


@pytest.mark.parametrize("inputs", ["data", "data/**/*.csv", " ".join(reversed(PARTS))])
def test_parts_are_one_table_in_sorted_order(shell, parts, inputs):
    assert (
        shell(f"fit {inputs} -t minmax x -p p.json").text
        == "x,k,year\n0.0,u,2023\n0.25,v,2023\n0.625,w,2024\n1.0,z,2024\n"
    )
    assert shell(f"inspect {inputs} --json").json["rows"] == 4
    assert shell(f"check {inputs} -p p.json --json").json["rows"] == 4


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_folder_fits_as_the_whole_table_does_and_reads_as_a_dataset(shell, kind):
    train = (
        pd.read_csv(TRAIN).drop(columns=["postcode", "opened"]).sort_values("region", kind="stable")
    )
    for region, part in train.groupby("region"):
        shell.write(f"data/region={region}/part.{kind}", part.drop(columns="region"))
    shell("fit data -o out/ --by region --to parquet")
    expected = shell(f"fit {shell.write('whole.csv', train)} --by region").frame
    regions = sorted(set(train["region"]))
    names = sorted(name for name in shell.files() if name.startswith("out") and "/." not in name)
    assert names == ["out.xform.json", *(f"out/region={each}/part.parquet" for each in regions)]
    query = (
        f"select * from read_parquet('{shell.folder}/out/**/*.parquet') order by region, account_id"
    )
    for result in (pd.read_parquet(shell / "out"), duckdb.sql(query).df()):
        assert result["region"].tolist() == expected["region"].tolist()
        np.testing.assert_allclose(
            result[["income", "profit"]], expected[["income", "profit"]], atol=1e-9
        )
    restored = shell("invert -p out.xform.json out").frame
    np.testing.assert_allclose(restored["profit"], train["profit"], atol=1e-7)


def test_integers_and_floats_mix_but_a_real_mismatch_names_the_file(shell):
    shell.write("data/a.parquet", pd.DataFrame({"x": [1, 2], "k": [1, 2]}))
    shell.write("data/b.parquet", pd.DataFrame({"k": [0.5], "x": [5.0]}))
    assert shell("fit data -t minmax x").frame.to_dict("list") == {
        "x": [0, 0.25, 1],
        "k": [1, 2, 0.5],
    }
    for odd in ({"x": [1], "k": ["text"]}, {"x": [1]}, {"x": [1], "k": [1], "more": [1]}):
        shell.write("data/c.parquet", pd.DataFrame(odd))
        shell.fails("fit data -t minmax x -o out/", "c.parquet")


@pytest.mark.parametrize("blank", [pa.nulls(2, pa.float64()), pa.array([np.nan] * 2)])
@pytest.mark.parametrize("note", ["text", True, [1], pd.Timestamp("2020-01-02")])
def test_a_part_with_no_value_in_a_column_takes_the_type_of_the_others(shell, blank, note):
    for name, notes in {"a": blank, "b": [note] * 2, "c": blank}.items():
        pq.write_table(pa.table({"x": [1, 2], "note": notes}), shell / f"{name}.parquet")
    shell("fit *.parquet -t minmax x -o out.pq")
    expected = [None, None, note, note, None, None]
    assert pq.read_table(shell / "out.pq")["note"].to_pylist() == expected


@pytest.mark.parametrize("floats", [pa.float32(), pa.float64()])
def test_decimals_mix_with_floats_only_if_no_digit_is_lost(shell, floats):
    def write(*decimals):
        k = pa.array([each and Decimal(each) for each in decimals], pa.decimal128(38, 18))
        pq.write_table(pa.table({"x": [1, 2, 3], "k": k}), shell / "a.parquet")

    pq.write_table(pa.table({"x": [5], "k": pa.array([0.5], floats)}), shell / "b.parquet")
    write("1234.57", None, "0")
    shell("fit a.parquet b.parquet -t minmax x -o out.parquet")
    assert pq.read_table(shell / "out.parquet")["k"].to_pylist() == [1234.57, None, 0, 0.5]
    write("1", None, "12345678901234567890.12")
    fit = "fit a.parquet b.parquet -t minmax"
    shell.fails(f"{fit} x -o out.parquet", "a.parquet, row 3, column 'k'", "would be rounded")
    assert Decimal(shell(f"{fit} x").rows[3][1]) == Decimal("12345678901234567890.12")
    shell(f"{fit} k -o out.parquet")
    assert pq.read_table(shell / "out.parquet")["k"][2].as_py() == 1


def test_a_folder_is_replaced_only_when_asked_and_only_if_it_is_ours(shell, parts):
    shell("fit data -t minmax x -o out/")
    shell.fails("fit data -t log x -o out/", "--overwrite")
    shell("fit data/year=2023 -t log x -o out/ --overwrite")
    assert sorted(path.name for path in (shell / "out").iterdir()) == [".xform-parts", "a.csv"]
    shell.write("out/notes.txt", "mine")
    shell.fails("fit data -t log x -o out/ --overwrite", "did not write")
    shell.fails("fit data -t log x -o data/ --overwrite", "holds an input", status=2)


def test_a_fault_in_the_last_part_leaves_no_folder(shell, parts):
    shell("fit data -t log x -p p.json")
    shell.write("data/year=2025/a.csv", "x,k\n1,u\n-1,v\n")
    shell.fails("apply -p p.json data -o out/", "year=2025/a.csv, row 2")
    assert not (shell / "out").exists()


def test_thousands_of_files_with_few_open_at_once(shell):
    for number in range(5000):
        shell.write(f"data/{number:04}.csv", f"x,k\n{number},u\n")
    shell(
        "fit data -t minmax x -o out/",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
    )
    assert (shell / "out/4999.csv").read_text() == "x,k\n1.0,u\n"
    assert len(list((shell / "out").glob("*.csv"))) == 5000


def test_one_partition_supplies_its_key_when_the_fit_needs_it(shell, parts):
    shell("fit data -t minmax x --by year -p p.json")
    assert shell("apply -p p.json data/year=2024").rows[1] == ["w", "0.625", "2024"]
    assert shell("fit data/year=2024 -t minmax x").rows[0] == ["k", "x"]


def test_each_part_keeps_its_own_metadata(shell):
    (shell / "data").mkdir()
    for name in "ab":
        pq.write_table(
            pa.table({"x": [1.5]}, metadata={"sensor": name}), shell / f"data/{name}.parquet"
        )
    shell("fit data -t log x -o out/")
    assert pq.read_schema(shell / "out/b.parquet").metadata == {b"sensor": b"b"}


def test_parts_may_differ_in_a_trailing_separator(shell):
    shell.write("_1.csv", "k,x\nq,1\n")
    shell.write("_2.csv", "k,x\nr,2,\n")
    assert shell("fit _*.csv -t minmax x").text == "k,x\nq,0.0\nr,1.0\n"


def merged(shell, frames, rules="-t zscore x"):
    for at, frame in enumerate(frames):
        (shell / "p").mkdir(exist_ok=True)
        is_polars = isinstance(frame, pl.DataFrame)
        (frame.write_parquet if is_polars else frame.to_parquet)(shell / f"p/{at}.parquet")
    shell(f"fit p {rules} -o m.parquet")
    return shell / "m.parquet"


def test_parts_whose_enums_differ_keep_every_value(shell):
    parts = [
        pl.DataFrame({"x": [1.0, 2], "e": pl.Series(list(pair), dtype=pl.Enum(list(pair)))})
        for pair in ("ab", "cb")
    ]
    assert pl.read_parquet(merged(shell, parts))["e"].to_list() == list("abcb")


def test_periods_of_different_units_are_not_merged(shell):
    for unit in "MD":
        periods = pd.period_range("2020", periods=2, freq=unit)
        shell.write(f"p/{unit}.parquet", pd.DataFrame({"x": [1.0, 2], "p": periods}))
    shell.fails("fit p -t zscore x -o m.parquet", "'p' has another type or unit")


def test_widened_integers_with_gaps_keep_their_digits_in_pandas(shell):
    ids = pd.array([1, None], "Int32"), pd.array([2**60 + 3, None], "Int64")
    parts = [pd.DataFrame({"x": [1.0, 2], "n": each}) for each in ids]
    assert pd.read_parquet(merged(shell, parts))["n"].tolist() == [1, pd.NA, 2**60 + 3, pd.NA]


def test_merged_row_groups_may_have_more_categories_than_either(shell):
    labels = [[f"{letter}{n}" for n in range(100)] for letter in "ab"]
    parts = [pd.DataFrame({"x": 1.0, "e": pd.Categorical(each)}) for each in labels]
    path = merged(shell, parts, "-m drop x")
    for read in (pd.read_parquet, pl.read_parquet):
        assert list(read(path)["e"]) == labels[0] + labels[1]


@pytest.mark.parametrize("later", [pd.RangeIndex(9, 3, -2), pd.Index([9, 4, 5])])
def test_consecutive_ids_in_a_pandas_index_stay_with_their_rows(shell, later):
    indexes = pd.RangeIndex(101, 104), later
    parts = [pd.DataFrame({"x": [1, None, 2]}, each.rename("id")) for each in indexes]
    result = pd.read_parquet(merged(shell, parts, "-m drop x"))
    assert (result.index.name, result.index.tolist()) == ("id", [101, 103, 9, 5])
    result = pd.read_parquet(merged(shell, parts, "-t minmax *"))
    assert result["x"].dropna().to_dict() == {101: 0, 103: 1, 9: 0, 5: 1}
    assert shell("fit p/0.parquet -m drop x").text == "x,id\n1,101\n2,103\n"


@pytest.mark.parametrize("rule", ["-t zscore k", "-m median k", "-m drop-column k"])
def test_a_folder_key_that_the_files_hold_too_is_not_changed_in_a_folder(shell, rule):
    frame = pl.DataFrame({"k": [2, 2, 7, None], "x": [1.0, 2, 3, 5]})
    frame.write_parquet(shell / "in", partition_by="k")
    shell.fails(f"fit in {rule} -o out/", "'k' names folders", status=2)
    shell("fit in -o out/ -p p.json")
    assert list(shell.params()["columns"]) == ["x"]


def test_a_named_range_index_in_only_some_parts_is_left_out(shell):
    parts = [pd.DataFrame({"x": [0.0, 4]}, pd.RangeIndex(2, name=name)) for name in ("id", None)]
    result = pd.read_parquet(merged(shell, parts, "-t minmax x"))
    assert result.to_dict("list") == {"x": [0, 1, 0, 1]}


def test_nested_enums_that_differ_are_not_merged(shell):
    for name in "ab":
        column = pl.Series([[name]], dtype=pl.List(pl.Enum([name])))
        pl.DataFrame({"x": [1.0], "e": column}).write_parquet(shell / f"{name}.parquet")
    shell.fails("fit a.parquet b.parquet -t zscore x -o m.parquet", "'e' has another type")
