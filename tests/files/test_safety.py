"""Nothing is lost: failures, signals, special files, limits, and users' text in messages."""

import gzip
import os
import resource
import signal
import stat
import subprocess

import numpy as np
import pandas as pd
import pytest
from support import TRAIN, wait_until

from xformcli.core import limits

SMALL = "x,y\n1.5,a\n2.5,b\n"


def limited(what, most):
    return lambda: resource.setrlimit(what, (most, most))


@pytest.fixture
def earlier(shell):
    shell("fit -t zscore x -o o.csv", SMALL)
    return shell.files()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_earlier_outputs_as_they_were(shell, earlier, number):
    arguments = "apply -p o.csv.xform.json -o o.csv"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with shell.start(
        arguments, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        process.stdin.write(b"x,y\n" + b"1.5,a\n" * 1_000_000)
        wait_until(lambda: any(shell.folder.glob(".*.tmp")))
        process.send_signal(number)
        assert process.wait() == -number
        assert process.stderr.read() == b""
    left = shell.files()
    if number == signal.SIGKILL:
        left = {name: data for name, data in left.items() if not name.endswith(".tmp")}
    assert left == earlier


@pytest.mark.parametrize("output", ["o.csv", "o.parquet -p o.csv.xform.json", "parts/"])
def test_a_full_disk_leaves_earlier_outputs_as_they_were(shell, earlier, output):
    full = limited(resource.RLIMIT_FSIZE, 30_000)
    shell.fails(f"fit {TRAIN} -t zscore * -o {output}", "cannot write", preexec_fn=full)
    assert sorted(os.listdir(shell.folder)) == sorted(earlier)


def test_a_full_device_is_an_error(shell):
    shell.fails("fit -t zscore x -o /dev/full", "No space left", stdin=SMALL)


def test_a_closed_standard_output_is_an_error(shell):
    shell.fails("fit -t zscore x", "standard output", stdin=SMALL, preexec_fn=lambda: os.close(1))


def test_no_room_for_parsed_blocks_only_costs_time(shell):
    shell.write("in.csv", "x,y\n" + "1,a\n3,b\n" * 3_000_000)
    result = shell("fit in.csv -t zscore x", preexec_fn=limited(resource.RLIMIT_FSIZE, 1 << 20))
    assert result.data == b"x,y\n" + b"-1.0,a\n1.0,b\n" * 3_000_000


def test_an_output_that_is_an_input_is_refused(shell, earlier):
    (shell / "link.csv").symlink_to("o.csv")
    for arguments in (
        "fit o.csv -o link.csv",
        "fit o.csv -p o.csv",
        "apply o.csv -p o.csv.xform.json -o o.csv.xform.json --to csv",
    ):
        shell.fails(arguments, "also an input", status=2)
    shell.fails("fit o.csv -o a.csv -p a.csv", "two outputs", status=2)
    shell.fails("fit o.csv -o nowhere/a.csv", "folder does not exist")


def test_special_files_are_written_and_not_replaced(shell):
    expected = shell(f"fit {shell.write('in.csv', SMALL)} -t zscore x").data
    shell.bash("""
        xform fit <(cat in.csv) -t zscore x -o >(cat > substituted); wait $!
        mkfifo fifo; cat fifo > drained & xform fit in.csv -t zscore x -o fifo; wait $!
        touch real; ln -s real link; xform fit in.csv -t zscore x -o link
        xform fit in.csv -t zscore x -o /dev/null
        test -p fifo -a -L link -a -c /dev/null -a ! -e fifo.xform.json
    """)
    assert [(shell / name).read_bytes() for name in ("substituted", "drained", "real")] == [
        expected
    ] * 3


def test_new_files_respect_the_umask_and_old_ones_keep_their_mode(shell):
    shell("fit -t zscore x -o o.csv", SMALL, umask=0o027)
    assert {stat.S_IMODE(path.stat().st_mode) for path in shell.folder.iterdir()} == {0o640}
    (shell / "o.csv").chmod(0o600)
    shell("fit -t zscore x -o o.csv", SMALL)
    table, params = (shell / "o.csv").stat(), (shell / "o.csv.xform.json").stat()
    assert stat.S_IMODE(table.st_mode) == 0o600
    assert table.st_mtime_ns >= params.st_mtime_ns


PAST_A_LIMIT = {
    "header": (lambda: b"x" * (300 << 20), "16 MB"),
    "row": (lambda: b"x,y\n" + b"1,2\n" * 50_000 + b'1,"' + b"a\n" * (100 << 20), "16 MB"),
    "columns": (
        lambda: b"x," * limits.COLUMNS + b"x\n" + b"1," * limits.COLUMNS + b"1\n",
        "50,000",
    ),
    "many columns": (lambda: b"x," * 4_000_000 + b"x\n" + b"1," * 4_000_000 + b"1\n", "50,000"),
}


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_in_little_memory(shell, kind):
    make, limit = PAST_A_LIMIT[kind]
    shell.write("in.csv.gz", gzip.compress(make(), 1))
    shell.fails("fit in.csv.gz -o o.csv", limit, preexec_fn=limited(resource.RLIMIT_AS, 2 << 30))


def test_a_params_file_past_the_limit_is_refused(shell):
    with (shell / "huge").open("wb") as huge:
        huge.truncate(limits.PARAMS_BYTES + 1)
    assert "200 MB" in shell("show huge", status=1).errors


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_ten_thousand_columns(shell, kind):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 10_000))).add_prefix("c")
    table["c77"], table["c78"] = (
        [f"{at:03}" for at in range(20)],
        [str(10**19 + at) for at in range(20)],
    )
    result = shell(
        f"fit {shell.write(f'in.{kind}', table)} -t zscore *",
        preexec_fn=limited(resource.RLIMIT_AS, 2 << 30),
    )
    assert result.rows[2][77:79] == ["001", str(10**19 + 1)]
    np.testing.assert_allclose(
        np.delete(np.array(result.rows[1:], float), [77, 78], 1).std(axis=0), 1
    )
    assert len(result.errors.splitlines()) < 110


def test_names_and_cells_cannot_drive_the_terminal(shell):
    name = "[bold]\x1b[31m:smile:[/x]"
    shell.write("in.csv", f"{name},b\n1.5,\x1b]0;title\x07\n2.5,2\n4,3\n")
    runs = [
        shell("fit in.csv -o o.csv -p p.json"),
        shell("inspect in.csv -c *"),
        shell("show p.json"),
        shell("check -p p.json in.csv"),
        shell("invert -p p.json o.csv -o i.csv"),
        shell("fit in.csv -t log nothing", status=2),
    ]
    for result in runs:
        assert "\x1b" not in result.text + result.errors
        assert r"[bold]\x1b[31m:smile:[/x]" in result.text + result.errors
    assert r"'\x1b]0;title\x07'" in shell("fit in.csv -t log b", status=1).errors
