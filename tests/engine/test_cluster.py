"""`--cluster`, on a real scheduler and two workers on loopback."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from support import BIN, free_port, is_listening, wait_until

from xformcli.cli import main
from xformcli.engine import cluster as running

RULES = "-t auto x,y -m regression y --by shop"


@contextmanager
def cluster(folder, *worker_settings):
    port = free_port()
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL),
    )
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments, settings):
            process = subprocess.Popen(
                [BIN / "dask", *arguments, *local], cwd=folder, env=os.environ | settings, **quiet
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", str(port), settings={})
        wait_until(lambda: is_listening(port))
        workers = [
            start("worker", address, "--nthreads", "1", "--no-nanny", settings=each)
            for each in worker_settings
        ]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(len(workers), timeout=60)
        yield address, [*workers, scheduler]


@pytest.fixture
def local_run(shell):
    rng = np.random.default_rng(0)
    for number in range(24):
        x = rng.lognormal(size=20_000)
        y = np.where(rng.random(len(x)) < 0.1, np.nan, x + rng.normal(size=len(x)))
        shell.write(f"data/shop={number % 3}/{number}.parquet", pd.DataFrame({"x": x, "y": y}))
    shell(f"fit data {RULES} -o local/")
    return written(shell, "local")


def written(shell, name):
    return {
        path.removeprefix(name): data
        for path, data in shell.files().items()
        if path.startswith(name)
    }


def test_results_equal_a_local_runs_even_if_a_worker_dies(shell, local_run, tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("elsewhere"), {}, {}) as (address, workers):
        shell(f"fit data {RULES} -o whole/ --cluster {address}")
        assert written(shell, "whole") == local_run

        shell.write("bad/a.csv", "x,y,shop\n1,1,0\noops,1,0\n")
        shell.fails(
            f"apply -p local.xform.json bad -o o/ --cluster {address}", "a.csv, row 2", "'oops'"
        )

        with shell.start(f"fit data {RULES} -o hurt/ -q --cluster {address}") as run:
            wait_until(
                lambda: any(shell.folder.glob(".hurt*/*/*.parquet")) or run.poll() is not None
            )
            workers[0].kill()
            assert run.poll() is None
            assert run.wait() == 0
        assert written(shell, "hurt") == local_run


def test_a_worker_with_another_version_is_named(shell, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    (other / "xformcli.py").write_text("__version__ = '0.0.1'")
    shell.write("in.csv", "x\n1\n")
    with cluster(other, {"PYTHONPATH": str(other)}) as (address, _):
        shell.fails(f"fit in.csv --params-only --cluster {address}", "version 0.0.1")


def test_what_a_cluster_cannot_do_is_refused(shell):
    shell.write("in.csv", "x\n1\n")
    nowhere = f"--cluster tcp://127.0.0.1:{free_port()}"
    shell.fails(f"fit in.csv -o out/ {nowhere}", "cannot reach")
    shell.fails(f"fit in.csv -o o.csv {nowhere}", "-o out/", status=2)
    shell.fails(f"fit -o out/ {nowhere}", "cannot read a pipe", stdin="x\n1\n", status=2)


@pytest.mark.parametrize(
    ("victim", "number", "phrase"),
    [(0, signal.SIGKILL, "lost all its workers"), (1, signal.SIGSTOP, "lost the Dask scheduler")],
)
def test_a_lost_cluster_is_an_error(shell, monkeypatch, capfd, victim, number, phrase):
    shell.write("in.csv", "x\n1\n2\n")
    result, waited = running.ClusterRunner._result, []
    monkeypatch.chdir(shell.folder)
    with cluster(shell.folder, {}) as (address, processes):

        def after_the_loss(runner, future):
            monkeypatch.setattr(running, "SILENT_SECONDS", 1.5)
            if not victim:  # a task that is only slow is waited for
                result(runner, runner._client.submit(time.sleep, 3.2))
                waited.append(True)
            monkeypatch.setattr(running, "SILENT_SECONDS", 0.5)
            monkeypatch.setattr(running, "CONNECT_SECONDS", 0.5)
            processes[victim].send_signal(number)
            return result(runner, future)

        monkeypatch.setattr(running.ClusterRunner, "_result", after_the_loss)
        assert main(f"fit in.csv -t zscore x -o out/ --cluster {address}".split()) == 1
    assert phrase in capfd.readouterr().err
    assert victim or waited
    assert os.listdir(shell.folder) == ["in.csv"]
