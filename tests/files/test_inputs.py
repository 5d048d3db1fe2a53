"""What is refused as an input or an output, and why."""

import gzip
import io
import os
import struct

import pandas as pd
import pyarrow as pa
import pytest

from xformcli import DataError
from xformcli.files.sources import local_source

ROWS = "x\n1\n3\n"
FRAME = pd.DataFrame({"x": [1.5, 2.5]})
LOGS = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Iceberg": "metadata/00001-9a1b.metadata.json",
}


@pytest.mark.parametrize("kind", LOGS)
def test_a_table_with_a_log_is_refused_however_it_is_reached(shell, kind):
    shell.write(f"lake/t/{LOGS[kind]}", "{}")
    first, second = (shell.write(f"lake/t/data/k=1/{name}.csv", ROWS) for name in "ab")
    (shell / "link").symlink_to("lake/t/data")
    for inputs in (
        "lake",
        "lake/t",
        "lake/t/data/k=1",
        "lake/**/*.csv",
        f"{first} {second}",
        "link",
    ):
        shell.fails(f"fit {inputs} -t minmax x", f"{kind} table", "lake/t ")
    assert shell(f"fit {first} -t minmax x").text == "x\n0.0\n1.0\n"


def test_a_folder_that_is_only_named_metadata_is_no_log(shell):
    shell.write("t/metadata/notes.metadata.json", "{}")
    shell.write("t/data/a.csv", ROWS)
    assert len(shell("fit t/data -t minmax x").frame) == 2


@pytest.mark.parametrize("output", ["data/out.csv", "data/out/"])
def test_an_earlier_output_is_not_read_as_data(shell, output):
    shell.write("data/in.csv", ROWS)
    shell(f"fit data/in.csv -t minmax x -o {output}")
    for inputs in ("data", "data/**/*.csv"):
        shell.fails(f"fit {inputs} -t minmax x -o o.csv", "data/out", "earlier output")
    (shell / "data/in.csv").unlink()
    assert shell("fit data -t minmax x").text == "x\n0.0\n1.0\n"


def written_by(method, **options):
    getattr(FRAME, method)(stream := io.BytesIO(), **options)
    return stream.getvalue()


OTHER_FORMATS = [
    ("Stata", written_by("to_stata", version=114)),
    ("Stata", written_by("to_stata", version=118)),
    ("ORC", written_by("to_orc")),
    ("ORC", written_by("to_orc", engine_kwargs={"compression": "zstd"})),
    ("SAS", bytes(12) + bytes.fromhex("c2ea8160b31411cf")),
    ("SAS", b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!000"),
    ("SPSS", b"$FL2@(#) IBM SPSS STATISTICS"),
    ("R data", gzip.compress(b"X\n\0\0\0\3\0\4\3\1")),
    ("R data", gzip.compress(b"RDX3\nX\n\0\0\0\3")),
    ("Avro", b"Obj\x01\x04\x14avro.codec"),
    ("encrypted Parquet", b"PARE\x3c\0\0\0\x9f\x11PARE"),
]


@pytest.mark.parametrize(("name", "data"), OTHER_FORMATS, ids=[name for name, _ in OTHER_FORMATS])
def test_other_formats_are_refused_by_name(shell, name, data):
    shell.fails(f"fit {shell.write('in', data)}", name)


@pytest.mark.parametrize("name", ["ORCID", "PARENT", "ORC", "Obj", "X", "CDF", "RDX2"])
def test_a_header_that_begins_like_a_signature_is_read(shell, name):
    assert shell(f"fit -t minmax {name}", f"{name}\n1\n3\n").text == f"{name}\n0.0\n1.0\n"


def test_parallel_zstd_is_read(shell):
    frames = [pa.compress(piece, "zstd", asbytes=True) for piece in (b"x\n1\n", b"3\n")]
    data = b"".join(struct.pack("<III", 0x184D2A50, 4, len(each)) + each for each in frames)
    assert shell("fit -t minmax x", data).text == "x\n0.0\n1.0\n"


def test_formats_that_cannot_be_written_are_refused_by_name(shell):
    for output, name in {"o.dta": "Stata", "o.jsonl.gz": "JSON", "o.RDS": "R data"}.items():
        shell.fails(f"fit -t minmax x -o {output}", name, stdin=ROWS, status=2)
    shell("fit -t minmax x -o o.dat", ROWS)
    assert (shell / "o.dat").read_text() == "x\n0.0\n1.0\n"


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("in_place", [False, True])
def test_an_input_that_changes_between_the_passes_stops_the_run(
    shell, monkeypatch, capfd, kind, in_place
):
    from xformcli.cli import main
    from xformcli.passes.fitting import saving

    frame = pd.DataFrame({"a": [1, 2], "b": [7, 9]})
    path, write_fit = shell / shell.write(f"in.{kind}", frame), saving.write_fit
    os.utime(path, (1, 1))

    def swap_the_columns_first(*arguments, **options):
        os.replace(
            shell / shell.write(path.name if in_place else f"new.{kind}", frame[["b", "a"]]), path
        )
        return write_fit(*arguments, **options)

    monkeypatch.setattr(saving, "write_fit", swap_the_columns_first)
    assert main(["fit", str(path), "-t", "zscore", "a", "-o", str(shell / f"o.{kind}")]) == 1
    assert "changed while xform was reading it" in capfd.readouterr().err
    assert list(shell.files()) == [path.name]


def test_an_input_that_grows_during_a_pass_stops_it(shell):
    source = local_source(str(shell / shell.write("in.csv", ROWS)))
    with pytest.raises(DataError, match="changed while"), source.explaining_errors():
        shell.write("in.csv", ROWS + "4\n")
