"""Object stores, web servers, and whatever else fsspec can reach."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec

from watchog.engines.worker import keep_alive
from watchog.errors import OnError, Unreadable, UsageError, first_line, needs_extra
from watchog.io import limits
from watchog.io.files import read_file
from watchog.io.options import ReadOptions
from watchog.io.sources.base import Item, Unreachable
from watchog.io.sources.tree import FileTree, Node, split_pattern
from watchog.table import Table

# A password may hold slashes, so only a port tells `host:80/a@b` from `user:pass/word@host`.
_LOGIN = re.compile(r"(?<=://)[^/:]*:(?!\d+/).*@|(?<=http://)[^/]*@|(?<=https://)[^/]*@")
_QUERY = re.compile(r"\?[^/]*=.*")
_VERSION_FIELDS = (
    "etag",
    "generation",
    "md5hash",
    "lastmodified",
    "last_modified",
    "last-modified",
    "mtime",
)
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
                    return item, self._fetch(item, 0, item.detail[1])
            return item, None

        with ThreadPoolExecutor(_REQUESTS) as threads:
            for item, content in threads.map(fetch, items, buffersize=_REQUESTS):
                self._prefetched = {item.key: content}
                yield item

    @contextmanager
    def on_disk(self, item: Item) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="watchog-") as folder:
            copy = Path(folder, "input")
            if (content := self._prefetched.get(item.key)) is not None:
                copy.write_bytes(content)
            else:
                progress = fsspec.Callback(hooks={"progress": lambda *_, **__: keep_alive()})
                with self._requesting(item) as (store, path):
                    store.get_file(path, str(copy), callback=progress)
            yield copy

    def _read_file(self, item: Item, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
        with self.on_disk(item) as copy:
            yield from read_file(copy, options, name=item.name, on_error=on_error)

    def _fetch(self, item: Item, start: int, end: int) -> bytes:
        keep_alive()
        with self._requesting(item) as (store, path):
            return bytes(store.cat_file(path, start=start, end=end))

    def _start(self) -> tuple[list[Node], list[str]]:
        with self._failures():
            store, root = fsspec.url_to_fs(self.text)
            store.invalidate_cache()
            if _EXTRAS.get(self._scheme) == "http":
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
        objects = _s3_objects if _EXTRAS.get(self._scheme) == "s3" else _objects
        for path, facts in objects(store, root):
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

    def _children(self, folder: Node) -> list[Node]:
        name, path = folder.item.name, folder.item.detail[0]
        return [
            self._file(f"{name}/{base_name}", f"{path}/{base_name}", *facts)
            if facts
            else self._folder(f"{name}/{base_name[:-1]}", f"{path}/{base_name[:-1]}")
            for base_name, facts in sorted(self._folders[path].items())
        ]

    def _file(self, name: str, path: str | None, size: int, stamp: str | None) -> Node:
        item = Item(name, self.key, name, stamp, size + _REQUEST_SIZE, [path, size])
        return Node(name.rpartition("/")[2], item)

    def _folder(self, name: str, path: str) -> Node:
        return self._file(name, path, 0, None)._replace(is_folder=True)

    @contextmanager
    def _requesting(self, item: Item) -> Iterator[tuple[Any, str]]:
        try:
            with self._failures():
                store, path = fsspec.url_to_fs(self.text)
                yield store, item.detail[0] or path
        except Unreadable as error:
            raise Unreachable(f"Cannot read {item.name}: {str(error).rstrip('.')}.") from None

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """Each store's library has its own errors, and may quote the URL in them."""
        try:
            yield
        except Exception as error:
            cause = error.__cause__ or error
            if isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404:
                raise Unreadable("it is not there") from None
            if self.text.rstrip("/") != self.key:
                # A secret may be quoted in part or re-encoded, so no word is safe to show.
                raise Unreadable(f"the request failed ({type(cause).__name__})") from None
            raise Unreadable(first_line(cause)) from None


def _objects(store: Any, root: str) -> Iterable[tuple[str, dict[str, Any]]]:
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


def _size_and_stamp(facts: dict[str, Any]) -> tuple[int, str | None]:
    size, known = facts.get("size") or 0, {name.lower(): value for name, value in facts.items()}
    version = [str(known[name]) for name in _VERSION_FIELDS if known.get(name)]
    return size, " ".join([str(size), *version]) if version else None
