"""Comparing exported SQL with `apply` and `invert`."""

import json

import numpy as np
import pytest
from engines import DIALECTS, started
from support import document_of

from xformcli.params.load import from_bytes
from xformcli.sql.query import Query


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request):
    with started(request.param) as running:
        yield running


def query_of(fitted, dialect, keep=(), table="data", **changes):
    params = from_bytes(json.dumps(document_of(fitted) | changes).encode())
    return Query(params, dialect, table, keep, ())


def assert_same(result, expected, scale=1.0):
    """The columns of a query, and an Arrow table. Near 0, an error counts against `scale`."""
    assert sorted(result) == sorted(expected.column_names)
    for name, values in expected.to_pydict().items():
        if expected[name].type != "double":
            assert result[name] == values, name
            continue
        assert all(isinstance(each, float | None) for each in result[name])
        found, wanted = np.array(result[name], float), np.array(values, float)
        np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-9 * scale, err_msg=name)
