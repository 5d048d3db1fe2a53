"""What a user can say about reading, running and writing. `--help` imports this, and no more."""

from dataclasses import dataclass

STANDARD_STREAM = "-"
INVALID_MODES = ("error", "missing", "clip")
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
WHITESPACE = "whitespace"
DEFAULT_MAX_DRIFT = 0.1


@dataclass(frozen=True)
class SkippedLines:
    """What `fit` was told to skip, so that a later file loses such lines and no others."""

    header: tuple[str, ...] = ()
    """The names, if lines above them were skipped."""
    outlines: tuple[str, ...] = ()
    """Of the lines under the header and at the foot."""
    row_names: bool = False
    """Whether a column had no name, so that a header which is one short may be R's."""


@dataclass(frozen=True)
class ReadOptions:
    inputs: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    skip_footer: int | None = None
    no_header: bool = False
    header_rows: int | None = None
    skip_empty_rows: bool = False
    as_is: bool = False
    skipped_at_fit: SkippedLines | None = None


@dataclass(frozen=True)
class RunOptions:
    jobs: int | None = None
    cluster: str | None = None
    quiet: bool = False


@dataclass(frozen=True)
class WriteOptions:
    output: str = STANDARD_STREAM
    to: str | None = None
    out_delimiter: str | None = None
    compression: str | None = None
    overwrite: bool = False
    invalid: str | None = None
