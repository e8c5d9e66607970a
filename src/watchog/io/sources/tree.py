"""Folders and patterns, on a disk or in a store: what is read there, and what is passed over."""

import hashlib
import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Set
from contextlib import AbstractContextManager, contextmanager
from fnmatch import fnmatch
from typing import Any, NamedTuple

from watchog.errors import (
    MissingExtra,
    NotRead,
    OnError,
    Unreadable,
    Unsupported,
    WatchogError,
    reporting,
)
from watchog.io.data_sets import HIDDEN, PART, PARTITION, data_set_kind
from watchog.io.files import BINARY_SUFFIXES, TEXT_SUFFIXES
from watchog.io.input_file import InputFile, suffix_of
from watchog.io.options import ReadOptions
from watchog.io.sources.base import Item, Location, Report
from watchog.table import Table

_DOCUMENT = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|makefile)(\.(txt|html|md|rst))?", re.IGNORECASE
)
# Excel's lock files, the markers that Spark leaves, and what macOS and Python leave.
_BY_PRODUCTS = ("~$", "_SUCCESS", "_committed", "_started", "__MACOSX", "__pycache__")
_MARKER = re.compile(r"\..*\.crc|_(SUCCESS|(common_)?metadata|committed.*|started.*)")
_SNAPSHOT_FOLDERS = {"delta": ("_delta_log", "_change_data"), "iceberg": ("metadata",)}
_SNAPSHOT_SUFFIXES = (".parquet", ".orc", ".avro", ".bin", ".puffin")
_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-|[\da-f]{32}")
_PART_SUFFIXES = (
    *("", ".csv", ".tsv", ".psv", ".tab", ".txt", ".dat", ".json", ".jsonl", ".ndjson"),
    *(".parquet", ".pq", ".avro", ".orc", ".arrow", ".feather", ".ipc"),
)
_MOST_WORK = 4_000_000
"""Only a sample of a data set is read, which takes about as long as a file of this size."""


class Node(NamedTuple):
    """A file or a folder. A local folder's key is its path with every link resolved."""

    base_name: str
    item: Item
    is_folder: bool = False
    is_link: bool = False


class FileTree(Location):
    """Subclasses say what a folder holds, and how a file is read."""

    @abstractmethod
    def open(self, item: Item, options: ReadOptions) -> AbstractContextManager[InputFile]: ...

    @abstractmethod
    def _start(self) -> tuple[list[Node], list[str]]:
        """What the text names or, for a pattern, its fixed folder and the segments to match."""

    @abstractmethod
    def _names(self, folder: Node) -> list[str]:
        """What a folder holds, in order. A subfolder's name ends in a slash."""

    @abstractmethod
    def _child(self, folder: Node, name: str) -> Node: ...

    @abstractmethod
    def _read(self, item: Item, options: ReadOptions, on_error: OnError) -> Iterator[Table]: ...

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
            yield from self._read(item, options, report)

    def _weighed(self, error: WatchogError, item: Item) -> WatchogError:
        """A file that was asked for by name must be read. One that was a guess need not be."""
        if not str(error).startswith(f"Cannot read {item.name}: "):
            return error
        if isinstance(error, NotRead):
            is_named = item.name == self.name and not isinstance(error.__context__, MissingExtra)
            return WatchogError(str(error)) if is_named else error
        if item.is_guess and isinstance(error.__context__, Unreadable):
            not_read = NotRead(str(error))
            not_read.source, not_read.reason = item.name, str(error.__context__)
            return not_read
        return error

    def _walk(self, folder: Node, top: str, seen: set[str], on_error: OnError) -> Iterator[Item]:
        seen.add(folder.item.key)
        with self._listing(folder.item.name, folder.item.key, on_error):
            names = self._names(folder)
            kind = self._kind(folder, names)
            if kind and not (kind == "parts" and self._leads_to_snapshot(folder, names)):
                others = list(filter(_is_other_folder, names)) if kind == "parts" else []
                yield from self._data_set(kind, folder, set(others))
                names = others
            for child in (self._child(folder, name) for name in names):
                item = child.item
                if reason := item.passed_over or _reason_to_pass_over(child, top):
                    yield item._replace(passed_over=reason)
                elif not child.is_folder:
                    yield item._replace(is_guess=True) if _is_guess(child.base_name) else item
                elif item.key not in seen and not (child.is_link and _is_in_sight(item.key, top)):
                    yield from self._walk(child, top, seen, on_error)

    def _kind(self, folder: Node, names: list[str]) -> str | None:
        return data_set_kind(names, lambda name: self._names(self._child(folder, name)))

    def _leads_to_snapshot(self, folder: Node, names: list[str]) -> bool:
        """Whether its first partition holds a Delta or Iceberg table, as `tenant=1/` may."""
        inner = [x for x in names if x.endswith("/") and PARTITION.fullmatch(x)]
        while inner and not (folder := self._child(folder, inner[0])).is_link:
            if self._kind(folder, names := self._names(folder)) in _SNAPSHOT_FOLDERS:
                return True
            inner = [x for x in names if x.endswith("/") and not HIDDEN.search(x)]
        return False

    def _data_set(self, kind: str, folder: Node, others: Set[str]) -> Iterator[Item]:
        """One item, which changes when any of its files does. `others` are not its subfolders."""
        digest, n_files, size, is_stamped = hashlib.sha256(), 0, 0, True
        for path, item in self._files_below(folder, set(), others):
            if stray := _stray(kind, path, item):
                yield stray
            else:
                digest.update(ascii((path, item.stamp)).encode())
                n_files, size = n_files + 1, size + item.size
                is_stamped &= item.stamp is not None
        if not n_files:
            return
        yield folder.item._replace(
            name=folder.item.name.rstrip("/" + os.sep),
            stamp=digest.hexdigest()[:32] if is_stamped else None,
            size=min(size, _MOST_WORK),
            is_guess=False,
            data_set=kind,
        )

    def _files_below(
        self, folder: Node, seen: set[str], left_out: Set[str] = frozenset()
    ) -> Iterator[tuple[str, Item]]:
        """Each file, with its path from the folder."""
        seen.add(folder.item.key)
        for child in (self._child(folder, x) for x in self._names(folder) if x not in left_out):
            if not child.is_folder:
                yield child.base_name, child.item
            elif child.item.key not in seen and not _is_under(folder.item.key, child.item.key):
                for path, item in self._files_below(child, seen):
                    yield f"{child.base_name}/{path}", item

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
            for child in (self._child(folder, x) for x in self._names(folder)):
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
                        is_guess = first.endswith("*") and _is_guess(name)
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


