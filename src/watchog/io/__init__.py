"""Any source to `Table`s. A format's library is imported only when that format is met."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, ValuesView
from contextlib import closing
from pathlib import Path
from typing import Protocol

from watchog.errors import MissingExtra, NotRead, OnError, UsageError, WatchogError, reporting
from watchog.io.files import read_file
from watchog.io.formats.records import write_records
from watchog.io.label_files import label_sheet_rows, labelled_files, may_be_label_sheet
from watchog.io.options import ReadOptions
from watchog.io.sources import expand_sources, local_files, resolve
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
    source: Source,
    options: ReadOptions | None = None,
    *,
    on_error: OnError = None,
    on_unread: Callable[[str, str], None] | None = None,
) -> Iterator[Table]:
    """The tables of a source, or of several, in order.

    A source is a path, glob, folder, "-" for standard input, URL, data frame or `Table`.
    A file, sheet or database table that cannot be read raises `WatchogError`, unless `on_error`
    is given: then the error is passed to it, and reading goes on.

    `on_unread(name, reason)` is told of each file in a folder or an archive that is passed over,
    such as an image. Without it, a table whose reader is not installed is an error.
    """

    def report(error: WatchogError) -> None:
        if isinstance(error, NotRead) and on_unread:
            on_unread(error.source, error.reason)
        elif not isinstance(error, NotRead) or isinstance(error.__context__, MissingExtra):
            if on_error is None:
                raise error
            on_error(error)

    options = options or ReadOptions()
    n_frames = 0
    for each in _flatten(source):
        if isinstance(each, Table):
            yield each
        elif isinstance(each, str | os.PathLike):
            with reporting("a source", on_error), closing(resolve(each)) as location:
                for item in location.prefetching(location.items(options, on_error)):
                    yield from location.read(item, options, report)
        else:
            from watchog.io.formats.frames import read_frame

            n_frames += 1
            name = "frame" if n_frames == 1 else f"frame-{n_frames}"
            with reporting(name, on_error):
                yield read_frame(each, name, options)


def input_files(*sources: Source | None) -> Iterator[Path]:
    """The local files that reading these sources would open, with those that label sheets name.

    It uses up no iterator.
    """
    for each in sources:
        if isinstance(each, list | tuple):
            yield from input_files(*each)
        elif isinstance(each, str | os.PathLike):
            for path in local_files(each):
                yield path
                if may_be_label_sheet(path):
                    yield from _named_by_sheet(path)


def _named_by_sheet(path: Path) -> Iterator[Path]:
    for table in read_tables(path, ReadOptions(sample_rows=0), on_error=lambda error: None):
        for name in dict.fromkeys(row["file"] for row in label_sheet_rows(table) or ()):
            for file, _ in labelled_files(name, str(path)):
                yield from local_files(file)


def _flatten(source: object) -> Iterable[object]:
    if isinstance(source, io.IOBase):
        raise UsageError("Pass a file's path, and not the open file.")
    # Frames are iterable too, so collections are named one by one.
    if isinstance(source, list | tuple | Iterator | ValuesView):
        return (each for part in source for each in _flatten(part))
    return [source]
