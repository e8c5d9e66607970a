"""Folders and patterns, on a disk or in a store: what is read there, and what is passed over."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from watchog.errors import (
    MissingExtra,
    NotRead,
    OnError,
    Unreadable,
    Unsupported,
    WatchogError,
    reporting,
)
from watchog.io import compression
from watchog.io.options import ReadOptions
from watchog.io.sources.base import Item, Location, Report
from watchog.table import Table

_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".psv", ".tab", ".txt", ".dat", ".json", ".jsonl", ".ndjson"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".html", ".htm"),
    *(".sqlite", ".sqlite3", ".db", ".duckdb"),
)
_DOCUMENT = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|makefile)(\.(txt|html|md|rst))?", re.IGNORECASE
)
# Excel's lock files, the markers that Spark leaves, and what macOS and Python leave.
_BY_PRODUCTS = ("~$", "_SUCCESS", "_committed", "_started", "__MACOSX", "__pycache__")


class Node(NamedTuple):
    """A file or a folder. A local folder's key is its path with every link resolved."""

    base_name: str
    item: Item
    is_folder: bool = False
    is_link: bool = False


class FileTree(Location):
    """Subclasses say what a folder holds, and how a file is read."""

    @abstractmethod
    def on_disk(self, item: Item) -> AbstractContextManager[Path]: ...

    @abstractmethod
    def _start(self) -> tuple[list[Node], list[str]]:
        """What the text names or, for a pattern, its fixed folder and the segments to match."""

    @abstractmethod
    def _children(self, folder: Node) -> list[Node]:
        """In order of name."""

    @abstractmethod
    def _read_file(
        self, item: Item, options: ReadOptions, on_error: OnError
    ) -> Iterator[Table]: ...

    def items(self, options: ReadOptions, on_error: OnError) -> Iterator[Item]:
        self._unlisted, is_found = [], False
        with self._listing(self.name, "", on_error):
            nodes, pattern = self._start()
            if pattern:
                found = (x for top in nodes for x in self._matches(top, pattern, set(), on_error))
                nodes = sorted(found, key=lambda node: node.item.name)
            for node in nodes:
                walk = self._walk(node, node.item.key, set(), on_error)
                for item in walk if node.is_folder else [node.item]:
                    is_found = is_found or not item.passed_over
                    yield item
            if not is_found:
                raise Unreadable("no table files were found there")

    def read(self, item: Item, options: ReadOptions, on_error: Report) -> Iterator[Table]:
        def report(error: WatchogError) -> None:
            on_error(self._weighed(error, item))

        with reporting(item.name, report):
            if item.passed_over:
                raise Unsupported(item.passed_over)
            yield from self._read_file(item, options, report)

    def _weighed(self, error: WatchogError, item: Item) -> WatchogError:
        """A file that was asked for, or that is named as a table is, fails where it is none."""
        if not isinstance(error, NotRead) or error.source != item.name:
            return error
        is_excused = (
            item.passed_over or item.is_guess or isinstance(error.__context__, MissingExtra)
        )
        return error if is_excused and item.name != self.name else WatchogError(str(error))

    def _walk(self, folder: Node, top: str, seen: set[str], on_error: OnError) -> Iterator[Item]:
        seen.add(folder.item.key)
        with self._listing(folder.item.name, folder.item.key, on_error):
            for child in self._children(folder):
                item = child.item
                if reason := item.passed_over or _reason_to_pass_over(child, top):
                    yield item._replace(passed_over=reason)
                elif not child.is_folder:
                    yield item if is_table_name(child.base_name) else item._replace(is_guess=True)
                elif item.key not in seen and not (child.is_link and _is_in_sight(item.key, top)):
                    yield from self._walk(child, top, seen, on_error)

    def _matches(
        self, folder: Node, pattern: list[str], seen: set[str], on_error: OnError
    ) -> Iterator[Node]:
        """As in `glob`, wildcards match no hidden name. `**` enters each folder once."""
        first, *rest = pattern
        if first == "**":
            seen.add(folder.item.key)
            if not rest:
                yield folder
                return
            yield from self._matches(folder, rest, set(), on_error)
        with self._listing(folder.item.name, folder.item.key, on_error):
            for child in self._children(folder):
                name, item = child.base_name, child.item
                if name.startswith(".") and not first.startswith("."):
                    continue
                if first == "**":
                    is_above = _is_under(folder.item.key, item.key)
                    if child.is_folder and item.key not in seen and not is_above:
                        yield from self._matches(child, pattern, seen, on_error)
                elif name == first or fnmatch(name, first):
                    if not rest:
                        # `lake/*` promises no more than `lake` does.
                        is_guess = first.endswith("*") and not is_table_name(name)
                        yield child._replace(item=item._replace(is_guess=is_guess))
                    elif child.is_folder:
                        yield from self._matches(child, rest, seen, on_error)

    @contextmanager
    def _listing(self, name: str, key: str, on_error: OnError) -> Iterator[None]:
        with reporting(name, on_error):
            try:
                yield
            except OSError, Unreadable:
                self._unlisted.append(key)
                raise


def split_pattern(path: str) -> tuple[str, list[str]]:
    """The folder before the first wildcard, with its separator, and the segments from there."""
    separators = re.escape("/" + os.sep)
    fixed = re.sub(f"[^{separators}]*[*?[].*", "", path, flags=re.DOTALL)
    return fixed, [part for part in re.split(f"[{separators}]", path[len(fixed) :]) if part]


def is_table_name(file_name: str) -> bool:
    """Whether it has a table's suffix, or none."""
    stem, suffix = os.path.splitext(file_name.lower())
    if suffix in compression.SUFFIXES:
        suffix = os.path.splitext(stem)[1]
    return not suffix or suffix in _TABLE_SUFFIXES


def _reason_to_pass_over(node: Node, top: str) -> str | None:
    what = "folder" if node.is_folder else "file"
    if node.base_name.startswith("."):
        return f"it is a hidden {what}"
    if node.base_name.startswith(_BY_PRODUCTS):
        return f"it is a program's working {what}"
    if node.is_folder:
        is_above = node.is_link and _is_under(top, node.item.key)
        return "it is a link to a folder above the source" if is_above else None
    if _DOCUMENT.fullmatch(node.base_name):
        return "it is documentation"
    return None if is_table_name(node.base_name) else "its name is not a table's"


def _is_under(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


def _is_in_sight(folder: str, top: str) -> bool:
    """Whether the walk from `top` reaches a folder under its own name."""
    return _is_under(folder, top) and f"{os.sep}." not in folder[len(top) :]
