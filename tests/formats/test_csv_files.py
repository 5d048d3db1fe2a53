"""CSV files as people save them: the same numbers as a clean one, or a message."""

import bz2
import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CLEAN = "name,x,y\nann,1.5,10\nbob,2.5,20\ncy,5.5,30\n"
EXPECTED = {"min": 1.5, "max": 5.5}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def fitted(shell, content, flags=""):
    result = shell(f"fit -t minmax x -p p.json {flags}", content)
    (column,) = shell.params()["columns"].values()
    return column, result


FORMS = {
    "semicolons": (EUROPEAN, "semicolon separators, decimal commas"),
    "tabs": (CLEAN.replace(",", "\t"), "tab separators"),
    "pipes": (CLEAN.replace(",", "|"), "pipe separators"),
    "sep line": ("sep=;\r\n" + EUROPEAN, "1 line skipped"),
    "padded": (CLEAN.replace(",", " , "), "spaces around"),
    "padded quotes": ('name, x\n"a, b", 1.5\nc, "2.5"\nd, 5.5\n', "spaces around"),
    "CRLF": (CLEAN.replace("\n", "\r\n"), ""),
    "CR": (CLEAN.replace("\n", "\r"), ""),
    "mixed ends": (CLEAN.replace("0\n", "0\r\n", 1).replace("20\n", "20\r"), ""),
    "no last line end": (CLEAN.rstrip(), ""),
    "gzip": (gzip.compress(CLEAN.encode()), "gzip"),
    "bzip2": (bz2.compress(CLEAN.encode()), "bz2"),
    "zstd": (pa.compress(CLEAN.encode(), "zstd", asbytes=True), "zstd"),
    "UTF-8 BOM": ("x,y\n1.5,1\n2.5,2\n5.5,3\n".encode("utf-8-sig"), ""),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), "UTF-16"),
    "cp1252": (CLEAN.replace("bob", "Zoë").encode("cp1252"), ""),
    "titles": ("Sales report\nExported today\n\n" + CLEAN, "3 lines skipped"),
    "padded titles": ("Sales report,,\n,,\n" + CLEAN, "2 lines skipped"),
    "blank rows": (CLEAN.replace("bob", "\n,,\nbob") + ",,\n\n", "4 empty rows"),
    "trailing separator": (CLEAN.replace("0\n", "0,\n"), "trailing separator"),
    "unnamed columns": (CLEAN.replace("\n", ",,\n"), ""),
    "source note": (CLEAN + "\nSource: the annual survey\n", "a note skipped"),
    "note with a comma": (CLEAN + "\nSource: World Bank, 2020\n", "a note skipped"),
    "notes of an office": (
        CLEAN
        + '______\n"Until 2000: old area\n\nLater: census."\n© Office, 2020\nAs of: 1.1.2020\n',
        "a note skipped",
    ),
    "long notes": (CLEAN + "\n" + "This line explains nothing at all\n" * 200_000, "200,000 lines"),
    "aligned": ("name     x   y\n ann   1.5  10\n bob   2.5  20 \n cy\t   5.5  30\n", "space sep"),
    "R, with tabs": ('"x"\t"y"\n"1"\t1.5\t10\n"2"\t2.5\tNA\n"3"\t5.5\t30\n', "tab sep"),
    "R, with spaces": ('"name" "x"\n"1" "a n" 1.5\n"2" "b" 2.5\n"3" "c" 5.5\n', "space sep"),
    "R, one column": ('"x"\n"1" 1.5\n"2" 2.5\n"3" 5.5\n', "space sep"),
    "many comments": ("# metadata\n" * 80 + CLEAN, "80 lines skipped"),
    "title with commas": ("Sales report, Q1, 2024\n" + CLEAN, "1 line skipped"),
    "row of spaces": (CLEAN.replace("bob", " , , \nbob"), "1 empty row"),
    "name in another case": (CLEAN.replace(",x,", ", X ,"), ""),
    "one column": ("x\n1,5\n2,5\n5,5\n", "decimal commas"),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_needs_no_flag(shell, form):
    content, remark = FORMS[form]
    column, result = fitted(shell, content)
    assert column["steps"][0]["params"] == EXPECTED
    assert (column["profile"]["rows"], column["profile"]["missing"]) == (3, 0)
    said = result.errors.partition("Read with ")[2].partition("\n")[0]
    assert remark in said if remark else not said
    assert shell("apply -p p.json", content).data == result.data


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN.replace(",", ":"), "-d :"),
        ("k,  x\na,  1.5\nb,  2.5\nc,  5.5\n", "-d whitespace"),
        ("a,1,2\nb,2,3\n" + CLEAN, "--skip 2"),
        (CLEAN + "odd,99,1\nend\n", "--skip-footer 2"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16-le"),
        ('x\n"1,500"\n"2,500"\n"5,500"\n', "--decimal ,"),
    ],
)
def test_overrides(shell, content, flags):
    assert fitted(shell, content, flags)[0]["steps"][0]["params"] == EXPECTED


