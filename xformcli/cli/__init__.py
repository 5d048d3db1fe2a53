"""The process: its set-up, its signals, and the one place where errors become exit statuses."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from xformcli.core.errors import XformError, printable
from xformcli.core.signals import STOPPING

_received: list[int] = []


class _Stopped(BaseException):
    """A signal, as an exception, so that temporary files are removed on the way out."""


def run() -> NoReturn:
    # Our own threads keep every core busy, and idle BLAS threads would waste CPU in spinning.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "50")  # Arrow would hold freed memory for 1 s
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")  # and would round it up to huge pages
    gc.set_threshold(700_000)  # importing makes many objects, and hardly any garbage
    if sys.stdout is None:  # as after >&-: hold descriptor 1 read-only, so that writes fail
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    sys.unraisablehook = _stop_again
    try:
        for number in STOPPING:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, _stop)
        status = main(sys.argv[1:])
    finally:
        # Whatever a library made of the exception: dying of the signal tells make to stop too.
        for number in _received:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status)  # every output is closed, and tearing the modules down is slow


def _stop(number: int, _frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)
    _received.append(number)
    raise _Stopped


def _stop_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python discards an exception in a finalizer, of which every import runs some."""
    from threading import Timer

    if lost.exc_type is _Stopped:
        signal.signal(_received[-1], _stop)
        Timer(0.01, os.kill, (os.getpid(), _received[-1])).start()
    else:
        sys.__unraisablehook__(lost)


def main(arguments: Sequence[str]) -> int:
    """Not click's own `main`, which fails on a closed pipe, and expands '*' on Windows."""
    import click  # only now, so that Ctrl-C during these imports is quiet too

    from xformcli.cli.completion import COMPLETION_VARIABLE
    from xformcli.cli.group import xform

    try:
        if instruction := os.environ.get(COMPLETION_VARIABLE):
            from click.shell_completion import shell_complete

            return shell_complete(xform, {}, "xform", COMPLETION_VARIABLE, instruction)
        with xform.make_context("xform", list(arguments), obj=arguments) as context:
            return int(xform.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "xform"
        message = error.format_message().replace("\n\t", " ")  # click lists choices on lines
        return _fail(f"{printable(message)}\nSee `{command} --help`.", 2)
    except XformError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:
        return 0
    except MemoryError:
        return _fail("out of memory\nTry fewer --jobs, or fewer columns or groups at once.", 1)
    except OSError as error:
        return _fail(printable(str(error)), 1)


def _fail(message: str, status: int) -> int:
    import click

    with suppress(OSError):
        click.echo(f"xform: error: {message}".replace("\n", "\n  "), err=True)
    return status
