"""Decimal marks, units and codes for missing: `apply` reads as `fit` read."""

import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import OneColumn

import xformcli
from xformcli.cli import main
from xformcli.passes import types

AS_READ = "-t zscore:mean=0,std=1 x -p p.json"


def values(result, delimiter=","):
    lines = result.text.splitlines()[1:]
    cells = [line.partition(delimiter)[2].strip('"') for line in lines]
    return [float(cell.replace(",", ".")) if cell else None for cell in cells]


def column(*cells, delimiter=","):
    return f"k{delimiter}x\n" + "".join(f'a{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize("delimiter", ["\t", ";", "|", ","])
def test_a_lone_row_is_read_with_the_mark_that_fit_found(shell, delimiter):
    shell(f"fit {AS_READ}", column("1.234,50", "2.500", "980,25", delimiter=delimiter))
    lone = column("2.500", delimiter=delimiter)
    assert values(shell("apply -p p.json", lone), delimiter) == [2500]
    assert values(shell("apply -p p.json --decimal .", lone), delimiter) == [2.5]
    proved = column("2.500", "0.5", delimiter=delimiter)
    assert values(shell("apply -p p.json", proved), delimiter) == [2.5, 0.5]


def test_a_given_mark_is_remembered_for_files_of_that_dialect_alone(shell):
    text = column("2.500", "3.100", delimiter="\t")
    fitted = shell(f"fit {AS_READ} --decimal ,", text)
    assert values(fitted, "\t") == [2500, 3100]
    assert shell("apply -p p.json", text).data == fitted.data
    assert values(shell("apply -p p.json", "k,x\na,2.500\n")) == [2.5]
    shell.fails("apply -p p.json", "'2.500'", "--decimal", stdin="k|x\na|2.500\n")


def test_each_file_of_a_folder_has_its_own_mark(shell):
    shell.write("in/a.csv", "k;x\na;1,5\nb;2,25\n")
    shell.write("in/b.csv", "k,x\nc,1.500\nd,2.250\n")
    assert values(shell(f"fit in {AS_READ}"), ";") == [1.5, 2.25, 1.5, 2.25]
    shell.write("in/c.csv", "k;x\ne;1.500\n")
    shell.fails(f"fit in {AS_READ}", "c.csv", "--decimal")
    shell.write("in/c.csv", "k;x\ne;1.500\nf;0.5\n")
    shell(f"fit in {AS_READ}")
    shell.fails("apply -p p.json", "--decimal", stdin="k;x\ne;1.500\n")


def test_proof_far_from_the_doubtful_cell_settles_it(shell):
    whole = "a;1\n" * 500_000
    shell.write("in.csv", f"k;x\n{whole}a;1,234\n{whole}a;0,5\n")
    shell(f"fit in.csv {AS_READ} --params-only")
    assert shell.params()["columns"]["x"]["range"] == [0.5, 1.234]


def test_predictions_are_never_taken_to_group_thousands(shell):
    shell(f"fit {AS_READ}", "k;x\na;1,5\nb;2,25\n")
    shell.fails("invert -p p.json --as pred=x", "'1.234'", "--decimal", stdin="k;pred\na;1.234\n")
    assert values(shell("invert -p p.json --as pred=x", "k;pred\na;1,234\n"), ";") == [1.234]


def test_numbers_in_options_follow_the_rules_for_cells(shell):
    text = "k;x\na;9,999\nb;9999\nc;2,5\n"
    for flag in ("--decimal ,", ""):
        rules = f"{AS_READ} {flag} --na 9,999 -m constant:value=1,250 x"
        assert values(shell(f"fit {rules}", text), ";") == [1.25, 9999, 2.5]
    assert values(shell("apply -p p.json", "k,x\na,9.999\nb,9999\n")) == [1.25, 9999]
    for option in ("--na 9,999", "-m constant:value=1,250 x"):
        shell.fails(f"fit {AS_READ} {option}", "--decimal", stdin="k,x\na,1\nb,2\n", status=2)


@pytest.mark.parametrize("rule", ["-t zscore x", "-t zscore *"])
@pytest.mark.parametrize("cells", [("12%", "15", "3%"), ("$1", "€2", "$4"), ("$5", "4%", "$1")])
def test_mixed_units_stop_a_fit(shell, rule, cells):
    shell.fails(f"fit {rule}", "row 2", "other units", stdin=column(*cells))


@pytest.mark.parametrize(
    ("fitted", "same", "changed"),
    [("${}", "12", "¥12"), ("{}%", "0", "12"), ("{}", "$12", "12%"), ("{} €", "€12", "12%")],
)
def test_changed_units_stop_apply(shell, fitted, same, changed):
    shell(f"fit {AS_READ}", column(*map(fitted.format, (5, 12, 0))))
    shell("apply -p p.json", column(same))
    shell.fails("apply -p p.json", repr(changed), "other units", stdin=column(changed))


def test_a_sign_is_the_same_in_any_encoding(shell):
    shell(f"fit {AS_READ}", column("€5", "€7").encode("cp1252"))
    assert values(shell("apply -p p.json", column("€6"))) == [6]


def test_a_fill_among_percentages_is_a_percentage(shell):
    filled = shell("fit -m median x --na -99", "k,x\na,7%\nb,-99\nc,12.5%\nd,14%\n")
    assert filled.rows[2] == ["b", "12.5%"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((" $1,200.00 ", " $-   ", " $300.00 "), [1200, 0, 300]),
        ((" 1.200,50 € ", " -   € ", " 3,00 € "), [1200.5, 0, 3]),
        ((" 1,200.00 ", " -   ", " 300.00 "), [1200, 0, 300]),
        ((" 12 ", " - ", " 3 "), [12, 0, 3]),
        (("12", " - ", "3"), [12, None, 3]),
        ((" 12", " -", " 3"), [12, None, 3]),
    ],
)
def test_an_accounting_dash_is_zero_even_alone(shell, cells, expected):
    assert values(shell(f"fit {AS_READ}", column(*cells))) == expected
    assert values(shell("apply -p p.json", column(cells[1]))) == expected[1:2]


