"""`fit`, `apply` and `invert`: rules, invalid values and shell manners."""

import bz2
import gzip
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import LATER, TRAIN

SMALL = "id,a,b,flag,code,word\n1,1,10.5,0,01,u\n2,2,20.5,1,02,v\n3,6,60.5,0,03,w\n"


def selected(shell, rules):
    shell(f"fit {rules} -p p.json", SMALL)
    columns = shell.params()["columns"]
    return {name: column["steps"][0]["transform"] for name, column in columns.items()}


@pytest.mark.parametrize("kind", ["csv", "parquet", "tsv", "csv.gz"])
def test_apply_repeats_fit_and_invert_restores(shell, kind):
    shell(f"fit {TRAIN} -o fit.{kind}")
    shell(f"apply -p fit.{kind}.xform.json {TRAIN} -o apply.{kind}")
    assert (shell / f"apply.{kind}").read_bytes() == (shell / f"fit.{kind}").read_bytes()
    restored = shell(f"invert -p fit.{kind}.xform.json fit.{kind} --to csv").frame
    pd.testing.assert_frame_equal(
        restored, pd.read_csv(TRAIN), check_dtype=False, rtol=1e-9, atol=1e-9
    )


def test_the_summary_tells_what_happened(shell):
    errors = shell(f"fit {TRAIN} -t auto * -t boxcox income -m median age -o o.csv").errors
    assert re.search(
        r"income +boxcox\+zscore +1\.70 → +-?0\.0\d +3\.89 → .* lambda=\S+ shift=0", errors
    )
    assert "153 filled" in errors
    assert "Fill by median: 'age' (46)" in errors
    for reason in ("(identifier): 'account_id'", "zeros): 'postcode'", "flag): 'closed'"):
        assert reason in errors
    assert "beyond the fitted range" in shell(f"apply -p o.csv.xform.json {LATER}").errors
    assert shell(f"fit {TRAIN} -q").errors == ""


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("-t zscore *", {"a": "zscore", "b": "zscore"}),
        ("-t log a -t zscore *", {"a": "log", "b": "zscore"}),
        ("-t zscore * -t log b*", {"a": "zscore", "b": "log"}),
        ("-t zscore * -x a", {"b": "zscore"}),
        ("-t zscore * --target b", {"a": "zscore"}),
        ("-t minmax id,flag,code", dict.fromkeys(["id", "flag", "code"], "minmax")),
        ("-t log ' A'", {"a": "log"}),
    ],
)
def test_rules_select(shell, rules, expected):
    assert selected(shell, rules) == expected


@pytest.mark.parametrize(
    ("rules", "phrase"),
    [
        ("-t log a -t zscore a", "-t 'log+zscore'"),
        ("-t log wrod", "Did you mean 'word'"),
        ("-t log z*", "no column matches"),
        ("-t log fl*", "two-valued flag"),
        ("-m mean b --target b", "never filled"),
        ("-m constant a", "constant:value=0"),
        ("--jobs 0", "--jobs"),
        ("-o out.xlsx", ".parquet"),
        ("--encoding rot13", "not a text encoding"),
    ],
)
def test_bad_usage_exits_2(shell, rules, phrase):
    shell.fails(f"fit {rules}", phrase, status=2, stdin=SMALL)


def test_a_name_may_hold_commas_and_glob_characters(shell):
    text = '"a,b",a,b,[c]*,c\n1,1,1,1,1\n3,3,3,3,3\n'
    assert shell("fit -t zscore a,b -t zscore [c]*", text).rows[1] == [
        "-1.0",
        "1",
        "1",
        "-1.0",
        "1",
    ]


def test_a_glob_says_why_it_left_a_mostly_numeric_column(shell):
    errors = shell("fit -t zscore *", "a,b,c\n1,1,5 kg\n2,oops,6 kg\n4,3,7 kg\n").errors
    assert "'oops' in row 2" in errors
    assert "numbers with units" in errors


def test_suffix_keeps_the_original(shell):
    result = shell("fit -t minmax a --suffix _s -p p.json", "a,b\n1.0,u\n3.00,v\n")
    assert result.text == "a,a_s,b\n1.0,0.0,u\n3.00,1.0,v\n"
    assert shell("invert -p p.json", result.data).frame["a_s"].tolist() == [1, 3]
    shell.fails("fit -t minmax a --suffix _s", "two columns named 'a_s'", stdin="a,a_s\n1,2\n")


