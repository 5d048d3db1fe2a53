"""A table's parts, chunks and blocks, and the edits that a writer is given."""

from xformcli.table.edits import Edits, Field, Patch, Role
from xformcli.table.findings import WHOLE_ROWS, BlockFindings, Findings, Place, Seen, Sighting
from xformcli.table.labels import Coded, groups, text_gaps
from xformcli.table.parts import COLUMNS_AT_ONCE, ArrowChunk, Block, Chunk, Convention, Part, Wanted
from xformcli.table.table import Storage, Table, storage_of, too_many_columns
