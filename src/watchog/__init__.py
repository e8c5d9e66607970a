"""Watchog names each column's semantic type, and the relations between columns."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watchog.errors import WatchogError as WatchogError
    from watchog.read import read_tables as read_tables
    from watchog.table import Table as Table

# Imported on first use, so that annotating never pays for torch.
_HOMES = {
    "Table": "watchog.table",
    "WatchogError": "watchog.errors",
    "read_tables": "watchog.read",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'watchog' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