def _is_guess(file_name: str) -> bool:
    return suffix_of(file_name) not in ("", *TEXT_SUFFIXES, *BINARY_SUFFIXES)


def _is_other_folder(name: str) -> bool:
    """Beside a data set's partitions."""
    return name.endswith("/") and not (PARTITION.fullmatch(name) or HIDDEN.search(name))


def _stray(kind: str, path: str, item: Item) -> Item | None:
    """The file as an item of its own, if it lies in a data set's folder and is no part of it."""
    folder, _, name = path.rpartition("/")
    if path.partition("/")[0] in _SNAPSHOT_FOLDERS.get(kind, ()) or _MARKER.fullmatch(name):
        return None
    if HIDDEN.search(path):
        return item._replace(passed_over="it is hidden from the data set that it lies in")
    if reason := item.passed_over or _reason_to_pass_over(Node(name, item), ""):
        return item._replace(passed_over=reason)
    if kind != "parts":
        is_part = suffix_of(name) in _SNAPSHOT_SUFFIXES
        if is_part and not (PART.match(name) or _UUID.search(name)):
            reason = f"it lies in a {kind.title()} table, and is read only if the snapshot has it"
            return item._replace(passed_over=reason)
    elif folder and _is_other_folder(path[: path.index("/") + 1]):
        is_part = False
    else:
        # Only some parts are read, so nothing may be taken for one that holds tables of its own.
        is_part = bool(PART.match(name) or (folder and suffix_of(name) in _PART_SUFFIXES))
    return None if is_part else item._replace(is_guess=_is_guess(name))


def parts_among(files: Iterable[tuple[Any, str, int]]) -> dict[str, int]:
    """The sizes of a data set's own files, oldest first. Each file is its time, path and size."""
    blank = Item("", "", "", None, 0, [])
    return {path: size for _, path, size in sorted(files) if not _stray("parts", path, blank)}


def _reason_to_pass_over(node: Node, top: str) -> str | None:
    what = "folder" if node.is_folder else "file"
    if node.base_name.startswith("."):
        return f"it is a hidden {what}"
    if node.base_name.startswith(_BY_PRODUCTS):
        return f"it is a program's working {what}"
    if node.is_folder:
        is_above = node.is_link and _is_under(top, node.item.key)
        return "it is a link to a folder above the source" if is_above else None
    return "it is documentation" if _DOCUMENT.fullmatch(node.base_name) else None


def _is_under(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


def _is_in_sight(folder: str, top: str) -> bool:
    """Whether the walk from `top` reaches a folder under its own name."""
    return _is_under(folder, top) and f"{os.sep}." not in folder[len(top) :]
