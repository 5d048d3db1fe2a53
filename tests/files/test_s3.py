"""Reading from a real S3-protocol server on loopback."""

import os
import subprocess

import boto3
import numpy as np
import pandas as pd
import pytest
from support import BIN, free_port, is_listening, wait_until

from xformcli import DataError
from xformcli.files.listing import single_source

KEYS = 1010


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """The server writes a line here for each request."""
    return tmp_path_factory.mktemp("s3") / "requests.log"


@pytest.fixture(scope="module")
def bucket(log):
    port = free_port()
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
        "NO_PROXY": "127.0.0.1",
    }
    command = [BIN / "moto_server", "--host", "127.0.0.1", "--port", str(port)]
    with pytest.MonkeyPatch.context() as patch, log.open("wb") as requests:
        for name, value in settings.items():
            patch.setenv(name, value)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=requests) as server:
            try:
                wait_until(lambda: is_listening(port))
                client = boto3.client("s3", endpoint_url=settings["AWS_ENDPOINT_URL"])
                client.create_bucket(Bucket="data")
                yield lambda key, body: client.put_object(Bucket="data", Key=key, Body=body)
                client.close()
            finally:
                server.terminate()


def test_a_prefix_of_more_than_one_page_of_keys(bucket, shell):
    for number in range(KEYS):
        bucket(f"many/half={number % 2}/{number:04}.csv", f"x,k\n{number},u\n")
    bucket("many/_SUCCESS", "?")
    shell("fit s3://data/many/ -t minmax x --by half -p p.json --params-only")
    column = shell.params()["columns"]["x"]
    assert column["profile"]["rows"] == KEYS
    assert [group["range"] for group in column["groups"]] == [[0, KEYS - 2], [1, KEYS - 1]]
    assert len(shell("apply -p p.json s3://data/many/*/000?.csv").frame) == 10


def test_an_object_and_its_params_file(bucket, shell):
    bucket("one.parquet", pd.DataFrame({"x": [1, 2, 5]}).to_parquet())
    expected = shell("fit s3://data/one.parquet -t minmax x -p p.json").text
    bucket("p.json", (shell / "p.json").read_bytes())
    assert (
        shell("apply -p s3://data/p.json s3://data/one.parquet").text
        == expected
        == "x\n0.0\n0.25\n1.0\n"
    )


@pytest.mark.parametrize("rows", [30_000, 150_000])
def test_a_parquet_file_of_many_chunks_takes_few_requests(bucket, log, shell, rows):
    frame = pd.DataFrame(np.random.default_rng(0).random((rows, 10)), columns=list("abcdefghij"))
    bucket("chunks.parquet", frame.to_parquet(row_group_size=rows // 100))
    before = log.read_text().count("chunks.parquet")
    shell("fit s3://data/chunks.parquet -t minmax b,h -o out.parquet")
    assert 0 < log.read_text().count("chunks.parquet") - before < 100
    result = pd.read_parquet(shell / "out.parquet")
    pd.testing.assert_frame_equal(result.drop(columns=["b", "h"]), frame.drop(columns=["b", "h"]))


def test_refusals(bucket, shell):
    assert os.environ["AWS_ENDPOINT_URL"] == shell.environment["AWS_ENDPOINT_URL"]
    shell.fails("fit -o s3://data/o.csv", "whole-or-nothing", stdin="x\n1\n", status=2)
    shell.fails("fit s3://data/absent.csv", "matches no file")
    shell.fails("fit s3://absent/*.csv", "bucket 'absent' does not exist")
    shell.fails("show s3://data/absent.json", "absent.json")


def test_a_name_that_looks_like_a_glob_is_taken_as_it_is(bucket, shell):
    for number, key in enumerate(["r1.csv", "r[1].csv", "d[1]/a.csv", "d1/a.csv"]):
        bucket(f"names/{key}", f"x\n{number}\n")
    for name, number in {"r[1].csv": 1, "d[1]": 2, "r[12].csv": 0}.items():
        assert shell(f"fit s3://data/names/{name} -m keep x").frame["x"].tolist() == [number]


@pytest.mark.parametrize(
    ("beside", "phrase"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("data/a.csv.xform.json", "earlier output"),
    ],
)
def test_files_that_are_not_data_are_refused(bucket, shell, beside, phrase):
    top = phrase[0]
    for key in (beside, "data/a.csv", "data/b.csv"):
        bucket(f"{top}/t/{key}", "x\n1\n")
    for inputs in (top, f"{top}/t/data/*.csv"):
        shell.fails(f"fit s3://data/{inputs}", phrase)


def test_an_object_that_is_replaced_is_not_read_again(bucket):
    source = single_source("s3://data/changing.csv")
    bucket("changing.csv", "x\n1\n")
    source.open().close()
    bucket("changing.csv", "x\n2\n")
    with pytest.raises(DataError, match="changed while"):
        source.open()
