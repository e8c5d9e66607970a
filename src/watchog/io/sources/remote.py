"""Object stores, web servers, and whatever else fsspec can reach."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import fsspec

from watchog.engines.worker import keep_alive
from watchog.errors import OnError, Unreadable, UsageError, WatchogError, first_line, needs_extra
from watchog.io import limits
from watchog.io.data_sets import read_data_set
from watchog.io.files import read_input
from watchog.io.input_file import InputFile
from watchog.io.options import ReadOptions
from watchog.io.sources.base import Item, Unreachable
from watchog.io.sources.tree import FileTree, Node, parts_among, split_pattern
from watchog.table import Table

# A password may hold slashes, so only a port tells `host:80/a@b` from `user:pass/word@host`.
_LOGIN = re.compile(r"(?<=://)[^/:]*:(?!\d+/).*@|(?<=http://)[^/]*@|(?<=https://)[^/]*@")
_QUERY = re.compile(r"\?[^/]*=.*")
_TIME_FIELDS = ("lastmodified", "last_modified", "last-modified", "mtime")
_VERSION_FIELDS = ("etag", "generation", "md5hash", *_TIME_FIELDS)
_EXTRAS = {"s3": "s3", "s3a": "s3", "http": "http", "https": "http"}
_REQUEST_SIZE = 100_000
"""A request takes about as long as reading a file of this size."""
_PREFETCHED_BYTES = 4 * limits.MB
_REQUESTS = 16


class RemoteFiles(FileTree):
    """An item's `detail` is its path in the store, or None for the URL itself, and its size."""

    def __init__(self, text: str) -> None:
        super().__init__(text, _QUERY.sub("", _LOGIN.sub("", text)).rstrip("/"))
        self._scheme = text.partition("://")[0]
        self._is_web = _EXTRAS.get(self._scheme) == "http"
        self._objects = _s3_objects if _EXTRAS.get(self._scheme) == "s3" else _found_objects
        self._folders: dict[str, dict[str, tuple[int, str | None] | None]] = {}
        """While listing: for each folder, its files' sizes and stamps, and `name/` for a folder."""
        self._prefetched: dict[str, bytes | None] = {}
        try:
            fsspec.get_filesystem_class(self._scheme)
        except ImportError as error:
            if self._scheme in _EXTRAS:
                with needs_extra(_EXTRAS[self._scheme]):
                    raise error.__cause__ or error from None
            raise UsageError(f"Cannot open {self._scheme}:// URLs: {first_line(error)}.") from None

    def close(self) -> None:
        self._folders = {}

    def prefetching(self, items: Iterable[Item]) -> Iterator[Item]:
        def fetch(item: Item) -> tuple[Item, bytes | None]:
            if not (item.passed_over or item.data_set) and 0 < item.detail[1] <= _PREFETCHED_BYTES:
                # A failure is met again, and reported, when the item is read.
                with suppress(Unreachable):
                    return item, _Object(self, item).cat_file("")
            return item, None

        with ThreadPoolExecutor(_REQUESTS) as threads:
            for item, content in threads.map(fetch, items, buffersize=2 * _REQUESTS):
                self._prefetched = {item.key: content}
                yield item

    @contextmanager
    def open(self, item: Item, options: ReadOptions) -> Iterator[InputFile]:
        size, remote = item.detail[1], _Object(self, item, self._prefetched.get(item.key))
        # A web server need not tell a file's size, nor serve a range of it.
        if not self._is_web or 0 < size <= _PREFETCHED_BYTES or remote.serves_ranges():
            yield InputFile(item.key, options, item.name, remote, size=size)
            return
        progress = fsspec.Callback(hooks={"progress": lambda *_, **__: keep_alive()})
        with tempfile.TemporaryDirectory(prefix="watchog-") as folder:
            with self.requesting(item) as (store, path):
                store.get_file(path, copy := os.path.join(folder, "input"), callback=progress)
            yield InputFile(copy, options, item.name)

    @contextmanager
    def requesting(self, item: Item) -> Iterator[tuple[Any, str]]:
        """The store and the item's path in it. What fails inside the block is `Unreachable`."""
        keep_alive()
        try:
            with self._failures():
                store, path = fsspec.url_to_fs(self.text)
                yield store, item.detail[0] or path
        except Unreadable as error:
            raise Unreachable(f"Cannot read {item.name}: {str(error).rstrip('.')}.") from None

    def _read(self, item: Item, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
        if not item.data_set:
            with self.open(item, options) as file:
                yield from read_input(file, on_error, discovered=item.is_guess)
            return
        with self.requesting(item) as (store, root):
            store.invalidate_cache()
            files = self._objects(store, root) if item.data_set == "parts" else ()
            sizes = parts_among(
                (_time_of(facts), path[len(root) + 1 :], facts["size"])
                for path, facts in files
                if path != root
            )
            yield from read_data_set(
                item.data_set,
                root,
                options,
                name=item.name,
                on_error=on_error,
                filesystem=store,
                sizes=sizes,
            )

    def _start(self) -> tuple[list[Node], list[str]]:
        with self._failures():
            store, root = fsspec.url_to_fs(self.text)
            store.invalidate_cache()
            if self._is_web:
                return [self._file(self.key, None, *_size_and_stamp(store.info(root)))], []
            # A name may hold a `[`, so it is a pattern only if nothing has that very name.
            root = root.rstrip("/")
            fixed, pattern = split_pattern(root)
            if (nodes := self._list(store, root, self.key)) or not pattern:
                return nodes, []
            # The URL ends as `root` does, so the same number of characters is cut from each.
            fixed = fixed.rstrip("/")
            nodes = self._list(store, fixed, self.key[: len(fixed) - len(root)])
            return [node for node in nodes if node.is_folder], pattern

    def _list(self, store: Any, root: str, name: str) -> list[Node]:
        """The object at `root` and the folder there, of which a store can have both."""
        nodes, self._folders = [], defaultdict(dict)
        for path, facts in self._objects(store, root):
            if path == root:
                nodes.append(self._file(name, path, *_size_and_stamp(facts)))
            # An empty object with such a name only marks a folder.
            elif facts["size"] or not path.endswith(("/", "_$folder$")):
                folder, _, base_name = path.rpartition("/")
                self._folders[folder][base_name] = _size_and_stamp(facts)
                while len(folder) > len(root):
                    folder, _, base_name = folder.rpartition("/")
                    self._folders[folder][f"{base_name}/"] = None
        return nodes + ([self._folder(name, root)] if self._folders else [])

    def _names(self, folder: Node) -> list[str]:
        return sorted(self._folders[folder.item.detail[0]])

    def _child(self, folder: Node, name: str) -> Node:
        start, path = folder.item.name, folder.item.detail[0]
        if facts := self._folders[path][name]:
            return self._file(f"{start}/{name}", f"{path}/{name}", *facts)
        return self._folder(f"{start}/{name[:-1]}", f"{path}/{name[:-1]}")

    def _file(self, name: str, path: str | None, size: int, stamp: str | None) -> Node:
        item = Item(name, self.key, name, stamp, size + _REQUEST_SIZE, [path, size])
        return Node(name.rpartition("/")[2], item)

    def _folder(self, name: str, path: str) -> Node:
        return self._file(name, path, 0, None)._replace(is_folder=True)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """Each store's library has its own errors, and may quote the URL in them."""
        try:
            yield
        except WatchogError:
            raise
        except Exception as error:
            cause = error.__cause__ or error
            if isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404:
                raise Unreadable("it is not there") from None
            if self.text.rstrip("/") != self.key:
                # A secret may be quoted in part or re-encoded, so no word is safe to show.
                raise Unreadable(f"the request failed ({type(cause).__name__})") from None
            raise Unreadable(first_line(cause)) from None


class _Object(NamedTuple):
    """The part of an fsspec file system that `InputFile` uses, for one object.

    Readers thus never learn its URL, or see an error that may quote it.
    """

    location: RemoteFiles
    item: Item
    content: bytes | None = None

    def cat_file(self, _: str) -> bytes:
        if self.content is not None or not self.item.detail[1]:
            return self.content or b""
        with self.location.requesting(self.item) as (store, path):
            # Told no start, s3fs first asks for the size.
            return bytes(store.cat_file(path, start=None if "://" in path else 0))

    def cat_ranges(self, _: list[str], starts: list[int], ends: list[int]) -> list[bytes]:
        with self.location.requesting(self.item) as (store, path):
            blocks: list[bytes] = store.cat_ranges([path] * len(starts), starts, ends)
            for block in blocks:
                if isinstance(block, Exception):
                    raise block
            return blocks

    def serves_ranges(self) -> bool:
        size = self.item.detail[1]
        with self.location.requesting(self.item) as (store, path), suppress(ValueError):
            if size:
                # Unlike `cat_file`, this stops at the headers of an answer that is the whole file.
                with store.open(path, size=size, cache_type="none") as file:
                    file.seek(1)
                    return len(file.read(1)) == 1
        return False


def _found_objects(store: Any, root: str) -> Iterable[tuple[str, dict[str, Any]]]:
    return [
        (x, facts) for x, facts in store.find(root, detail=True).items() if facts["type"] == "file"
    ]


def _s3_objects(store: Any, root: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Keys exactly as S3 has them, a page at a time. s3fs's `find` takes them for paths."""
    bucket, key, _ = store.split_path(root)
    is_object = False
    # A role may be allowed to get an object and not to list, or to list only below a prefix.
    with suppress(FileNotFoundError, PermissionError):
        if key:
            facts = store.call_s3("head_object", Bucket=bucket, Key=key, **store.req_kw)
            is_object = facts["ContentLength"] > 0
            if is_object:
                yield root, facts | {"size": facts["ContentLength"]}
    request = {"Bucket": bucket, "Prefix": key and f"{key}/", **store.req_kw}
    with suppress(*[PermissionError] * is_object):
        while True:
            page = store.call_s3("list_objects_v2", **request)
            for facts in page.get("Contents", []):
                yield f"{bucket}/{facts['Key']}", facts | {"size": facts["Size"]}
            if not page["IsTruncated"]:
                return
            request["ContinuationToken"] = page["NextContinuationToken"]


def _time_of(facts: dict[str, Any]) -> str:
    return next((str(x) for name, x in facts.items() if name.lower() in _TIME_FIELDS), "")


def _size_and_stamp(facts: dict[str, Any]) -> tuple[int, str | None]:
    size, known = facts.get("size") or 0, {name.lower(): value for name, value in facts.items()}
    version = [str(known[name]) for name in _VERSION_FIELDS if known.get(name)]
    return size, " ".join([str(size), *version]) if version else None
