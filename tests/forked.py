"""Running the command in a fork of a process that has done the slow imports already."""

import multiprocessing
import os
import pkgutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import xformcli
from xformcli.cli import run

_CONTEXT = multiprocessing.get_context("forkserver")
# pandas, scikit-learn and matplotlib are left to the few commands that need them.
_HEAVY = ("__main__", "sklearn", "memory", "plots")
_CONTEXT.set_forkserver_preload([
    __name__,
    "pytest",
    "rich.table",
    "scipy.optimize",
    *(
        module.name
        for module in pkgutil.walk_packages(xformcli.__path__, "xformcli.")
        if not any(word in module.name for word in _HEAVY)
    ),
])  # fmt: skip


def _become_the_command(words, folder, environment, pipes):
    for number, pipe in enumerate(pipes):
        os.dup2(pipe.fileno(), number)
        pipe.close()
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["xform", *words]
    run()


def _feed(pipe, data):
    with pipe, suppress(BrokenPipeError), open(pipe.fileno(), "wb", closefd=False) as stream:
        stream.write(data)


def _drain(pipe):
    with pipe, open(pipe.fileno(), "rb", closefd=False) as stream:
        return stream.read()


def run_forked(words, folder, environment, stdin):
    """The exit status, the standard output and the standard error."""
    (its_input, feed), (output, its_output), (errors, its_errors) = (
        _CONTEXT.Pipe(duplex=False) for _ in range(3)
    )
    its_pipes = [its_input, its_output, its_errors]
    process = _CONTEXT.Process(
        target=_become_the_command, args=(words, folder, environment, its_pipes)
    )
    process.start()
    for pipe in its_pipes:
        pipe.close()
    with ThreadPoolExecutor(2) as pool:
        pool.submit(_feed, feed, stdin)
        said, data = pool.submit(_drain, errors), _drain(output)
    process.join()
    return process.exitcode, data, said.result()