def with_code(code, rows=20):
    return column(*np.linspace(0.5, 30, 200).round(2), *[code] * rows)


@pytest.mark.parametrize("code", ["-9999.9", "-999", "-7999", "-9900", "-200", "99999", "-999.25"])
def test_an_unmistakable_code_stops_fit_until_it_is_settled(shell, code):
    shell.fails(f"fit {AS_READ}", f"--na {code}", "--as-is", "'x'", stdin=with_code(code))
    assert values(shell(f"fit {AS_READ} --na {code}", with_code(code)))[199:] == [30] + [None] * 20
    assert values(shell(f"fit {AS_READ} --as-is", with_code(code)))[-1] == float(code)


def test_a_small_code_among_small_values_stops_fit(shell):
    text = column(*np.linspace(0.2, 1.3, 70).round(2), *["-9.99"] * 25)
    shell.fails(f"fit {AS_READ}", "--na -9.99", stdin=text)


def test_less_certain_codes_get_a_notice(shell):
    pair = with_code("9999998") + "a,9999999\n" * 9
    errors = shell(f"fit {AS_READ}", pair).errors
    assert "--na 9999998" in errors
    assert "--na 9999999" in errors
    assert "--na -9999" in shell(f"fit {AS_READ}", with_code("-9999", rows=1)).errors
    assert "--na" not in shell(f"fit {AS_READ}", column(*range(-99, 100), *[-99] * 9)).errors


def test_a_rule_can_add_a_token_for_its_own_columns(shell):
    text = "x,y\n0,0\n2,2\nlost,4\n4,9\n"
    expected = "x,y\n3,0\n2,2\n3,4\n4,9\n"
    assert shell("fit -m mean:na=0,na=lost x -m mean y -p p.json", text).text == expected
    assert shell("apply -p p.json", text).text == expected


def test_invalid_missing_blanks_and_counts_text(shell):
    shell("fit -t log x -m keep y -p p.json", "x,y\n1,1\n2,2\n")
    bad = "x,y,k\noops,1,a\n1,?!,b\n"
    shell.fails("apply -p p.json", "'oops'", stdin=bad)
    assert shell("apply -p p.json --invalid missing", bad).text == "x,y,k\n,1,a\n0.0,,b\n"
    filled = shell("fit -m mean x --invalid missing", "x,k\n1,a\n2,b\n6,c\noops,d\n")
    assert filled.rows[-1] == ["3", "d"]
    shell.fails("apply -p p.json --invalid missing", "decimal mark", stdin='x,y\n1.5,1\n"2,5",1\n')


def test_a_censored_value_is_not_called_missing(shell):
    errors = shell.fails("fit -t log x", "'<0.05'", "censored", stdin=column("1", "2", "<0.05"))
    assert "--na" not in errors


@pytest.mark.parametrize("rule", ["quantile", "quantile:bins=4", "log+quantile"])
@pytest.mark.parametrize("narrow", [np.float32, np.float16])
def test_a_narrow_float_lands_on_the_tie_that_it_had(rule, narrow):
    x = np.repeat([0.7, 0.8, 0.9, 10 / 9], [12, 2, 2, 4])
    fit = OneColumn(rule, x)
    result = fit.fitted.apply(pa.table({"x": x.astype(narrow)}))["x"]
    inner = 0.01 if "+" in rule else 0  # a later step's knots are met only to rounding
    np.testing.assert_allclose(result, fit(x), atol=inner)
    np.testing.assert_array_equal(np.array(result)[[0, -1]], fit(x)[[0, -1]])


def two_groups(first, second):
    return pd.DataFrame({"g": [first] * 10 + [second] * 10, "x": [*range(10), *range(100, 110)]})


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("keys", [("3.1", "3.10"), ("01", "1")])
def test_different_strings_are_different_groups(shell, kind, keys):
    shell(f"fit {shell.write(f'in.{kind}', two_groups(*keys))} -t minmax x --by g -o o.parquet")
    assert pq.read_table(shell / "o.parquet")["x"].to_pylist() == [at / 9 for at in range(10)] * 2
    restored = shell("invert -p o.parquet.xform.json o.parquet").frame
    np.testing.assert_allclose(restored["x"], two_groups(*keys)["x"])


