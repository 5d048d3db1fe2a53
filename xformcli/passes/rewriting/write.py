"""The write pass: each block is edited and encoded in a worker, and written in order."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xformcli.core.errors import UsageError, quote
from xformcli.engine import Job, Runner
from xformcli.files.outputs import Outputs
from xformcli.formats.destination import Destination
from xformcli.formats.protocol import Encoder, Output, Writer
from xformcli.numbers import Numbers
from xformcli.params import CellType
from xformcli.passes.rewriting.editor import Editor
from xformcli.table import Block, BlockFindings, Findings, Role, Table


@dataclass(frozen=True)
class Written:
    path: str
    findings: Findings
    notices: Sequence[str]


class WriteJob(Job[Any]):
    phase = "Writing"

    def __init__(self, editor: Editor, encoder: Encoder) -> None:
        self._editor, self._encoder = editor, encoder
        self.reader, self.numeric = editor.reader, editor.numeric
        self.wanted = None if encoder.wanted is None else {*encoder.wanted, *editor.wanted}

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        self._editor.check(findings, positions)

    def read(self, block: Block, numbers: Mapping[int, Numbers], found: BlockFindings) -> Any:
        return self._encoder.encode(self._editor.edit(block, numbers, found))


def writer_for(
    editor: Editor, table: Table, destination: Destination, types: Mapping[int, CellType]
) -> Writer:
    # A part's folders, not its columns, hold the values that it is partitioned by.
    in_folders = table.partition_columns if destination.is_folder else []
    for at in table.folder_keys if destination.is_folder else ():
        roles = [field.role for field in editor.fields if field.source == at]
        column = editor.bound[at].column if at in editor.bound else None
        # One that the files hold too may be retyped, or get a suffixed column beside it.
        is_kept = Role.COPY in roles or (column and not (column.is_transformed or column.is_filled))
        if not is_kept or (at in in_folders and roles != [Role.COPY]):
            name = quote(table.names[at])
            raise UsageError(f"{name} names folders of the output, so it cannot be changed")
    fields = [field for field in editor.fields if field.source not in in_folders]
    output = Output(table, fields, destination, editor.keeps_rows, types, editor.reader)
    writer: Writer = destination.format_for(table).module("writer").make_writer(output)
    return writer


def write_table(
    editor: Editor,
    writer: Writer,
    table: Table,
    destination: Destination,
    runner: Runner,
    outputs: Outputs,
) -> Written:
    job, findings = WriteJob(editor, writer), Findings()
    if destination.is_folder:
        names = destination.part_names(table)
        with outputs.folder(destination.path, names) as folder:
            paths = (os.path.join(folder, name) for name in names)
            runner.write_parts(
                job, writer.write, dict(zip(table.parts, paths, strict=True)), findings
            )
    else:
        with outputs.file(destination.path) as stream:
            encoded = (each for _, each in runner.scan(job, table.parts, findings))
            writer.write(stream, table.parts, encoded)
    return Written(destination.path, findings, writer.notices)
