"""Which server the AWS settings name. No client is made here."""

import os
from types import SimpleNamespace

import pytest

from xformcli import DataError
from xformcli.files import s3

CONFIG = """
[default]
endpoint_url = http://127.0.0.1:1

[profile lab]
region = eu-west-3
endpoint_url = http://127.0.0.1:2
services = local

[services local]
sqs =
  endpoint_url = http://127.0.0.1:3
s3 =
  addressing_style = path
  endpoint_url = http://127.0.0.1:4/%41

[profile "two words"]
endpoint_url = http://127.0.0.1:5

[profile plain]
region = eu-west-3
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "absent"))
    usual = SimpleNamespace(from_uri=lambda uri: (uri, ""))
    monkeypatch.setattr(s3, "fs", SimpleNamespace(S3FileSystem=dict, FileSystem=usual))
    (tmp_path / "config").write_text(CONFIG)
    return tmp_path / "config"


@pytest.mark.parametrize(
    ("settings", "port", "region"),
    [
        ({}, "1", "us-east-1"),
        ({"AWS_PROFILE": "lab"}, "4/%41", "eu-west-3"),
        ({"AWS_DEFAULT_PROFILE": "two words", "AWS_REGION": "moon"}, "5", "moon"),
        ({"AWS_PROFILE": "lab", "AWS_ENDPOINT_URL": "http://127.0.0.1:6"}, "6", "eu-west-3"),
    ],
)
def test_the_endpoint_and_the_region_are_passed(config, monkeypatch, settings, port, region):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert s3.connect("b") == {"endpoint_override": f"http://127.0.0.1:{port}", "region": region}


def test_a_profile_without_an_endpoint_has_the_usual_one(config, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "plain")
    assert s3.connect("b") == "s3://b"


def test_a_damaged_config_file_stops_the_run_and_is_not_quoted(config):
    config.write_text("secret = hunter2")
    with pytest.raises(DataError, match=r"config is not a valid file of AWS settings$"):
        s3.connect("b")
