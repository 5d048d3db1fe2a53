"""Make the numeric columns of a table fit for modelling.

`fit`, `load` and `Fitted` are imported on first use, so that the command starts quickly.
"""

from typing import TYPE_CHECKING, Any

from xformcli.core.errors import DataError, ParamsError, UsageError, XformError, XformWarning
from xformcli.core.version import __version__ as __version__

if TYPE_CHECKING:
    from xformcli.api import Fitted, fit, load

__all__ = [
    "DataError",
    "Fitted",
    "ParamsError",
    "UsageError",
    "XformError",
    "XformWarning",
    "fit",
    "load",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from xformcli import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
