"""From INPUT arguments to a table, by way of each file's format."""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from xformcli.core.options import ReadOptions
from xformcli.files.listing import Listed, list_inputs
from xformcli.formats import FORMATS
from xformcli.formats.protocol import OpenParts
from xformcli.table import Part, Table
from xformcli.table.joining import join


def open_table(options: ReadOptions, many_passes: bool, keys: Collection[str] = ()) -> Table:
    """Read each part's header, and check that the parts belong together.

    `keys` are the columns that Hive folders above the inputs may supply.
    """

    def parts_of(listed: Listed, first: Part | None = None) -> Sequence[Part]:
        source = listed.source.spooled() if many_passes else listed.source
        with source.explaining_errors():
            with source.open(peek=True) as stream:
                head = stream.read(16)
            kind = next(each for each in FORMATS.values() if re.match(each.signature, head))
            open_parts: OpenParts = kind.module("reader").open_parts
            return open_parts(source, options, first)

    inputs = list_inputs(options.inputs)
    opened = [parts_of(inputs[0])]
    is_remote = any(getattr(each.source, "filesystem", None) for each in inputs)
    with ThreadPoolExecutor(8) as pool:  # requests to S3 mostly wait
        each_of = pool.map if is_remote else map
        opened += each_of(lambda listed: parts_of(listed, opened[0][0]), inputs[1:])
    paths = [
        path.with_stem(f"{path.stem}-{number:05}") if len(parts) > 1 else path
        for (_, path), parts in zip(inputs, opened, strict=True)
        for number in range(len(parts))
    ]
    return join([part for parts in opened for part in parts], paths, options, keys)
