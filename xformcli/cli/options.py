"""The options that several commands share."""

import codecs
import io
from collections.abc import Callable
from dataclasses import fields
from functools import reduce, wraps
from typing import Any

import click

from xformcli.core import limits
from xformcli.core.options import (
    DELIMITER_NAMES,
    INVALID_MODES,
    WHITESPACE,
    ReadOptions,
    RunOptions,
    WriteOptions,
)
from xformcli.formats import WRITABLE

Decorator = Callable[[Any], Any]
PATH = click.Path(readable=False)


def _gathered(keyword: str, kind: type[Any], *options: Decorator) -> Decorator:
    """Options that reach the command as one argument: a `kind`, with a field for each."""

    def decorate(command: Any) -> Any:
        @wraps(command)
        def gathering(**given: Any) -> Any:
            own = {each.name: given.pop(each.name) for each in fields(kind) if each.name in given}
            return command(**given, **{keyword: kind(**own)})

        return reduce(lambda decorated, option: option(decorated), reversed(options), gathering)

    return decorate


def _report(context: click.Context, _option: object, path: str | None) -> str | None:
    if path is not None and not context.resilient_parsing:
        from xformcli.views.report import require_drawable

        require_drawable(path)
    return path


def _delimiter(_context: object, option: click.Parameter, value: str | None) -> str | None:
    if value is None or (value == WHITESPACE and option.name == "delimiter"):
        return value
    value = {**DELIMITER_NAMES, r"\t": "\t"}.get(value.lower(), value)
    if len(value) != 1 or not value.isascii() or value.isalnum() or value in '"\r\n.+-[]':
        raise click.BadParameter(f"give one separator, or one of {', '.join(DELIMITER_NAMES)}")
    return value


def _encoding(_context: object, _option: object, value: str | None) -> str | None:
    if value is None:
        return None
    try:
        name = codecs.lookup(io.TextIOWrapper(io.BytesIO(), value).encoding).name
    except LookupError:
        raise click.BadParameter(f"{value!r} is not a text encoding; try cp1252") from None
    # Blocks are encoded one by one, so the codec must not write a byte order mark of its own.
    return {"utf-16": "utf-16-le", "utf-32": "utf-32-le", "utf-8-sig": "utf-8"}.get(name, name)


reading = _gathered(
    "reading",
    ReadOptions,
    click.argument("inputs", nargs=-1, metavar="[INPUT]...", type=PATH),
    click.option(
        "--na", multiple=True, metavar="TOKEN", help="One more spelling of missing. Repeats."
    ),
    click.option(
        "-d",
        "--delimiter",
        metavar="CHAR",
        callback=_delimiter,
        help="The input's separator: a character, a name such as tab, or whitespace.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The input's decimal mark."),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_encoding,
        help="The input's encoding, such as cp1252.",
    ),
    click.option(
        "--skip",
        type=click.IntRange(0, limits.SKIPPED_LINES),
        metavar="N",
        help="Skip N lines above the header.",
    ),
    click.option(
        "--skip-footer",
        type=click.IntRange(0, limits.FOOTER_LINES),
        metavar="N",
        help="Skip the last N lines.",
    ),
    click.option("--no-header", is_flag=True, help="Name the columns column1, column2 and so on."),
    click.option(
        "--header-rows",
        type=click.IntRange(1, limits.HEADER_ROWS),
        metavar="N",
        help="Take the names from the first of N lines, and skip the others.",
    ),
    click.option("--skip-empty-rows", is_flag=True, help="Skip rows of bare separators."),
    click.option("--as-is", is_flag=True, help="Take totals, codes and the like as data."),
)
running = _gathered(
    "running",
    RunOptions,
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="Threads to use. The default is one a core.",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster at this address."),
    click.option("-q", "--quiet", is_flag=True, help="Print nothing but errors on standard error."),
)
writing = _gathered(
    "writing",
    WriteOptions,
    click.option(
        "-o",
        "--output",
        default="-",
        type=PATH,
        metavar="OUTPUT",
        help="A file, or a folder/ of parts. The default is standard output.",
    ),
    click.option(
        "--to",
        type=click.Choice(WRITABLE),
        help="The output's format, whatever its extension.",
    ),
    click.option(
        "--out-delimiter", metavar="CHAR", callback=_delimiter, help="The output's separator."
    ),
    click.option(
        "--compression",
        type=click.Choice(["zstd", "snappy", "gzip", "brotli", "lz4", "none"]),
        help="The codec of new Parquet columns. The default is the input's.",
    ),
    click.option("--overwrite", is_flag=True, help="Replace an output folder that xform wrote."),
    click.option(
        "--invalid",
        type=click.Choice(INVALID_MODES),
        help="At a value that cannot be transformed: stop, blank it (text too), or take the "
        "nearest fitted value. The default is the fit's choice, or error.",
    ),
)
params = click.option(
    "-p",
    "--params",
    "params_path",
    required=True,
    type=PATH,
    metavar="P",
    help="The params file that fit wrote.",
)
aliases = click.option(
    "--as",
    "aliases",
    multiple=True,
    metavar="NAME=FITTED",
    help="Treat the column NAME as the fitted column FITTED. Repeats.",
)
exclude = click.option(
    "-x", "--exclude", multiple=True, metavar="COLUMNS", help="Leave these columns out. Repeats."
)
report = click.option(
    "--report",
    type=PATH,
    metavar="FILE",
    callback=_report,
    help="Draw histograms and QQ plots in a .html, .png, .svg or .pdf file.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
