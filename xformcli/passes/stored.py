"""Reading a params file from wherever it is."""

from xformcli.files.sources import Source
from xformcli.params import Params
from xformcli.params.load import load


def read_params(source: Source) -> Params:
    with source.explaining_errors(), source.open() as stream:
        return load(source.name, source.size, stream.read)
