"""Column chunks that are copied as bytes, and the footer around them."""

import base64
import datetime
import json
import random
import subprocess
import sys

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.parquet import encryption
from support import XFORM

from xformcli.cli import main
from xformcli.formats.parquet import batches, footer, reader, writer

SPARK = "org.apache.spark.sql.parquet.row.metadata"
ROWS = 3000


def mixed(rows=ROWS):
    rng = np.random.default_rng(0)
    return pa.table({
        "id": np.arange(rows),
        "tags": [None if at % 7 == 0 else ["a", "bb"][: at % 3] for at in range(rows)],
        "x": pa.array(rng.normal(size=rows), mask=np.arange(rows) % 11 == 3),
        "city": [f"city {at % 50}" for at in range(rows)],
    })  # fmt: skip


def chunks(path, name):
    metadata = pq.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    every = (group.column(at) for group in groups for at in range(group.num_columns))
    return [chunk for chunk in every if chunk.path_in_schema.split(".")[0] == name]


def stored(path, name):
    data = path.read_bytes()
    return [
        (
            data[x.dictionary_page_offset or x.data_page_offset :][: x.total_compressed_size],
            x.statistics,
        )
        for x in chunks(path, name)
    ]


def run(shell, arguments):
    """In this process, where a test can shrink the sizes at which the code changes course."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shell.folder)
        return main([*arguments.split(), "-q"])


def assert_scaled(result, table):
    x = table["x"].to_numpy()
    np.testing.assert_allclose(result["x"].to_numpy(), (x - np.nanmean(x)) / np.nanstd(x))
    assert result.drop_columns("x").equals(table.drop_columns("x"))


@pytest.mark.parametrize("maker", ["pyarrow", "duckdb", "polars"])
def test_other_chunks_keep_their_bytes_and_every_reader_agrees(shell, maker):
    polars, table = pytest.importorskip("polars"), mixed()
    source, result = shell / "in.parquet", shell / "out.parquet"
    if maker == "pyarrow":
        pq.write_table(table, source, row_group_size=1000, compression="gzip")
    elif maker == "duckdb":
        duckdb.from_arrow(table).write_parquet(str(source), compression="brotli")
    else:
        polars.from_arrow(table).write_parquet(source, row_group_size=1000)
    shell("fit in.parquet -t zscore x -o out.parquet")
    for name in ("id", "tags", "city"):
        assert stored(result, name) == stored(source, name)
    assert chunks(result, "x")[0].compression == chunks(source, "x")[0].compression
    for read in (pq.read_table, polars.read_parquet, lambda path: duckdb.sql(f"from '{path}'")):
        assert_scaled(pa.table(read(result)), pa.table(read(source)))


def test_bloom_filters_page_indexes_and_sort_orders_follow_their_columns(shell):
    pq.write_table(
        mixed(),
        shell / "in.parquet",
        row_group_size=2000,
        data_page_size=1000,
        write_batch_size=100,
        write_page_index=True,
        bloom_filter_options={"city": {"ndv": 50, "fpp": 0.0001}},
        sorting_columns=[pq.SortingColumn(at) for at in (3, 0, 2, 1)],
    )
    shell("fit in.parquet -t zscore x -m drop-column tags -o out.parquet")
    result = shell / "out.parquet"
    assert [x.column_index for x in pq.read_metadata(result).row_group(1).sorting_columns] == [2, 0]
    for city, excluded in (("city 7", False), ("city 7b", True)):
        probe = (
            f"select bloom_filter_excludes from parquet_bloom_probe('{result}', 'city', '{city}')"
        )
        assert duckdb.sql(probe).fetchall() == [(excluded,)] * 2

    def pages(path, leaf):
        data = path.read_bytes()
        chunk = footer.of_file(data, 2)[footer.GROUPS][1][footer.CHUNKS][leaf]
        start, length = (chunk[key] for key in footer.COLUMN_INDEX)
        places = footer.read(data, 1, chunk[footer.OFFSET_INDEX[0]])[0][footer.PAGES]
        return data[start:][:length], [data[x[footer.PAGE_START] :][: x[0x25]] for x in places]

    assert pages(result, 0) == pages(shell / "in.parquet", 0)
    assert pages(result, 2) == pages(shell / "in.parquet", 3)
    assert len(pages(result, 0)[1]) > 1
    assert all(chunk.has_offset_index for chunk in chunks(result, "x"))


def test_compression_is_for_the_columns_that_are_encoded(shell):
    pq.write_table(mixed(), shell / "in.parquet", compression={"id": "none", "x": "lz4"})
    shell.write("in.csv", "id,x\n1,1\n2,2\n")
    for arguments, expected in {
        "in.parquet": ["UNCOMPRESSED", "LZ4"],
        "in.parquet --compression brotli": ["UNCOMPRESSED", "BROTLI"],
        "in.parquet --compression gzip -m drop x": ["GZIP", "GZIP"],
        "in.csv": ["ZSTD", "ZSTD"],
        "in.csv --compression none": ["UNCOMPRESSED", "UNCOMPRESSED"],
    }.items():
        shell(f"fit {arguments} -t zscore x -o o.parquet")
        assert [chunks(shell / "o.parquet", x)[0].compression for x in ("id", "x")] == expected


@pytest.mark.parametrize(
    "value", ["interval 3 day", "[interval 1 month]", "{'a': 1}::variant", "'01:02:03+00'::timetz"]
)
def test_a_type_that_arrow_lacks_is_copied_or_refused(shell, value):
    rows = f"select x, {value} as v from (values (1), (2), (null)) t(x)"
    duckdb.sql(f"copy ({rows}) to '{shell / 'in.parquet'}'")
    shell("fit in.parquet -t zscore x -o out.parquet")
    before, after = (
        duckdb.sql(f"select typeof(v), v::text from '{shell / name}.parquet'").fetchall()
        for name in ("in", "out")
    )
    assert after == before
    shell.fails("fit in.parquet -m drop x -o out.parquet", "column 'v'", "drop-column")
    shell("fit in.parquet -m drop x -m drop-column v -o out.parquet")


@pytest.mark.parametrize("rules", ["-t zscore x", "-m drop x"])
@pytest.mark.parametrize("year", [1, 2020, 9999])
def test_int96_stays_int96(shell, rules, year):
    stamps = [datetime.datetime(year, 1, 2, 3, 4, 5, 678)] * 3
    table = pa.table({"x": [1, 2, None], "t": stamps, "in_list": [[each] for each in stamps]})
    pq.write_table(table, shell / "in.parquet", use_deprecated_int96_timestamps=True)
    shell(f"fit in.parquet {rules} -o out.parquet")
    with pq.ParquetFile(shell / "out.parquet", coerce_int96_timestamp_unit="us") as file:
        assert [leaf.physical_type for leaf in file.schema][1:] == ["INT96"] * 2
        assert file.read().drop_columns("x")[:2] == table.drop_columns("x")[:2]
    assert shell(f"fit in.parquet {rules}").rows[1][1].startswith(str(stamps[0]))


def test_stored_schemas_follow_the_columns(shell):
    spark = [{"name": x, "type": "long", "nullable": True, "metadata": {"k": x}} for x in "xyz"]
    avro = [{"name": name, "type": ["null", "long"], "doc": name} for name in "xyz"]
    metadata = {
        SPARK: json.dumps({"type": "struct", "fields": spark}),
        "parquet.avro.schema": json.dumps({"type": "record", "name": "r", "fields": avro}),
        "iceberg.schema": "{}",
    }
    table = pa.table({name: [1, None, 4] for name in "xyz"}, metadata=metadata)
    pq.write_table(table, shell / "in.parquet")
    shell("fit in.parquet -t zscore x -m mean x -m drop-column y --indicator -o out.parquet")
    pairs = pq.read_metadata(shell / "out.parquet").metadata
    for key, own, types in (
        (SPARK, spark, ["double", "byte"]),
        ("parquet.avro.schema", avro, [["null", "double"], ["null", "int"]]),
    ):
        *new, kept = json.loads(pairs[key.encode()])["fields"]
        assert [(x["name"], x["type"]) for x in new] == [("x", types[0]), ("x_missing", types[1])]
        assert kept == own[2]
    assert b"iceberg.schema" not in pairs
    arrow = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(pairs[b"ARROW:schema"])))
    assert arrow.types == [pa.float64(), pa.int8(), pa.int64()]


def test_a_merge_keeps_only_the_metadata_that_still_holds(shell):
    def write(name, box, crs="here"):
        column = {"encoding": "WKB", "geometry_types": ["Point"], "bbox": box, "crs": crs}
        geo = json.dumps({"primary_column": "g", "columns": {"g": column}})
        table = pa.table({"x": box, "g": [b""] * 4}, metadata={"geo": geo, "by": "us", "of": name})
        pq.write_table(table, shell / f"{name}.parquet")

    def fitted(*names):
        shell(["fit", *(f"{x}.parquet" for x in names), "-t", "zscore", "x", "-o", "o.parquet"])
        pairs = pq.read_schema(shell / "o.parquet").metadata
        return json.loads(pairs.pop(b"geo"))["columns"]["g"], pairs

    write("a", [0, 0, 1, 1])
    write("b", [5, 5, 6, 6])
    write("c", [5, 5, 6, 6], crs="there")
    assert fitted("a")[0]["bbox"] == [0, 0, 1, 1]
    merged = {"encoding": "WKB", "geometry_types": [], "crs": "here"}
    assert fitted("a", "b") == (merged, {b"by": b"us"})
    shell.fails("fit a.parquet c.parquet -t zscore x -o o.parquet", "c.parquet", "coordinate")


def test_parts_are_copied_into_one_file_whatever_their_order_of_columns(shell):
    table = mixed()
    other = table[1000:].select([3, 2, 1, 0])
    other = other.set_column(3, "id", other["id"].cast(pa.int32()))
    for name, part in {"a": table[:1000], "b": table[:0], "c": other}.items():
        pq.write_table(part, shell / f"{name}.parquet")
    shell("fit a.parquet b.parquet c.parquet -t zscore x -o out.parquet")
    assert_scaled(pq.read_table(shell / "out.parquet"), table)
    expected = stored(shell / "a.parquet", "tags") + stored(shell / "c.parquet", "tags")
    assert stored(shell / "out.parquet", "tags") == expected


def test_pipes_and_jobs_do_not_change_the_bytes(shell):
    pq.write_table(mixed(), shell / "in.parquet", row_group_size=200, write_page_index=True)
    shell("fit in.parquet -t zscore x -o out.parquet --jobs 1")
    piped = shell("fit -t zscore x --to parquet --jobs 4", (shell / "in.parquet").read_bytes())
    assert piped.data == (shell / "out.parquet").read_bytes()


@pytest.mark.parametrize("rules", ["", "-m drop id", "-m mode city"])
def test_a_group_too_large_to_hold_is_read_by_lots_and_written_by_pieces(shell, monkeypatch, rules):
    monkeypatch.setattr(batches, "BATCH_ROWS", 256)
    monkeypatch.setattr(batches, "_OPEN_PAGES_BYTES", 1000)
    monkeypatch.setattr(writer, "PIECE_BYTES", 4000)
    monkeypatch.setattr(writer, "WHOLE_GROUP_BYTES", 8000)
    pq.write_table(table := mixed(), shell / "in.parquet", row_group_size=2500)
    assert run(shell, f"fit in.parquet -t zscore x {rules} -o out.parquet") == 0
    assert_scaled(result := pq.read_table(shell / "out.parquet"), table)
    assert duckdb.sql(f"from '{shell / 'out.parquet'}'").fetchall()[-1][2:] == (
        result["x"][-1].as_py(),
        "city 49",
    )
    first = chunks(shell / "out.parquet", "x")[0]
    x, stats = result["x"][: first.num_values].to_numpy(), first.statistics
    assert (stats.min, stats.max, stats.null_count) == (np.nanmin(x), np.nanmax(x), sum(x != x))


@pytest.mark.parametrize("arguments", ["-o out.parquet", "-m drop x -o out.parquet", ""])
def test_repeated_text_is_never_decoded_all_at_once(shell, arguments):
    codes = pa.array(np.arange(15_000) > 2000).cast(pa.int32())  # the first rows are short
    texts = pa.DictionaryArray.from_arrays(codes, ["a", "word" * 10_000])
    table = pa.table({"x": np.arange(len(codes)) % 5, "text": texts})
    pq.write_table(table, shell / "in.parquet", store_schema=False, compression="zstd")
    measure = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [XFORM, *f"fit in.parquet -q -j 2 -t zscore x {arguments}".split()]
    peak = subprocess.check_output([sys.executable, "-c", measure, *command], cwd=shell.folder)
    assert int(peak) < (400 << 20 if sys.platform == "darwin" else 400 << 10)  # of 520 MB of text


@pytest.mark.parametrize("rules", ["", "-m drop id", "-m mode city"])
def test_a_long_footer_read_a_group_at_a_time_gives_the_same_bytes(shell, monkeypatch, rules):
    table = mixed(400)
    late = pa.array([0] * 399 + [2**57], pa.timestamp("us"))  # past the reach of nanoseconds
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(table.append_column("when", late), shell / "in.parquet", 90, **options)
    assert run(shell, f"fit in.parquet -t zscore x {rules} -o whole.parquet") == 0
    monkeypatch.setattr(reader, "LONG_FOOTER_BYTES", 0)
    assert run(shell, f"fit in.parquet -t zscore x {rules} -o out.parquet") == 0
    assert shell.files()["out.parquet"] == shell.files()["whole.parquet"]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("long_from", [0, reader.LONG_FOOTER_BYTES])
def test_a_damaged_footer_gives_an_error_and_never_a_crash(shell, capsys, monkeypatch, long_from):
    monkeypatch.setattr(reader, "LONG_FOOTER_BYTES", long_from)
    options = {"write_page_index": True, "bloom_filter_options": {"city": {"ndv": 10}}}
    pq.write_table(mixed(12), shell / "in.parquet", 6, store_schema=False, **options)
    data, statuses = (shell / "in.parquet").read_bytes(), []
    shell("fit in.parquet -t zscore x -p p.json --params-only")
    for rng in map(random.Random, range(150)):
        damaged = bytearray(data)
        damaged[-5 - rng.randrange(footer.length(data) + 4)] ^= 1 << rng.randrange(8)
        shell.write("in.parquet", bytes(damaged))
        statuses.append(run(shell, "apply -p p.json in.parquet -o out.parquet"))
        assert not statuses[-1] or "xform: error" in capsys.readouterr().err
    assert set(statuses) == {0, 1}
    assert statuses.count(1) > 50


def test_a_footer_is_written_back_as_it_was_read(shell):
    duckdb.sql(f"copy (select 1 x, 1::variant v, -2 y) to '{shell / 'in.parquet'}'")
    pq.write_table(mixed(40), shell / "other.parquet", 2, write_page_index=True)
    for data in shell.files().values():
        for depth in range(6):
            written = footer.write(footer.of_file(data, depth), bytearray())
            assert written == data[-8 - footer.length(data) : -8]


@pytest.mark.parametrize("long_from", [0, reader.LONG_FOOTER_BYTES])
def test_encryption_is_refused_though_the_footer_is_plain(shell, capsys, monkeypatch, long_from):
    class Keys(encryption.KmsClient):
        def wrap_key(self, key, name):
            return base64.b64encode(key)

    secrecy = encryption.EncryptionConfiguration(
        footer_key="f", column_keys={"k": ["city"]}, plaintext_footer=True
    )
    keys = encryption.CryptoFactory(lambda _: Keys())
    properties = keys.file_encryption_properties(encryption.KmsConnectionConfig(), secrecy)
    pq.write_table(mixed(), shell / "in.parquet", encryption_properties=properties)
    monkeypatch.setattr(reader, "LONG_FOOTER_BYTES", long_from)
    assert run(shell, "fit in.parquet -t zscore x -o out.parquet") == 1
    assert "in.parquet is an encrypted Parquet" in capsys.readouterr().err
