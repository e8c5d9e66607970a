"""Any source to `Table`s."""

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path

from watchog.errors import WatchogError
from watchog.read.options import ReadOptions
from watchog.read.records import parse_records, write_records
from watchog.table import Table

__all__ = ["ReadOptions", "read_tables", "write_records"]


def read_tables(
    source: object,
    options: ReadOptions | None = None,
    *,
    on_error: Callable[[WatchogError], None] | None = None,
) -> Iterator[Table]:
    """The tables of a source, or of a list of sources, in order."""
    if isinstance(source, Table):
        yield source
    elif isinstance(source, str | Path):
        with gzip.open(source) if str(source).endswith(".gz") else open(source, "rb") as file:
            yield from parse_records(file, str(source))
    elif isinstance(source, list | tuple):
        for each in source:
            yield from read_tables(each, options, on_error=on_error)
