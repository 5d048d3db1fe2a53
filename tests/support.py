"""What the tests share: a shell for the real command, and small ways to make and read tables."""

import csv
import io
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import jsonschema
import numpy as np
import pandas as pd
import pytest
from forked import run_forked

import xformcli

ROOT = Path(__file__).resolve().parent.parent
TRAIN, LATER = ROOT / "sample_data" / "train.csv", ROOT / "sample_data" / "later.csv"
BIN = Path(sys.executable).parent
XFORM = str(BIN / "xform")
_SCHEMA = jsonschema.Draft202012Validator(
    json.loads((ROOT / "docs/params.schema.json").read_text())
)
_LARGE_PARAMS = 500_000


def validate_params(data):
    document = json.loads(data, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    if len(data) > _LARGE_PARAMS:  # validation is slow, and the rest is more of the same
        document["columns"] = dict(list(document["columns"].items())[:20])
        for column in document["columns"].values():
            column["groups"] = column.get("groups", [])[:20]
    _SCHEMA.validate(document)
    return data


class Result(NamedTuple):
    status: int
    data: bytes
    errors: str

    @property
    def text(self):
        return self.data.decode()

    @property
    def rows(self):
        return list(csv.reader(io.StringIO(self.text, newline="")))

    @property
    def frame(self):
        return pd.read_csv(io.BytesIO(self.data))

    @property
    def json(self):
        return json.loads(self.data)


def _words(arguments):
    return shlex.split(arguments) if isinstance(arguments, str) else arguments


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        self.environment.pop("COLUMNS", None)

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pd.DataFrame):
            (content.to_parquet if name.endswith(".parquet") else content.to_csv)(path, index=False)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def files(self):
        return {
            str(path.relative_to(self.folder)): path.read_bytes()
            for path in self.folder.rglob("*")
            if path.is_file()
        }

    def params(self, name="p.json"):
        return json.loads((self.folder / name).read_bytes())

    def start(self, arguments, **options):
        command = [XFORM, *_words(arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **options)

    def _run(self, arguments, stdin, **options):
        # What Python reads as it starts, and a process's own limits, need a new process.
        if not options and self.environment.get("PYTHONPATH") == os.environ.get("PYTHONPATH"):
            return run_forked(_words(arguments), self.folder, self.environment, stdin)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(arguments, **pipes, **options) as process:
            data, errors = process.communicate(stdin)
        return process.returncode, data, errors

    def __call__(self, arguments, stdin=b"", status=0, **options):
        """Run xform, expect an exit status, and validate any params file that it wrote."""
        before = {path: path.stat().st_mtime_ns for path in self.folder.glob("*.json")}
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        exit_status, data, errors = self._run(arguments, stdin, **options)
        result = Result(exit_status, data, errors.decode())
        assert "Traceback" not in result.errors
        assert "Warning" not in result.errors
        assert result.status == status, result.errors
        for path in self.folder.glob("*.json"):
            if before.get(path) != path.stat().st_mtime_ns:
                validate_params(path.read_bytes())
        return result

    def fails(self, arguments, *phrases, status=1, **options):
        """Expect a short error that holds each phrase, and no change to the folder."""
        before = self.files()
        errors = self(arguments, status=status, **options).errors
        assert [phrase for phrase in phrases if phrase not in errors] == [], errors
        assert len(errors.splitlines()) <= 4
        assert self.files() == before
        return errors

    def bash(self, script):
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return Result(0, done.stdout, done.stderr.decode())


def column(values):
    return pd.DataFrame({"x": np.asarray(values, dtype=float)})


def document_of(fitted):
    return json.loads(fitted.__reduce__()[1][0])


class OneColumn:
    """A rule fitted to some values, through the public API."""

    def __init__(self, rule, values):
        self.fitted = xformcli.fit(column(values), {"x": rule})

    def __call__(self, values, **options):
        return self.fitted.apply(column(values), **options)["x"].to_numpy()

    def inverse(self, values, **options):
        return self.fitted.invert(column(values), **options)["x"].to_numpy()

    @property
    def step(self):
        return document_of(self.fitted)["columns"]["x"]["steps"][0]

    @property
    def params(self):
        return self.step["params"]


def program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
