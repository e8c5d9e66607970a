"""Expanding folders and globs to single files, without opening any."""

import glob
import os
import re
from collections.abc import Iterable, Iterator

from watchog.errors import OnError, Unreadable, reporting

STANDARD_INPUT = "-"

_URL = re.compile(r"(jdbc:)?[A-Za-z][\w+.-]+://")
_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".psv", ".tab", ".txt", ".dat", ".json", ".jsonl", ".ndjson"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".html", ".htm"),
    *(".sqlite", ".sqlite3", ".db", ".duckdb"),
)
# Hidden files, Excel's lock files, and the markers that Spark leaves.
_IGNORED_PREFIXES = (".", "~$", "_SUCCESS", "_committed", "_started", "__MACOSX", "__pycache__")
_DOCUMENTS = {"readme", "license", "licence", "copying", "notice", "changelog", "makefile"}


def is_database_url(source: str) -> bool:
    return bool(_URL.match(source))


def is_table_name(file_name: str) -> bool:
    """Whether a file in a folder is worth opening: it has a table's extension, or none."""
    stem, suffix = os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", file_name.lower()))
    is_document = stem in _DOCUMENTS and suffix in ("", ".txt", ".html")
    is_ignored = is_document or file_name.startswith(_IGNORED_PREFIXES)
    return not is_ignored and suffix in ("", *_TABLE_SUFFIXES)


def expand_sources(
    sources: Iterable[str | os.PathLike[str]], *, on_error: OnError = None
) -> Iterator[str]:
    """Each file, URL or "-" that the sources name: in the order given, then sorted by name."""
    for source in (os.fspath(each) for each in sources):
        if source == STANDARD_INPUT or is_database_url(source):
            yield source
            continue
        with reporting(source, on_error):
            found = False
            for path in _matches(source):
                for file in _files_under(path, on_error) if os.path.isdir(path) else [path]:
                    found = True
                    yield file
            if not found:
                raise Unreadable("no table files were found there")


def _matches(source: str) -> list[str]:
    if os.path.exists(source):
        return [source]
    source = os.path.expanduser(source)
    if glob.escape(source) == source:
        return [source]
    paths = sorted(glob.glob(source, recursive=True))
    # `**` reaches the files in a folder by itself.
    return [path for path in paths if not os.path.isdir(path)] if "**" in source else paths


def _files_under(folder: str, on_error: OnError) -> Iterator[str]:
    with reporting(folder, on_error):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.is_dir(follow_symlinks=False):
                if not entry.name.startswith(_IGNORED_PREFIXES):
                    yield from _files_under(entry.path, on_error)
            elif entry.is_file() and is_table_name(entry.name):
                yield entry.path
