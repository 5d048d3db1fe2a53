"""A table and its params file: from one run, private, and kept if a run fails."""

import errno
import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from xformcli import DataError
from xformcli.files.outputs import Outputs, explaining_write_errors

FIT = "fit -t minmax x"
ROWS = "x\n1\n3\n"


def write_pair(folder, content):
    with Outputs() as outputs:
        for name in ("params", "table"):
            with outputs.file(str(folder / name)) as stream:
                stream.write(content)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("is_new", [False, True])
def test_a_stream_that_fails_leaves_the_params_as_they_were(shell, is_new):
    shell.write("in.csv", ROWS)
    if not is_new:
        shell(f"{FIT} -p p.json", "x\n5\n9\n")
    before = shell.files()
    assert "No space" in shell.bash(f"! xform {FIT} in.csv -p p.json > /dev/full").errors
    assert shell.files() == before


def test_a_pipes_reader_has_the_params_early_and_a_signal_takes_them_back(shell):
    shell(f"{FIT} -p p.json", "x\n5\n9\n")
    shell.write("in.csv", "x\n" + "1\n3\n" * 100_000)
    before = shell.files()
    with shell.start(f"{FIT} in.csv -p p.json", stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"x\n"
        assert shell.params()["columns"]["x"]["range"] == [1, 3]
        process.terminate()
        process.stdout.read()
    assert (process.returncode, shell.files()) == (-signal.SIGTERM, before)


def test_a_rename_that_fails_takes_back_the_one_before(shell, monkeypatch):
    write_pair(shell.folder, b"old")
    replace = os.replace

    def refuse_the_table(source, target):
        if target.endswith("table"):
            raise PermissionError(errno.EACCES, "Permission denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refuse_the_table)
    with pytest.raises(DataError, match="Permission denied"):
        write_pair(shell.folder, b"new")
    assert shell.files() == {"params": b"old", "table": b"old"}


def test_a_second_run_waits_between_the_renames_of_the_first(shell, monkeypatch):
    replace, second = os.replace, threading.Thread(target=write_pair, args=(shell.folder, b"2"))

    def let_the_second_run_in(source, target):
        replace(source, target)
        if second.ident is None:
            second.start()
            second.join(0.3)

    monkeypatch.setattr(os, "replace", let_the_second_run_in)
    write_pair(shell.folder, b"1")
    second.join()
    assert shell.files() == {"params": b"2", "table": b"2"}


def test_a_hangup_between_the_renames_waits_for_the_second(shell, monkeypatch):
    replace, seen = os.replace, []
    monkeypatch.setattr(
        os, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGHUP))
    )
    earlier = signal.signal(signal.SIGHUP, lambda *_: seen.append((shell / "table").exists()))
    try:
        write_pair(shell.folder, b"new")
    finally:
        signal.signal(signal.SIGHUP, earlier)
    assert seen == [True, True]


def test_params_are_no_more_readable_than_the_table(shell):
    shell.write("in.csv", ROWS)
    shell.bash(f"""
        umask 022; touch o.csv piped.csv; chmod 600 o.csv piped.csv
        xform {FIT} in.csv -o o.csv
        xform {FIT} in.csv -p p.json > piped.csv
    """)
    assert [mode(shell / name) for name in ("o.csv", "o.csv.xform.json", "p.json")] == [0o600] * 3


@pytest.mark.parametrize(("closed", "bits"), [("out", 0o700), ("out/in.csv", 0o600)])
def test_a_folder_is_no_more_readable_than_the_one_it_replaces(shell, closed, bits):
    shell(f"{FIT} {shell.write('in.csv', ROWS)} -o out/")
    (shell / closed).chmod(bits)
    shell(f"{FIT} in.csv -o out/ --overwrite")
    assert (mode(shell / "out"), mode(shell / "out.xform.json")) == (0o700, 0o600)


def test_a_group_that_cannot_be_kept_loses_its_rights(shell, monkeypatch):
    groups = [4242] if os.geteuid() == 0 else sorted({*os.getgroups()} - {os.getegid()})
    if not groups:
        pytest.skip("this user has one group")
    write_pair(shell.folder, b"old")
    os.chown(table := shell / "table", -1, groups[0])
    table.chmod(0o640)
    write_pair(shell.folder, b"new")
    assert (table.stat().st_gid, mode(table), mode(shell / "params")) == (groups[0], 0o640, 0o600)
    monkeypatch.delattr(os, "chown")
    write_pair(shell.folder, b"newer")
    assert mode(table) == 0o600


@pytest.mark.parametrize("parts", [["k=A/1.csv", "k=a/2.csv"], ["A.csv", "a.csv"]])
def test_names_that_a_disk_cannot_tell_apart_stop_the_run(shell, monkeypatch, parts):
    with Outputs() as outputs, outputs.folder(str(shell / "kept"), parts) as folder:
        assert len(os.listdir(folder)) == 2
    for name in ("mkdir", "touch"):

        def ignoring_case(at, real=getattr(Path, name), **options):  # noqa: B008
            return real(Path(str(at).replace("k=A", "k=a").replace("A.csv", "a.csv")), **options)

        monkeypatch.setattr(Path, name, ignoring_case)
    with (
        pytest.raises(DataError, match="ignores case"),
        Outputs() as outputs,
        outputs.folder(str(shell / "out"), parts),
    ):
        pass
    assert os.listdir(shell.folder) == ["kept"]


def test_an_invalid_argument_on_a_pipe_is_a_closed_pipe_as_on_windows(shell):
    os.mkfifo(shell / "pipe")
    for name, expected in {"pipe": BrokenPipeError, "file": DataError}.items():
        with pytest.raises(expected), explaining_write_errors(str(shell / name)):
            raise OSError(errno.EINVAL, "Invalid argument")


INTERRUPTED = """
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(*_): signal.raise_signal(signal.SIGINT)
class Finalized: __del__ = interrupt
def disguised():
    try: interrupt()
    except BaseException: raise ImportError from None
class Finder:
    def find_spec(name, *_):
        if name == "click":
            {}
            time.sleep(30)
sys.meta_path.insert(0, Finder)
import xformcli.__main__
"""


@pytest.mark.parametrize("how", ["interrupt()", "disguised()", "Finalized()"])
def test_ctrl_c_during_an_import_is_quiet(how):
    command = [sys.executable, "-c", INTERRUPTED.format(how)]
    done = subprocess.run(command, capture_output=True, timeout=20)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")