def test_apply_matches_by_name_and_needs_all_but_targets(shell):
    shell("fit -t minmax a,b --target b -p p.json", SMALL)
    assert shell("apply -p p.json", "new,A\nq,6\n").text == "new,A\nq,1.0\n"
    shell.fails("apply -p p.json -o o.csv", "lacks the column 'a'", stdin="b\n1\n")


def test_invert_as_another_column(shell):
    shell("fit -t log a -p p.json", SMALL)
    assert shell("invert -p p.json --as guess=a", "guess\n0\n").text == "guess\n1.0\n"
    shell.fails("invert -p p.json", "--as NAME=FITTED", stdin="guess\n0\n")
    shell.fails(
        "invert -p p.json --as guess=b", "no transform for 'b'", stdin="guess\n0\n", status=2
    )


def test_an_invalid_value_names_its_row_and_a_shift_that_works(shell):
    text = "x\n5\n-260.5\n7\n"
    errors = shell.fails(
        "fit -t log:shift=250 x -o o.csv", "row 2 (line 3)", "-260.5", "--invalid", stdin=text
    )
    shell(f"fit -t {re.search(r'log:shift=[0-9]+', errors)[0]} x", text)


@pytest.mark.parametrize(
    ("mode", "expected"), [("missing", [np.nan, np.nan, 100]), ("clip", [1, 6, 100])]
)
def test_invalid_values_can_be_blanked_or_clipped(shell, mode, expected):
    shell("fit -t log a -p p.json", SMALL)
    new = "a,z\n0,u\ninf,v\n100,w\n"
    shell.fails("apply -p p.json -o o.csv", "row 1", "outside the domain", stdin=new)
    result = shell(f"apply -p p.json --invalid {mode}", new)
    np.testing.assert_allclose(result.frame["a"], np.log(expected))
    assert "2 invalid" in result.errors
    assert "1 beyond the fitted range" in result.errors


def test_what_an_inverse_cannot_reach_is_invalid(shell):
    shell("fit -t boxcox:lambda=-1,standardize=false a -p p.json", SMALL)
    shell.fails("invert -p p.json", "beyond what the inverse can reach", stdin="a\n2\n")
    assert shell("invert -p p.json --invalid clip", "a\n2\n").text == "a\n6.0\n"


def test_where_the_params_file_goes(shell):
    assert "No params file" in shell("fit", SMALL).errors
    assert shell.files() == {}
    assert shell("fit -o o.csv --params-only", SMALL).data == b""
    assert list(shell.files()) == ["o.csv.xform.json"]
    assert shell("fit -p - --params-only", SMALL).json["format"] == 2


@pytest.mark.parametrize(
    ("ending", "unpack"),
    [
        (".gz", gzip.decompress),
        (".bz2", bz2.decompress),
        (".zst", lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read()),
    ],
)
def test_compressed_output(shell, ending, unpack):
    shell(f"fit -o o.csv{ending}", SMALL)
    assert unpack((shell / f"o.csv{ending}").read_bytes()) == shell("fit", SMALL).data


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("large") / "large.csv"
    table = pd.DataFrame(rng.lognormal(size=(300_000, 3)), columns=list("abc"))
    table.mask(rng.random(table.shape) < 0.02).assign(note="a, b").to_csv(path, index=False)
    return path


def test_the_same_bytes_whatever_the_jobs_or_the_source(shell, large):
    rules = "-t auto a -t quantile b -t zscore c -m regression a -p p.json"
    first, params = shell(f"fit {large} {rules} --jobs 1").data, shell.params()
    assert shell(f"fit {rules} --jobs 5", large.read_bytes()).data == first
    assert shell.params() == params
    assert shell("apply -p p.json", large.read_bytes()).data == first


def test_a_closed_pipe_ends_quietly_after_the_params_are_written(shell, large):
    result = shell.bash(
        f"xform fit {large} -t zscore a -p p.json | {{ head -n 1; test -s p.json; }}"
    )
    assert (result.text, result.errors) == ("a,b,c,note\n", "")


def test_a_late_fault_is_placed_exactly(shell, large):
    shell.write("in.csv", large.read_bytes() + b"oops,1,1,x\n" + b"1,1,1,x\n" * 9)
    shell(f"fit {large} -t zscore a -p p.json --params-only")
    for command in ("fit -t zscore a", "apply -p p.json"):
        shell.fails(f"{command} in.csv -o o.csv", "row 300001 (line 300002)", "'oops'", "--na oops")


def test_apply_streams_before_its_input_ends(shell, large):
    shell(f"fit {large} -t zscore a -p p.json --params-only")
    assert (
        len(shell.bash("{ echo a; yes 1.5 || true; } | xform apply -p p.json | head -n 3").rows)
        == 3
    )
