"""The write pass: each block is edited and encoded in a worker, and written in order."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, Protocol

from xformcli.core.errors import UsageError, quote
from xformcli.engine.block import Block
from xformcli.engine.findings import Findings
from xformcli.engine.runner import Job, Runner
from xformcli.files.outputs import Outputs
from xformcli.formats.arrow.columns import ArrowColumns
from xformcli.formats.csv.writer import CsvWriter
from xformcli.formats.destination import Destination, compression_of
from xformcli.passes.rewriting.editor import Editor
from xformcli.table.edits import Edited, Role
from xformcli.table.table import Member, Table


class Writer(Protocol):
    def encode(self, edited: Edited, is_first: bool) -> Any: ...

    def write(self, stream: IO[bytes], blocks: Iterator[Any]) -> None: ...


class WriteJob(Job[Any]):
    phase = "Writing"
    wanted = None
    is_last_pass = True

    def __init__(
        self, editor: Editor, table: Table, destination: Destination, types: Mapping[int, str]
    ) -> None:
        self._editor, self.reading = editor, editor.reading
        as_text = {field.source for field in editor.fields if field.role in (Role.COPY, Role.PATCH)}
        self.typed = editor.reading.typed(editor.bound.keys() - as_text - {*editor.by})
        self._in_parts = destination.is_folder
        self._first = None if self._in_parts else table.members[0]
        # A part's folders, not its columns, hold the values that it is partitioned by.
        in_folders = table.partition_columns if self._in_parts else []
        for field in editor.fields:
            if field.source in in_folders and field.role is not Role.COPY:
                raise UsageError(
                    f"{quote(table.names[field.source])} names folders of the output, "
                    "so it cannot be changed"
                )
        self._fields = [field for field in editor.fields if field.source not in in_folders]
        self._compression = destination.compression
        self._dialect = destination.dialect(table, editor.marks.values())
        self._columns: ArrowColumns | None = None
        if destination.is_parquet(table):
            same_rows = editor.keeps_rows and (self._in_parts or len(table.members) == 1)
            self._columns = ArrowColumns(self._fields, table, types, same_rows)
        self.notices = self._columns.notices if self._columns else []

    def writer_for(self, member: Member) -> Writer:
        if self._columns:
            from xformcli.formats.parquet.writer import ParquetWriter

            return ParquetWriter(self._columns, member.part.schema)
        compression = compression_of(member.relative.name) if self._in_parts else self._compression
        return CsvWriter(self._fields, self._dialect, self._editor.marks, compression)

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        self._editor.check(findings, positions)

    def read(self, block: Block) -> Any:
        is_first = block.is_first and (self._in_parts or block.member is self._first)
        return self.writer_for(block.member).encode(self._editor.edit(block), is_first)


def write_table(
    job: WriteJob, table: Table, destination: Destination, runner: Runner, outputs: Outputs
) -> Findings:
    findings = Findings()
    if destination.is_folder:
        names = destination.part_names(table)
        with outputs.folder(destination.path, names) as folder:
            paths = [os.path.join(folder, name) for name in names]
            runner.write_parts(job, table.members, paths, findings)
    else:
        with outputs.file(destination.path) as stream:
            blocks = (block for _, block in runner.scan(job, table.members, findings))
            job.writer_for(table.members[0]).write(stream, blocks)
    return findings
