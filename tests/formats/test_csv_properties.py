"""Our row cutting and cell handling against Python's csv module, at tiny block sizes."""

import csv
import io
import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xformcli.cli import main
from xformcli.engine import cache
from xformcli.formats.arrow import column_types
from xformcli.formats.csv import bits, cutting
from xformcli.formats.csv import reader as csv_reader
from xformcli.formats.csv.cutting import Syntax, cut_rows
from xformcli.formats.csv.writer import CsvWriter
from xformcli.numbers.printing import format_rows
from xformcli.table import Convention, buffers

cells = st.text('ab1 ,;"\r\né', max_size=6)
floats = st.floats(allow_infinity=False)


def parse(text, delimiter=","):
    return [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) if row]


@given(st.text('aa,,"""\r\n\n', max_size=200), st.integers(1, 40), st.integers(1, 30))
def test_blocks_end_where_rows_do(text, size, step):
    pieces = (text[at : at + step].encode() for at in range(0, len(text), step))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "_WINDOW", 4)
        blocks = [block.decode() for block, _ in cut_rows(pieces, Syntax(), size, 0)]
    assert "".join(blocks) == text
    assert [row for block in blocks for row in parse(block)] == parse(text)


@given(st.lists(st.booleans(), min_size=60, max_size=300))
def test_bits_agree_with_a_mask_across_words(flags):
    mask = np.array(flags)
    packed, is_inside = bits.packed(mask), np.cumsum(mask) % 2 == 1
    assert bits.positions(bits.following(packed)).tolist() == (np.flatnonzero(mask) + 1).tolist()
    inside = bits.positions(bits.between_pairs(packed))
    assert inside[inside < len(mask)].tolist() == np.flatnonzero(is_inside).tolist()
    assert bits.count(packed) == sum(flags)


@given(
    rows=st.lists(
        st.tuples(cells, st.integers(-999, 999).map(lambda n: n / 4) | st.none(), cells),
        min_size=1,
        max_size=25,
    ),
    delimiter=st.sampled_from(",\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.integers(1, 60),
    kept_bytes=st.sampled_from([(10**9, 0), (500, 10**9), (500, 2000)]),
)
def test_every_cell_survives(
    tmp_path_factory, rows, delimiter, line_end, quoting, block_bytes, kept_bytes
):
    folder, lines = tmp_path_factory.mktemp("cells"), []
    expected = [["a", "x", "b", "n"], ["", "0.5", "", "first"]]
    expected += [[a, "" if x is None else str(x), b, "row"] for a, x, b in rows]
    for row in expected:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(line.getvalue()[:-2] + line_end)
    source, fitted, applied, params = (folder / name for name in ("in", "fit", "apply", "p"))
    source.write_bytes("".join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"BLOCK_BYTES": block_bytes, "_LEAST_ROWS": 0, "_TAIL_BYTES": 0}.items():
            patch.setattr(csv_reader, name, value)
        patch.setattr(cache, "MEMORY_BYTES", kept_bytes[0])
        patch.setattr(cache, "SPILL_BYTES", kept_bytes[1])
        common = [str(source), "-q", "-p", str(params), "-o"]
        assert main(["fit", "-t", "zscore:mean=0,std=1", "x", *common, str(fitted)]) == 0
        assert main(["apply", *common, str(applied)]) == 0
    assert parse(fitted.read_bytes().decode(), delimiter) == expected
    assert applied.read_bytes() == fitted.read_bytes()
    assert json.loads(params.read_bytes())["columns"]["x"]["profile"]["rows"] == len(rows) + 1


@given(st.lists(st.tuples(floats, floats, floats), min_size=1), st.integers(1, 3))
def test_numbers_read_back_exactly_from_the_fewest_digits(rows, width):
    matrix = np.array(rows)[:, :width]
    written = [
        line[:-1].decode().split(",")
        for line in format_rows(list(matrix.T), b",", b".").to_pylist()
    ]
    np.testing.assert_array_equal(
        [[float(cell or "nan") for cell in row] for row in written], matrix
    )

    def digits(text):
        return text.partition("e")[0].replace(".", "").strip("-0")

    assert all(
        len(digits(cell)) == len(digits(repr(float(cell))))
        for row in written
        for cell in row
        if cell
    )


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ",")])
@pytest.mark.parametrize("width", [1, 5])
def test_repeated_numbers_are_written_like_any_others(delimiter, mark, width):
    distinct = [0.0, -0.0, np.nan, 1 / 3, -2.5, 100.0]
    matrix = np.random.default_rng(0).choice(distinct, (40_000, width))
    written = format_rows(list(matrix.T), delimiter.encode(), mark.encode())
    assert [line[:-1].decode() for line in written.to_pylist()] == [
        delimiter.join(map(repr, row)).replace("nan", "").replace(".", mark)
        for row in matrix.tolist()
    ]


def run_in_small_blocks(folder, text, block_bytes, *flags):
    (folder / "in").write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"BLOCK_BYTES": block_bytes, "_LEAST_ROWS": 0, "_TAIL_BYTES": 0}.items():
            patch.setattr(csv_reader, name, value)
        arguments = ["fit", str(folder / "in"), "-q", "-o", str(folder / "out"), "--as-is", *flags]
        assert main([*arguments, "-t", "zscore:mean=0,std=1", "x"]) == 0
    return (folder / "out").read_bytes().decode()


