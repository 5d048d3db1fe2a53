"""What `fit` learned of its CSV input, which a later and smaller file may not show."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from enum import Enum
from typing import Any

from xformcli.core.checked import Node
from xformcli.core.options import ReadOptions, SkippedLines

EITHER_MARK = "?"
"""Stored where files with one delimiter differed in a column's decimal mark."""


class CellType(Enum):
    """The type that a column's cells can take in Parquet with nothing lost."""

    EMPTY = "empty"
    STRING = "string"
    FLOAT = "float64"
    INTEGER = "int64"
    LONG_INTEGER = "long int64"
    """Integers that float64 cannot hold, and so cannot share a column with fractions."""
    DOUBTFUL = "doubtful"
    """Every separator could mark thousands. It stays text, unless other rows show better."""
    BOOLEAN = "bool"
    DATE = "date"


@dataclass(frozen=True)
class CsvFacts:
    decimals: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By delimiter, and then by column."""
    types: Mapping[str, CellType] = field(default_factory=dict)
    accounting: tuple[str, ...] = ()
    """The columns of padded amounts, in which a padded dash is zero."""
    as_is: bool = False
    skip_empty_rows: bool = False
    header: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    """This and `header` are the fields of `SkippedLines`."""

    def reading(self, given: ReadOptions) -> ReadOptions:
        """The user's options, with these choices wherever the user has made none."""
        skipped = SkippedLines(self.header, self.skipped, "" in self.types)
        return replace(
            given,
            as_is=given.as_is or self.as_is,
            skip_empty_rows=given.skip_empty_rows or (self.skip_empty_rows and not given.as_is),
            skipped_at_fit=None if given.as_is else skipped,
        )

    def to_document(self) -> dict[str, Any]:
        document = asdict(self) | {"types": {name: kind.value for name, kind in self.types.items()}}
        return {key: value for key, value in document.items() if value}

    @classmethod
    def from_document(cls, node: Node, file_format: int) -> "CsvFacts":
        def choices(entries: dict[str, Node], allowed: Any) -> dict[str, str]:
            return {name: each.choice(allowed) for name, each in entries.items()}

        decimals = node.optional("decimals", Node.entries, {})
        if file_format == 1:  # it held the marks of one delimiter
            delimiter = node.only(("delimiter", "decimals", "types"))["delimiter"].text()
            by_delimiter = {delimiter: decimals} if decimals else {}
        else:
            node.only([each.name for each in fields(cls)])
            by_delimiter = {delimiter: each.entries() for delimiter, each in decimals.items()}
        types = choices(node.optional("types", Node.entries, {}), [each.value for each in CellType])
        return cls(
            {key: choices(each, (".", ",", EITHER_MARK)) for key, each in by_delimiter.items()},
            {name: CellType(kind) for name, kind in types.items()},
            node.optional("accounting", Node.texts, ()),
            node.optional("as_is", Node.flag, False),
            node.optional("skip_empty_rows", Node.flag, False),
            node.optional("header", Node.texts, ()),
            node.optional("skipped", Node.texts, ()),
        )
