"""The write pass, for a table in memory."""

from collections.abc import Iterable
from typing import Any

from xformcli.core.checked import Node
from xformcli.core.errors import UsageError
from xformcli.engine.block import Block
from xformcli.engine.findings import Findings
from xformcli.engine.runner import Job, Runner
from xformcli.formats.memory.arrow_table import BLOCK_ROWS, MemoryPart
from xformcli.passes.rewriting.editor import Editor
from xformcli.table.edits import Edited
from xformcli.table.table import Member


class _EditJob(Job[Edited]):
    phase, wanted = "Editing", None

    def __init__(self, editor: Editor) -> None:
        self._editor, self.reading = editor, editor.reading

    def read(self, block: Block) -> Edited:
        return self._editor.edit(block)

    def check(self, findings: Findings, positions: Iterable[int]) -> None:
        self._editor.check(findings, positions)


def runner_for(part: MemoryPart, jobs: int | None) -> Runner:
    if jobs is not None:
        jobs = Node(jobs, "jobs", UsageError).integer(1, 1024)
    return Runner(jobs if part.rows > BLOCK_ROWS else 1)


def edit_in_memory(part: MemoryPart, editor: Editor, jobs: int | None) -> Any:
    with runner_for(part, jobs) as runner:
        blocks = [block for _, block in runner.scan(_EditJob(editor), [Member(part)], Findings())]
    return part.assemble(editor.fields, blocks, editor.keeps_rows)