written = st.one_of(
    cells.map(lambda cell: '"' + cell.replace('"', '""') + '"'),
    st.from_regex(r'\A([a1é][a1" ]{0,4})?\Z'),
)


@given(
    st.lists(st.tuples(written, written, written), min_size=1, max_size=20),
    st.integers(0, 3),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 60),
)
def test_untouched_cells_keep_their_very_bytes(tmp_path_factory, rows, at, line_end, block_bytes):
    def text(number):
        lines = [(("a", '"b"', "c"), "x"), *((row, number) for row in rows)]
        return "".join(",".join([*row[:at], x, *row[at:]]) + line_end for row, x in lines)

    folder = tmp_path_factory.mktemp("bytes")
    assert run_in_small_blocks(folder, text('"15e-1"'), block_bytes, "-d,") == text("1.5")
    with_tabs = run_in_small_blocks(folder, text("1.5"), block_bytes, "-d,", "--to", "tsv")
    assert parse(with_tabs, "\t") == parse(text("1.5"))


def test_sparks_backslashes_are_kept_and_understood(tmp_path):
    text = 'x,note\n1.5,"say \\"hi\\", twice"\n2.5,""\n'
    assert run_in_small_blocks(tmp_path, text, 1000) == text
    with_tabs = run_in_small_blocks(tmp_path, text, 1000, "--to", "tsv")
    assert parse(with_tabs, "\t")[1] == ["1.5", 'say "hi", twice']


@given(st.lists(st.text("0019..--/ ", max_size=4), min_size=1, max_size=3))
@settings(max_examples=600)
def test_the_quick_test_of_a_type_agrees_with_the_patterns(texts):
    cells, plain = buffers.from_cells([each.encode() for each in texts]), Convention(",", None)
    quick = column_types.type_of(cells, plain, False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(column_types, "_plain_type", lambda _: None if any(texts) else quick)
        assert column_types.type_of(cells, plain, False) is quick


@given(
    st.lists(st.sampled_from(["copy", "new", "fill", "gone"]), min_size=1, max_size=7),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "_z"]),
    st.integers(1, 200),
)
def test_any_order_of_kept_new_and_removed_columns(
    tmp_path_factory, roles, line_end, suffix, block_bytes
):
    roles = [*roles[:3], "new", *roles[3:]]
    names = ["x" if at == min(len(roles) - 1, 3) else f"c{at}" for at in range(len(roles))]
    rows = [
        ["" if (row + at) % 3 == 0 else f"{row}.5" for at in range(len(roles))] for row in range(9)
    ]
    for row in rows:
        row[names.index("x")] = "2.25"
    text = "".join(
        ",".join(row) + line_end * (1 + at % 4 // 3) for at, row in enumerate([names, *rows])
    )
    rules = {"new": ("-t", "zscore:mean=0,std=1"), "fill": ("-m", "constant:value=7")}
    rules["gone"] = ("-m", "drop-column")
    flags = [
        w
        for n, role in zip(names, roles, strict=True)
        if role in rules and n != "x"
        for w in (*rules[role], n)
    ]
    expected = []
    for name, role, *cells in zip(names, roles, *rows, strict=True):
        if role == "copy" or (suffix and role != "gone"):
            expected.append([name, *cells])
        if role in ("new", "fill"):
            expected.append([name + suffix, *(cell or "7" * (role == "fill") for cell in cells)])
    folder = tmp_path_factory.mktemp("slots")
    written = run_in_small_blocks(folder, text, block_bytes, *flags, f"--suffix={suffix}")
    assert written == "".join(",".join(row) + line_end for row in zip(*expected, strict=True))


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize("block_bytes", [20, 1000])
def test_a_fault_is_placed_on_its_line(tmp_path, capfd, ending, block_bytes):
    text = "x,note\n" + '1.5,"two\nlines"\n' + "2.5,a\n" * 20 + "oops,b" + ending
    with pytest.raises(AssertionError):
        run_in_small_blocks(tmp_path, text, block_bytes)
    assert "row 22 (line 24)" in capfd.readouterr().err


def test_a_row_of_spaces_and_separators_is_written_as_a_row(shell):
    shell("fit -t sqrt x --suffix _s -p p.json -o out.csv", "x\n1\n \n4\n")
    assert (shell / "out.csv").read_text() == 'x,x_s\n1,1.0\n" ",\n4,2.0\n'
    assert len(shell("invert -p p.json out.csv").rows) == 4


@pytest.mark.parametrize("keeps_its_stamp", [False, True])
def test_text_that_changes_after_the_survey_is_never_spliced(tmp_path, capfd, keeps_its_stamp):
    source = tmp_path / "in.csv"
    source.write_text("x,note\n" + "1.5,aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\n" * 20_000)
    before, encode = source.stat(), CsvWriter.encode

    def overwriting(writer, edits):
        with source.open("r+") as file:
            file.write("x,note\n" + "2.5,bbb\n" * 100_000)
        if keeps_its_stamp:
            os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
        return encode(writer, edits)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_reader, "BLOCK_BYTES", 50_000)
        patch.setattr(CsvWriter, "encode", overwriting)
        out = tmp_path / "out.csv"
        assert main(["fit", str(source), "-t", "sqrt", "x", "-j1", "-o", str(out)]) == 1
    assert "changed while xform was reading it" in capfd.readouterr().err
    assert not out.exists()
