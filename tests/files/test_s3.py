"""Reading from a real S3-protocol server on loopback."""

import os
import subprocess

import boto3
import pandas as pd
import pytest
from support import BIN, free_port, is_listening, wait_until

KEYS = 1010


@pytest.fixture(scope="module")
def bucket():
    port = free_port()
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "NO_PROXY": "127.0.0.1",
    }
    command = [BIN / "moto_server", "--host", "127.0.0.1", "--port", str(port)]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as server:
            try:
                wait_until(lambda: is_listening(port))
                client = boto3.client("s3")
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


def test_refusals(bucket, shell):
    assert os.environ["AWS_ENDPOINT_URL"] == shell.environment["AWS_ENDPOINT_URL"]
    shell.fails("fit -o s3://data/o.csv", "whole-or-nothing", stdin="x\n1\n", status=2)
    shell.fails("fit s3://data/absent.csv", "matches no file")
    shell.fails("show s3://data/absent.json", "absent.json")
