"""What the shared options amount to: the params, the destination, the input and the runner."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import pyarrow as pa

from xformcli.core import limits
from xformcli.core.errors import UsageError
from xformcli.core.options import STANDARD_STREAM, ReadOptions, RunOptions, WriteOptions
from xformcli.engine import Runner
from xformcli.engine.heap import reuse_freed_memory
from xformcli.files.listing import single_source
from xformcli.files.outputs import check_destinations
from xformcli.files.sources import Source
from xformcli.formats.destination import Destination
from xformcli.formats.opening import open_table
from xformcli.params import Params
from xformcli.passes.aliases import read_aliases, with_aliases
from xformcli.passes.stored import read_params
from xformcli.table import Table


class Targets(NamedTuple):
    """The paths that a command will write."""

    paths: Sequence[str | None] = ()
    overwrite: bool = False


def destination_of(writing: WriteOptions, running: RunOptions) -> Destination:
    destination = Destination(writing)
    if running.cluster and not destination.is_folder:
        raise UsageError(
            "--cluster cannot write a single file, since workers write their own parts",
            "Give a folder, as in -o out/, or fit with --params-only.",
        )
    if destination.path == STANDARD_STREAM and destination.needs_types and sys.stdout.isatty():
        raise UsageError("Parquet cannot be shown on a terminal", "Name a file with -o.")
    return destination


def read_rules(path: str) -> bytes:
    source = single_source(path)
    with source.explaining_errors(), source.open() as stream:
        data = stream.read(limits.RULES_BYTES + 1)
    if len(data) > limits.RULES_BYTES:
        raise UsageError(f"the rules file is over the limit of {limits.RULES_BYTES >> 20} MB")
    return data


def open_input(
    reading: ReadOptions,
    running: RunOptions,
    targets: Targets,
    many_passes: bool,
    keys: Collection[str] = (),
    also_read: Sequence[Source] = (),
) -> Table:
    """The input, once it is certain that the outputs can be written and are not inputs."""
    if not reading.inputs and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("there is no input", "Name a file, or pipe one in.")
    table = open_table(reading, many_passes, keys)
    paths = [path for path in targets.paths if path is not None]
    check_destinations(paths, [*table.sources, *also_read], targets.overwrite)
    if running.cluster and not all(source.is_shareable for source in table.sources):
        raise UsageError("--cluster cannot read a pipe", "Name paths that the workers share.")
    return table


def open_with_params(
    params_path: str,
    reading: ReadOptions,
    running: RunOptions,
    targets: Targets,
    many_passes: bool,
    aliases: Sequence[str] = (),
) -> tuple[Params, Table]:
    """A params file, and the input as that file says to read it."""
    if params_path == STANDARD_STREAM and params_path in (reading.inputs or [params_path]):
        raise UsageError("the params file and the table cannot both be standard input")
    source = single_source(params_path)
    params = read_params(source)
    keys, reading = {*params.by, *params.columns}, params.csv.reading(reading)
    table = open_input(reading, running, targets, many_passes, keys, [source])
    return params, with_aliases(params, table, read_aliases(params, aliases))


@contextmanager
def started(running: RunOptions, output: str | None = None) -> Iterator[Runner]:
    """A runner, which shows its progress on a terminal unless rows go there."""
    reuse_freed_memory()
    rows_on_screen, display = output == STANDARD_STREAM and sys.stdout.isatty(), None
    if sys.stderr and sys.stderr.isatty() and not (running.quiet or rows_on_screen):
        from xformcli.views.progress import ProgressBar

        display = ProgressBar()
    with display or nullcontext():
        if running.cluster:
            from xformcli.engine.cluster import ClusterRunner

            runner: Runner = ClusterRunner(running.cluster, display)
        else:
            runner = Runner(running.jobs, display)
        pa.set_cpu_count(runner.jobs)  # Arrow decodes and encodes Parquet on threads of its own
        with runner:
            yield runner
