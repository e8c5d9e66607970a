"""The resolver: from what a user names, a `Location`, to the `Item`s that can be read there."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from watchog.errors import OnError, UsageError
from watchog.io.files import STANDARD_INPUT
from watchog.io.options import ReadOptions
from watchog.io.sources.base import Item, Location, Unreachable
from watchog.io.sources.local import LocalFiles

__all__ = [
    "Item",
    "LocalFiles",
    "Location",
    "Unreachable",
    "expand_sources",
    "local_files",
    "resolve",
]

_URL = re.compile(r"(jdbc:)?[A-Za-z][\w+.-]+://")


def resolve(source: str | os.PathLike[str]) -> Location:
    """The kind of place that a path, pattern or URL names. Nothing is opened yet."""
    text = os.fspath(source)
    if re.match(r"\w+::[\w:]+://", text):
        raise UsageError("Chained URLs, such as simplecache::s3://, cannot be read.")
    if _is_local(text):
        return LocalFiles(text)
    from fsspec import available_protocols

    if text.partition("://")[0] in available_protocols():
        from watchog.io.sources.remote import RemoteFiles

        return RemoteFiles(text)
    from watchog.io.sources.database import DatabaseTables

    return DatabaseTables(text)


def expand_sources(
    sources: Iterable[str | os.PathLike[str]], *, on_error: OnError = None
) -> Iterator[str]:
    """The local files and data sets that are named as tables are, and each URL or "-" as it is."""
    for source in (os.fspath(each) for each in sources):
        if source == STANDARD_INPUT or not _is_local(source):
            yield source
        else:
            items = LocalFiles(source).items(ReadOptions(), on_error)
            yield from (item.name for item in items if not (item.passed_over or item.is_guess))


def local_files(source: str | os.PathLike[str]) -> Iterator[Path]:
    """Every file on this machine that reading the source would open."""
    text = re.sub(r"^(sqlite|duckdb)[\w+]*:///(file:)?([^?]*).*", r"\3", os.fspath(source))
    if text != STANDARD_INPUT and _is_local(text):
        for item in LocalFiles(text).items(ReadOptions(), lambda error: None):
            if item.data_set:
                yield from Path(item.key).rglob("*")
            elif not item.passed_over:
                yield Path(item.name)


def _is_local(text: str) -> bool:
    return text.startswith("file://") or not _URL.match(text)
