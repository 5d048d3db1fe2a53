"""No row is lost or invented: lines that look like something else stop `fit`."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xformcli.cli import main

HEADER, ROWS = "name,x,y\n", ["ann,1.5,10\n", "bob,2.5,20\n", "cy,5.5,30\n", "di,2.5,40\n"]
BODY = "".join(ROWS)
FIT = "fit -t zscore * -p p.json"
NOT_ROWS = {
    "units": (HEADER + ",kg,m\n" + BODY, 2, "--header-rows 2"),
    "years as units": (HEADER + ",2020,2021\n" + BODY, 2, "--header-rows 2"),
    "scales as units": (HEADER + ",£000,1e-3\n" + BODY, 2, "--header-rows 2"),
    "dashes as units": (HEADER + ",-,-\n" + BODY, 2, "--header-rows 2"),
    "all of a kind": (HEADER + BODY + "All staff,12,100\n", 6, "--skip-footer 1"),
    "a total that is a mean": (HEADER + BODY + "Total,3,25\n", 6, "--skip-footer 1"),
    "a sentence": (HEADER + BODY + "Figures may not sum due to rounding,,\n", 6, "--skip-footer 1"),
    "more headers": (HEADER + "Ticker,ABC,ABC\nKind,open,close\n" + BODY, 2, "--header-rows 3"),
    "a total first": (HEADER + "Total,12,100\n" + BODY, 2, "--header-rows 2"),
    "a total of more rows": (HEADER + "Total,13,170\n" + BODY, 2, "--header-rows 2"),
    "a total last": (HEADER + BODY + "Grand total,12,100\n", 6, "--skip-footer 1"),
    "a mean last": (HEADER + BODY + "Average,3,25\n", 6, "--skip-footer 1"),
    "a total and a note": (HEADER + BODY + "TOTAL,12,\n\nSource: me\n", 6, "--skip-footer 3"),
    "a padded note": (HEADER + BODY + ",,\nAll figures are in dollars,,\n", 7, "--skip-footer 1"),
    "a note with commas": (HEADER + BODY + "Source: Bank, table, 2020\n", 6, "--skip-footer 1"),
    "a preamble": ("Report,,\nSite:,Oslo,\nLat:,59.9,\n,,\n" + HEADER + BODY, 5, "--skip 4"),
}


def rows_fitted(shell):
    return shell.params()["columns"]["x"]["profile"]["rows"]


@pytest.mark.parametrize("kind", NOT_ROWS)
def test_fit_stops_and_apply_remembers_the_flag(shell, kind):
    text, line, flag = NOT_ROWS[kind]
    shell.fails(FIT, f"line {line}:", flag, "--as-is", stdin=text)
    clean = shell(FIT, HEADER + BODY).data
    assert shell(f"{FIT} {flag}", text).data == clean
    assert shell("apply -p p.json", text).data == clean
    assert shell("apply -p p.json", HEADER + BODY).data == clean


@pytest.mark.parametrize("kind", ["units", "a total first", "a total last", "a padded note"])
def test_as_is_takes_the_line_as_a_row_wherever_its_file_lies(shell, kind):
    shell.write("in/a.csv", HEADER + BODY)
    shell.write("in/b.csv", NOT_ROWS[kind][0])
    shell.fails("fit in -t zscore x", "b.csv", "--as-is")
    shell("fit in -t zscore x -p p.json --as-is --invalid missing")
    assert rows_fitted(shell) == 9


def test_a_later_file_loses_only_lines_like_those_that_were_skipped(shell):
    shell(f"{FIT} --header-rows 2 --skip-footer 1", HEADER + "Total,12,100\n" + BODY + "bob,1,1\n")
    later = shell("apply -p p.json", HEADER + "Total,9,9\nTotale,1,1\nbob,1,2\n")
    assert [row[0] for row in later.rows[1:]] == ["Totale", "bob"]


def test_an_index_name_under_two_headers_is_counted(shell):
    text = "Price,Close\nTicker,ABC\nDate,\n2024-01-01,10.5\n2024-01-02,9.5\n2024-01-03,11.5\n"
    shell.fails(FIT, "--header-rows 3", stdin=text)
    assert shell(f"{FIT} --header-rows 3", text).frame["Close"][0] == 0
    assert len(shell("apply -p p.json", text.replace("ABC", "XYZ")).frame) == 3


@pytest.mark.parametrize("label", ["Subtotal", "Total", "All"])
def test_subtotals_are_settled_by_fit_where(shell, label):
    text = f"{HEADER}{ROWS[0]}{ROWS[1]}{label},4,30\n{ROWS[2]}{ROWS[3]}{label},8,70\n"
    hint = re.search(r"--fit-where \S+", shell.fails(FIT, "line 4:", "--as-is", stdin=text))[0]
    assert len(shell(f"{FIT} {hint}", text).frame) == 6
    assert rows_fitted(shell) == 4


@pytest.mark.parametrize("name", ["Total", "Total Recall", "All", "Notes: none"])
def test_a_name_like_a_total_is_a_row_if_nothing_adds_up_to_it(shell, name):
    shell(FIT, f"{HEADER}{ROWS[0]}{ROWS[1]}{name},7,1\n{ROWS[2]}{ROWS[3]}")
    assert rows_fitted(shell) == 5


@pytest.mark.parametrize(
    ("line", "phrase"), [(HEADER, "header stands here again"), ("Note: see below,,\n", "a note")]
)
def test_a_header_or_a_note_in_the_middle_stops_fit(shell, line, phrase):
    shell.fails(FIT, "line 6:", phrase, stdin=HEADER + BODY + line + BODY)


@pytest.mark.parametrize("last", ["Printed T-shirt 2024,", "Note: arrived late,NA", "Source: x,"])
def test_apply_takes_every_line_of_the_right_width(shell, last):
    shell("fit -m median price -p p.json", "item,price\nMug,5\nPen,7\n")
    assert shell("apply -p p.json", f"item,price\nMug,5\n{last}\n").frame["price"].tolist() == [
        5,
        6,
    ]


def test_a_row_of_separators_among_numbers_alone_must_be_settled(shell):
    text, fit = "a,b\n1,2\n,\n3,5\n", "fit -m median a,b -p p.json"
    shell.fails(fit, "line 3", "--as-is", "--skip-empty-rows", stdin=text)
    for flag, rows in (("--as-is", 3), ("--skip-empty-rows", 2)):
        assert len(shell(f"{fit} {flag}", text).frame) == rows
        assert len(shell("apply -p p.json", text).frame) == rows
    for labelled in ("id,b\n1,2\n,\n3,5\n", "a,b\nu,2\n,\nv,5\n"):
        assert len(shell("fit -m median b", labelled).frame) == 2


def test_a_row_of_gaps_is_written_so_that_it_stays_a_row(shell):
    written = shell("fit -t minmax x,y -p p.json", "x,y\n1.5,2.5\nNA,NA\n3.5,4.5\n")
    assert written.text == 'x,y\n0.0,0.0\n"",\n1.0,1.0\n'
    assert len(shell("invert -p p.json", written.data).rows) == 4


@pytest.mark.parametrize("flags", ["--no-header", "--no-header --skip 0"])
def test_a_blank_first_line_of_one_column_is_a_gap(shell, flags):
    assert shell(f"fit {flags} -m mean column1", "\n1\n3\n").text == "2\n1\n3\n"


def test_decimal_commas_in_a_comma_file_are_not_row_names(shell):
    shell.fails("fit -t zscore price", "3 cells where 2", stdin="name,price\na,1,5\nb,2,25\n")


def spelled(value, mark, style):
    text = f"{value:,.2f}".rstrip("0").rstrip(".") if "grouped" in style else f"{value:g}"
    text = text.translate(str.maketrans(",.", ".,")) if mark == "," else text
    if "accounting" in style:
        return f" {text} " if value else " -   "
    return f"{text}%" if "percent" in style else f"€{text}" if "currency" in style else text


LABELS = ["Mug", "Printed T-shirt 2024", "Note: late", "#1", "Source", "a, b", "007", ""]
untidy = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "mark": st.sampled_from(".,"),
        "style": st.sampled_from(["", "grouped", "percent", "grouped currency", "accounting"]),
        "title": st.sampled_from(["", "Sales report\n\n"]),
        "units": st.booleans(),
        "foot": st.sampled_from(["", "\n", "\nSource: the annual survey\n"]),
        "end": st.sampled_from(["\n", "\r\n"]),
        "rows": st.lists(
            st.tuples(
                st.sampled_from(LABELS),
                st.sampled_from([None, 0, 5, 2500, 1234.5, 980.25, 1.234, 12000]),
            ),
            max_size=6,
        ),
    }
)


def test_apply_on_any_split_gives_the_rows_that_fit_wrote_or_an_error(tmp_path, capfd):
    outcomes = []

    def run(command, text, *flags):
        (tmp_path / "in").write_text(text, newline="")
        paths = [str(tmp_path / name) for name in ("in", "p.json", "out")]
        if main([command, paths[0], "-q", "-p", paths[1], "-o", paths[2], *flags]):
            assert capfd.readouterr().err.startswith("xform: error: ")
            return None
        return (tmp_path / "out").read_text()

    @given(untidy, st.data())
    @settings(max_examples=80)
    def check(file, data):
        def text(rows, with_extras):
            written = io.StringIO()
            units = [("", "kg")] if file["units"] and with_extras else []
            cells = [
                (k, "NA" if x is None else spelled(x, file["mark"], file["style"])) for k, x in rows
            ]
            writer = csv.writer(written, delimiter=file["delimiter"], lineterminator=file["end"])
            writer.writerows([("item", "x"), *units, *cells])
            title, foot = (file["title"], file["foot"]) if with_extras else ("", "")
            return title + written.getvalue() + foot

        def numbers(output):
            _, *lines = csv.reader(io.StringIO(output), delimiter=file["delimiter"])
            return [(k, float(x.replace(",", "."))) for k, x in lines]

        rows = [("Pen", 3.5), ("Cup", 7), *file["rows"]]
        flags = ["--header-rows", "2"] if file["units"] else []
        fitted = run("fit", text(rows, True), "-t", "zscore", "x", "-m", "median", "x", *flags)
        expected = numbers(fitted)
        assert [k for k, _ in expected] == [k for k, _ in rows]
        cut = data.draw(st.integers(1, len(rows) - 1))
        for start, stop in [(0, cut), (cut, len(rows)), *((at, at + 1) for at in range(len(rows)))]:
            applied = run("apply", text(rows[start:stop], data.draw(st.booleans())))
            outcomes.append(applied is not None)
            assert applied is None or numbers(applied) == expected[start:stop]

    check()
    assert np.mean(outcomes) > 0.95  # errors must not be the usual way out


@pytest.mark.parametrize("title", ["Heathrow, London\n\n", "# Mauna Loa, Hawaii\n# see notes\n"])
def test_a_comma_in_a_title_does_not_make_an_aligned_table_a_note(shell, title):
    table = "year  x\n1959  5.5\n1960  6.5\n"
    assert shell("fit -t zscore x", title + table).data == shell("fit -t zscore x", table).data


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,note,x\nAnn,ok,1\nBob,ok,2\nMary Jane van Dyke,absent\n", "2 cells"),
        ("id,k,x\n,,-\n1,a,5\n2,b,-\n3,c,7\n", "--header-rows 2"),
        ("n x\n1 200\n2 300\n3 450\n", "-d whitespace"),
        ("a,b,c,d,x\np,q,r,s,10\np,q,r,t,20\n,,,Total,30\n", "totals"),
        ("k,x\nA,10\nA Total,10\nB,20\nB Total,20\n", "totals"),
        ("k,x\na,12\nb,13\nNorth total,26\nc,11\nd,14\nSouth total,24\n", "totals"),
    ],
)
def test_a_line_in_doubt_stops_the_fit(shell, text, cause):
    shell.fails("fit -t zscore x", cause, stdin=text)


@pytest.mark.parametrize(
    ("text", "flag"),
    [NOT_ROWS["a total last"][::2], NOT_ROWS["units"][::2]],
)
def test_a_flag_for_one_file_does_not_cut_rows_from_another(shell, text, flag):
    shell.write("in/a.csv", text)
    shell.write("in/b.csv", HEADER + BODY)
    shell.fails(f"fit in -t zscore x {flag}", "b.csv", "looks like a row")
    shell.write("in/b.csv", text)
    shell(f"fit in -t zscore x -p p.json {flag}")
    assert rows_fitted(shell) == 8


def test_changed_units_are_not_skipped_as_those_of_the_fit(shell):
    shell("fit -t zscore x -p p.json --header-rows 2", "site,x\nname,m\nA,1\nB,3\n")
    shell.fails("apply -p p.json", "'cm'", stdin="site,x\nname,cm\nA,100\n")


def test_row_names_are_known_in_a_lone_row_that_ends_in_a_gap(shell):
    shell("fit -t zscore x -p p.json", "x\tw\n1\t170\t60\n2\t190\t\n")
    assert shell("apply -p p.json", "x\tw\n2\t190\t\n").text == "\tx\tw\n2\t1.0\t\n"


def test_a_stray_cell_in_a_lone_row_is_not_taken_for_a_row_name(shell):
    shell("fit -t zscore x -p p.json", "w\tx\n170\t60\n180\t70\n")
    shell.fails("apply -p p.json", "3 cells", stdin="w\tx\n170\t60\t5\n")


def test_a_condition_that_leaves_nothing_out_is_remarked_on(shell):
    assert "left no row out" in shell("fit -t zscore x --fit-where name!=Ann", HEADER + BODY).errors
    shell.fails(
        "fit -t zscore x --fit-where 'name!=ann and y<30'", "Repeat", stdin=HEADER + BODY, status=2
    )


def test_a_lone_cell_of_spaces_is_not_written_as_a_blank_line(shell):
    assert shell("fit -m drop-column x", "x,y\n1,a\n2,\n3, \n").text == 'y\na\n""\n" "\n'
