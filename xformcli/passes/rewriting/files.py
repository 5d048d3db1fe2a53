"""The passes of `apply` and `invert`, from files to files."""

from collections.abc import Mapping
from dataclasses import replace

from xformcli.core.errors import quote
from xformcli.engine import Runner
from xformcli.files.outputs import Outputs
from xformcli.formats.arrow.column_types import ARROW_TYPES, common_type
from xformcli.formats.destination import Destination
from xformcli.params import CellType, Params
from xformcli.passes.rewriting.editor import Editor, match_names
from xformcli.passes.rewriting.write import Written, write_table, writer_for
from xformcli.passes.types import TypeLookout, find_types
from xformcli.table import Role, Table


def rewrite(
    params: Params, editor: Editor, table: Table, destination: Destination, runner: Runner
) -> Written:
    stored, types, numbers = dict[int, CellType](), dict[int, CellType](), set[int]()
    if destination.needs_types and not table.has_types:
        by_name = params.csv.types
        unique = [name for name in by_name if len(table.index.candidates(name)) == 1]
        stored = {
            at: by_name[name] for name, at in match_names(table, unique).items() if at is not None
        }
        numbers = _only_numbers(editor) & stored.keys()
        types = _types(editor, table, stored, numbers, runner)
    widened = {
        at: ARROW_TYPES[CellType.FLOAT if at in numbers else kind]
        for at, kind in types.items()
        if at in stored and ARROW_TYPES[kind] != ARROW_TYPES[stored[at]]
    }
    notices = [
        f"{quote(table.names[at])} is written as {kind}, since some values do not "
        f"fit the {ARROW_TYPES[stored[at]]} that fit found"
        for at, kind in widened.items()
        if kind != ARROW_TYPES[stored[at]]
    ]
    writer = writer_for(editor, table, destination, types)
    with Outputs() as outputs:
        written = write_table(editor, writer, table, destination, runner, outputs)
    return replace(written, notices=[*notices, *written.notices])


def _types(
    editor: Editor, table: Table, stored: Mapping[int, CellType], numbers: set[int], runner: Runner
) -> dict[int, CellType]:
    """The narrowest types, no narrower than `stored`, that hold every cell that is kept."""
    least = {
        field.source: CellType.STRING if field.is_text else stored.get(field.source, CellType.EMPTY)
        for field in editor.fields
        if field.role not in (Role.NUMBERS, Role.FLAG)
    }
    unsure = [at for at, kind in least.items() if kind is not CellType.STRING]
    lookout = TypeLookout(table, unsure, tokens={at: editor.reader.missing(at) for at in numbers})
    found = find_types(table, lookout, editor.reader, runner)
    return {at: common_type(kind, found.get(at, kind)) for at, kind in least.items()}


def _only_numbers(editor: Editor) -> set[int]:
    """The columns that are written with their numbers, and never as they are spelled."""
    patched = {x.source for x in editor.fields if x.role is Role.PATCH and not x.is_text}
    return patched - {x.source for x in editor.fields if x.role is Role.COPY}