def test_a_file_with_no_header(shell):
    shell.fails("fit", "--no-header", stdin="1.5,7\n2.5,9\n5.5,8\n")
    assert shell("fit --no-header -t minmax column1", "1.5,7\n5.5,8\n").text == "0.0,7\n1.0,8\n"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["2.000", "1.234,5"], [2000, 1234.5]),
        (["1 234,5", "2\u202f000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["−3.5", "(45)", "7-", "１２"], [-3.5, -45, -7, 12]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12%", "0.7 %"], [0.12, 0.007]),
        ([" 1.5", "+2e3 "], [1.5, 2000]),
    ],
)
def test_spellings_of_numbers(shell, cells, values):
    text = "k,x\n" + "".join(f'k,"{cell}"\n' for cell in cells)
    assert shell("fit -t zscore:mean=0,std=1 x --to tsv", text).text.replace(",", ".").split()[
        3::2
    ] == [str(float(each)) for each in values]


@pytest.mark.parametrize(
    ("cells", "phrases"),
    [
        (["1,234", "2,000"], ["row 1", "'1,234'", "--decimal"]),
        (["1.5", "2,5"], ["row 2", "decimal mark"]),
        (["$1", "€2"], ["row 2", "other units"]),
        (["1", "0x10"], ["row 2", "'0x10' is not a number"]),
        (["1", "1_000"], ["row 2", "not a number"]),
        (["1", "1,23,4"], ["row 2", "not a number"]),
    ],
)
def test_doubtful_numbers_are_errors(shell, cells, phrases):
    text = "k,x\n" + "".join(f'k,"{cell}"\n' for cell in cells)
    shell.fails("fit -t zscore x -o o.csv", *phrases, stdin=text)


def test_the_whole_column_decides_the_mark(shell):
    text = "k;x\n" + "k;1,234\n" * 600_000 + "k;7,5\n"
    assert fitted(shell, text)[0]["range"] == [1.234, 7.5]
    assert shell("apply -p p.json", "k;x\nk;1,234\n").text == "k;x\nk;0,0\n"


def test_names_match_across_unicode_forms_unless_two_fit(shell):
    assert shell("fit -t minmax café", "cafe\u0301\n1\n2\n").text == "cafe\u0301\n0.0\n1.0\n"
    shell.fails("fit -t minmax ab", "any of 2 columns", stdin="AB,Ab\n1,2\n", status=2)
    shell.fails("fit -t minmax a", "any of 2 columns", stdin="x,a,a\n1,2,3\n", status=2)


def test_other_cells_keep_their_very_text(shell):
    rest = ['007,1.10,NA,18446744073709551617," a,b ",1e3', '-0,,"q""r","l\r\nm", s ,None']
    text = f"x,a,a,,c,d,e\n1,{rest[0]}\n2,{rest[1]}\n"
    expected = f"x,a,a,,c,d,e\n0.0,{rest[0]}\n1.0,{rest[1]}\n"
    assert shell("fit -t minmax x -p p.json", text).text == expected
    assert shell("apply -p p.json", text.replace("\n1,", "\n1.0,")).text == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1250"])
def test_the_output_keeps_the_inputs_dialect(shell, encoding):
    content, expected = (
        text.encode(encoding) for text in ("ó;x\r\nŁ;1,5\r\nb;2,5\r\n", "ó;x\r\nŁ;0,0\r\nb;1,0\r\n")
    )
    assert shell("fit -t minmax x", content).data == expected