@pytest.mark.filterwarnings("ignore:.*whole table")
def test_keys_match_by_meaning_unless_both_are_strings():
    fitted = xformcli.fit(two_groups("01", "3.1"), {"x": "minmax"}, by="g")
    assert fitted.apply(two_groups(1, 3.1))["x"].tolist() == [at / 9 for at in range(10)] * 2
    assert fitted.apply(two_groups("1", "3.10"))["x"][9] == 9 / 109
    numbered = xformcli.fit(two_groups(1, 2), {"x": "minmax"}, by="g")
    assert numbered.apply(two_groups("01", "02"))["x"][9] == 1


def test_a_lone_column_keeps_its_mark_though_it_shows_no_delimiter(shell):
    shell(f"fit {AS_READ}", "x\n1.234,5\n2.500\n")
    assert shell("apply -p p.json", "x\n2.500\n").rows[1] == ["2500,0"]


def test_decimal_commas_anywhere_put_a_point_in_doubt(shell):
    shell.write("in/a.tsv", "k\tx\na\t1.234,5\n")
    shell.write("in/b.tsv", "k\tx\nc\t1.500\n")
    shell.fails("fit in -t zscore x", "b.tsv", "--decimal")
    late = "k\tx\ty\n" + "a\t1.500\t1\n" * 2000 + "b\t987\t1,5\n"
    shell.fails("fit -t zscore x,y", "'1.500'", "--decimal", stdin=late)
    shell("fit -t zscore x,y -p p.json", "k\tx\ty\na\t1,5\t100\nb\t2,5\t900\n")
    shell.fails("apply -p p.json", "'1.200'", "--decimal", stdin="k\tx\ty\na\t2\t1.200\n")


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_accounting_dash_is_zero_in_a_file_of_its_own(shell, jobs):
    shell.write("in/a.csv", "k,x\na, -   \n")
    shell.write("in/b.csv", "k,x\nb,(5.00)\nc, 7.00 \n")
    assert values(shell(f"fit in {AS_READ} -j {jobs}")) == [0, -5, 7]


@pytest.mark.parametrize("code", ["-5555", "9,96921e36", "-9,999"])
def test_the_flag_that_a_code_suggests_removes_it(shell, code):
    text = "k;x\n" + "".join(f"a;{f'{at % 7},0' if at % 10 else code}\n" for at in range(100))
    flag = re.search(r"--na \S+", shell.fails("fit -t zscore x", "code", stdin=text))[0]
    assert values(shell(f"fit {AS_READ} {flag}", text), ";")[:2] == [None, 1]


def test_a_late_code_gives_the_same_params_whatever_the_output(shell):
    shell.write("in.csv", "x,c\n" + "1.5,7\n2.5,8\n" * 20_000 + "3,007\n")
    for output in ("a.csv", "a.parquet"):
        shell(f"fit in.csv -t zscore x -o {output}")
    assert shell.params("a.csv.xform.json") == shell.params("a.parquet.xform.json")
    assert pq.read_table(shell / "a.parquet")["c"][-1].as_py() == "007"


def test_a_large_table_is_searched_for_types_only_if_they_may_be_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(types, "_ALWAYS_SEARCHED_BYTES", 0)
    source, params = tmp_path / "in.csv", tmp_path / "p.json"
    source.write_text("x,c\n" + "1.5,7\n2.5,8\n" * 20_000 + "3,0.5\n")
    typed, text = (["-o", str(tmp_path / name)] for name in ("a.parquet", "a.csv"))
    for output, kind in ((typed, "float64"), (["--params-only"], "float64"), (text, "int64")):
        assert (
            main(["fit", str(source), "-q", "-t", "zscore", "x", "-p", str(params), *output]) == 0
        )
        assert json.loads(params.read_text())["csv"]["types"] == {"c": kind}
    assert main(["apply", str(source), "-q", "-p", str(params), *typed]) == 0
    assert pq.read_table(typed[1])["c"][-1].as_py() == 0.5


@pytest.mark.parametrize("late", ["007.5", '"2.5"', "NA", " 2.5", ""])
def test_a_late_spelling_is_read_as_an_early_one_is(shell, late):
    rows = ["1.5,2.5,3.25"] * 3000 + ["4.5,1.25,0.5"] * 3000
    fits = []
    for at in (0, len(rows)):
        text = "\n".join(["a,b,c", *rows[:at], f"1.5,{late},2.5", *rows[at:], ""])
        shell("fit -t zscore * -p p.json --params-only", text)
        fits.append(shell.params()["columns"])
    assert fits[0] == fits[1]
    assert list(fits[0]) == (["a", "c"] if late == "007.5" else ["a", "b", "c"])


def test_a_kept_column_goes_to_parquet_as_numbers_and_nulls(shell):
    shell("fit -m keep a --na -999 -o a.parquet", "a,b\n1,x\nNA,y\n-999,z\n")
    assert pq.read_table(shell / "a.parquet")["a"].to_pylist() == [1, None, None]
