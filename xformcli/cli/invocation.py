"""What the shared options amount to: the input table, the runner, the destination, the report."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from xformcli.core.errors import UsageError
from xformcli.engine.heap import reuse_freed_memory
from xformcli.engine.runner import Runner
from xformcli.files.listing import single_source
from xformcli.files.outputs import Outputs, check_destinations
from xformcli.files.sources import STANDARD_STREAM, FileSource, Source
from xformcli.formats.csv.layout import ReadOptions
from xformcli.formats.destination import Destination
from xformcli.params.model import Params
from xformcli.table.table import Table, open_table

if TYPE_CHECKING:
    from xformcli.views.sections import Section


class Invocation:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._read_too: list[Source] = []
        self._keys = [name for each in options.get("by", ()) for name in each.split(",")]
        self.is_quiet: bool = options["quiet"]
        self.na: tuple[str, ...] = options["na"]
        self.report_path: str | None = options.get("report")
        if self.report_path is not None:
            from xformcli.views.report import require_drawable

            require_drawable(self.report_path)

    def load_params(self) -> Params:
        from xformcli.params.load import load

        path = self._options["params_path"]
        if path == STANDARD_STREAM and path in (self._options["inputs"] or [path]):
            raise UsageError("the params file and the table cannot both be standard input")
        self._read_too.append(single_source(path))
        params = load(self._read_too[-1])
        self._keys = [*params.by, *params.columns]
        return params

    def destination(self) -> Destination:
        options = self._options
        destination = Destination(options["output"], options["to"], options["out_delimiter"])
        if options["cluster"] and not destination.is_folder:
            raise UsageError(
                "--cluster cannot write a single file, since workers write their own parts",
                "Give a folder, as in -o out/, or fit with --params-only.",
            )
        if (
            destination.path == STANDARD_STREAM
            and destination.to == "parquet"
            and sys.stdout.isatty()
        ):
            raise UsageError("Parquet cannot be shown on a terminal", "Name a file with -o.")
        return destination

    def open(self, outputs: Sequence[str | None] = (), many_passes: bool = False) -> Table:
        """The input, once it is certain that the outputs can be written and are not inputs."""
        options = self._options
        if not options["inputs"] and (sys.stdin is None or sys.stdin.isatty()):
            raise UsageError("there is no input", "Name a file, or pipe one in.")
        paths = [path for path in (*outputs, self.report_path) if path is not None]
        overwrite = options.get("overwrite", False)
        reading = ReadOptions(**{each.name: options[each.name] for each in fields(ReadOptions)})
        table = open_table(options["inputs"], reading, many_passes, self._keys)
        check_destinations(paths, [*table.sources, *self._read_too], overwrite)
        if options["cluster"] and not all(isinstance(each, FileSource) for each in table.sources):
            raise UsageError("--cluster cannot read a pipe", "Name paths that the workers share.")
        return table

    @contextmanager
    def runner(self) -> Iterator[Runner]:
        reuse_freed_memory()
        options, display = self._options, None
        rows_on_screen = options.get("output") == STANDARD_STREAM and sys.stdout.isatty()
        if sys.stderr and sys.stderr.isatty() and not (self.is_quiet or rows_on_screen):
            from xformcli.views.progress import ProgressBar

            display = ProgressBar()
        with display or nullcontext():
            if options["cluster"]:
                from xformcli.engine.cluster import ClusterRunner

                runner: Runner = ClusterRunner(options["cluster"], display)
            else:
                runner = Runner(options["jobs"], display)
            with runner:
                yield runner

    def write_report(self, title: str, sections: "Sequence[Section]", outputs: Outputs) -> None:
        from xformcli.views.report import render

        assert self.report_path
        with outputs.file(self.report_path) as stream:
            stream.write(render(title, sections, self.report_path))
