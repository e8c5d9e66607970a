"""Any source to `Table`s. A format's library is imported only when that format is met."""

import io
import os
from collections.abc import Iterable, Iterator, ValuesView

from watchog.errors import UsageError
from watchog.read.failures import OnError, reporting
from watchog.read.files import read_file
from watchog.read.options import ReadOptions
from watchog.read.records import write_records
from watchog.read.sources import expand_sources, is_database_url
from watchog.table import Table

__all__ = ["ReadOptions", "expand_sources", "read_file", "read_tables", "write_records"]


def read_tables(
    source: object, options: ReadOptions | None = None, *, on_error: OnError = None
) -> Iterator[Table]:
    """The tables of a source, or of several, in order.

    A source is a path, glob, folder, "-" for standard input, database URL, data frame or `Table`.
    A file, sheet or database table that cannot be read raises `WatchogError`, unless `on_error`
    is given: then the error is passed to it, and reading goes on.
    """
    options = options or ReadOptions()
    n_frames = 0
    for each in _flatten(source):
        if isinstance(each, Table):
            yield each
        elif isinstance(each, str | os.PathLike):
            for location in expand_sources([each], on_error=on_error):
                yield from _read_location(location, options, on_error)
        else:
            from watchog.read.frames import read_frame

            n_frames += 1
            name = "frame" if n_frames == 1 else f"frame-{n_frames}"
            with reporting(name, on_error):
                yield read_frame(each, name, options)


def _flatten(source: object) -> Iterable[object]:
    if isinstance(source, io.IOBase):
        raise UsageError("Pass a file's path, and not the open file.")
    # Frames are iterable too, so collections are named one by one.
    if isinstance(source, list | tuple | Iterator | ValuesView):
        return (each for part in source for each in _flatten(part))
    return [source]


def _read_location(location: str, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
    if is_database_url(location):
        from watchog.read.databases import read_database

        return read_database(location, options, on_error=on_error)
    return read_file(location, options, on_error=on_error)