def test_the_outputs_delimiter_can_change(shell):
    assert shell("fit -t minmax x --to csv", EUROPEAN).rows[2] == ["bob", "0.25", "20"]
    assert shell("fit -t minmax x --out-delimiter pipe", CLEAN).text.split()[2] == "bob|0.25|20"


def test_in_one_column_a_blank_line_is_a_gap(shell):
    assert shell("fit -m mean x", "x\n1\n\n3\n\n5\n").text == "x\n1\n3\n3\n3\n5\n"
    assert shell("fit -t minmax x", "x\n1\n\n3\n").text == 'x\n0.0\n""\n1.0\n'


def test_parquet_output_asks_for_a_legacy_encoding(shell):
    content = CLEAN.replace("bob", "Zoë").encode("cp1252")
    shell.fails("fit -t minmax x -o o.parquet", "row 2", "--encoding", stdin=content)
    shell("fit -t minmax x -o o.parquet --encoding cp1252", content)
    assert pq.read_table(shell / "o.parquet")["name"][1].as_py() == "Zoë"


def workbook():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
    return buffer.getvalue()


FAULTS = {
    "short row": (CLEAN + "di,7", ["line 5", "2 cells where 3"]),
    "long row": (CLEAN.replace("20", "20,9"), ["line 3", "4 cells"]),
    "unclosed quote": (CLEAN.replace("bob", '"bob'), ["line 3", "never closed"]),
    "cut-off gzip": (gzip.compress(CLEAN.encode() * 9)[:-12], ["cut off"]),
    "cut-off Parquet": (b"PAR1\x15\x04" + bytes(90), ["cut off"]),
    "workbook": (workbook(), ["an Excel workbook"]),
    "JSON": ('[{"x": 1}]', ["is JSON"]),
    "UTF-16 with no mark": (CLEAN.encode("utf-16-le"), ["--encoding"]),
    "nothing": ("", ["is empty"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_leaves_no_output(shell, fault):
    content, phrases = FAULTS[fault]
    shell.fails(f"fit {shell.write('in.csv', content)} -t zscore x -o o.csv", "in.csv", *phrases)


@pytest.mark.parametrize(
    "text",
    [
        "x,c\n5,ok\n,did not answer\n,would rather not\n",
        "id,name,x\n1,a,5\n2,b,6\n,Mary Ann Smith,\n",
        "name,x\nAl,5\n\nBo,6\n\nMary Ann van Dyke,\n",
        "tag,x\n#red,1\n#blue,2\n#green,\n",
        "event,x\nOpened file,1\nDownloaded file,\nOpened file,NA\nPrinted page,\n",
        "x,comment\n1,good\n2,bad\n\nNA,did not answer\n",
        ",a,x\nalice,red,absent\nbob,blue,2\ncarl,red,3\n",
        ",x\nalice,absent\nbob,2\ncarl,3\n",
        "#name,x\nalice,absent\nbob,2\ncarl,3\n",
        "name,x\n\nalice,absent\nbob,2\ncarl,3\n",
    ],
)
def test_no_row_passes_for_a_title_or_a_note(shell, text):
    assert shell("fit -m keep x --na absent", text).text == text.replace("\n\n", "\n")


def test_a_row_that_is_cut_short_does_not_pass_for_a_note(shell):
    shell.fails("fit -m keep x", "line 4", stdin="tag,x,y\n#a,1,2\n#b,2,3\n#c,4\n")


def test_a_column_is_written_with_its_own_decimal_mark(shell):
    assert shell("fit -t minmax x", 'x,picks\n1,"1,2"\n2,"2,5"\n').text.split()[2] == '1.0,"2,5"'
    assert shell("fit -m mean x --to csv", "x;y\n1,25;a\n;b\n3,5;c\n").rows[2] == ["2,375", "b"]
    late = "k;x\n" + "k;1\n" * 100_000 + "k;2,5\n"
    assert shell("fit -t minmax x -p p.json", late).text.endswith("k;1,0\n")
    assert shell("apply -p p.json", late).text.endswith("k;1,0\n")
