"""Any source to `Table`s. A format's library is imported only when that format is met."""

import io
import os
from collections.abc import Iterable, Iterator, ValuesView
from pathlib import Path
from typing import Protocol

from watchog.errors import OnError, UsageError, reporting
from watchog.io.files import read_file
from watchog.io.formats.records import write_records
from watchog.io.options import ReadOptions
from watchog.io.sources import expand_sources, is_database_url
from watchog.table import Table

__all__ = [
    "ReadOptions",
    "Source",
    "expand_sources",
    "input_files",
    "read_file",
    "read_tables",
    "write_records",
]


class Frame(Protocol):
    """A pandas, polars or Arrow data frame."""

    @property
    def columns(self) -> object: ...


type Source = str | os.PathLike[str] | Table | Frame | Iterable[Source]
"""A path, glob, folder, URL, "-" for standard input, data frame or `Table`; or several."""


def read_tables(
    source: Source, options: ReadOptions | None = None, *, on_error: OnError = None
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
            from watchog.io.formats.frames import read_frame

            n_frames += 1
            name = "frame" if n_frames == 1 else f"frame-{n_frames}"
            with reporting(name, on_error):
                yield read_frame(each, name, options)


def input_files(*sources: Source | None) -> Iterator[Path]:
    """The local files that reading these sources would open. It uses up no iterator."""
    for each in sources:
        if isinstance(each, list | tuple):
            yield from input_files(*each)
        elif isinstance(each, str | os.PathLike):
            yield from map(Path, expand_sources([each], on_error=lambda error: None))


def _flatten(source: object) -> Iterable[object]:
    if isinstance(source, io.IOBase):
        raise UsageError("Pass a file's path, and not the open file.")
    # Frames are iterable too, so collections are named one by one.
    if isinstance(source, list | tuple | Iterator | ValuesView):
        return (each for part in source for each in _flatten(part))
    return [source]


def _read_location(location: str, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
    if is_database_url(location):
        from watchog.io.databases import read_database

        return read_database(location, options, on_error=on_error)
    return read_file(location, options, on_error=on_error)
