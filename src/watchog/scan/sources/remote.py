"""Object stores, and whatever else fsspec can list."""

import glob
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fsspec

from watchog.errors import (
    OnError,
    Unreadable,
    UsageError,
    WatchogError,
    first_line,
    needs_extra,
    reporting,
)
from watchog.io import ReadOptions
from watchog.io.sources import is_table_name
from watchog.scan.items import Item
from watchog.scan.sources.base import Source, Unreachable

# A password may hold slashes, so only a port tells `host:80/a@b` from `user:pass/word@host`.
_LOGIN = re.compile(r"(?<=://)[^/:]*:(?!\d+/).*@|(?<=http://)[^/]*@|(?<=https://)[^/]*@")
_QUERY = re.compile(r"\?[^/]*=.*")
_VERSION_FIELDS = ("etag", "generation", "md5hash", "lastmodified", "last_modified", "mtime")
_REQUEST_SIZE = 250_000
"""A request takes about as long as reading a file of this size."""


class RemoteFiles(Source):
    opens_ahead = True

    def __init__(self, text: str) -> None:
        super().__init__(text, _QUERY.sub("", _LOGIN.sub("", text)).rstrip("/"))
        self._scheme = text.partition("://")[0]
        self._is_web = self._scheme in ("http", "https")
        try:
            fsspec.get_filesystem_class(self._scheme)
        except ImportError as error:
            if self._scheme in ("s3", "s3a"):
                with needs_extra("s3"):
                    raise error.__cause__ or error from None
            raise UsageError(f"Cannot open {self._scheme}:// URLs: {first_line(error)}.") from None

    def items(self, options: ReadOptions, on_error: OnError) -> Iterator[Item]:
        with reporting(self.key, on_error):
            with self._failures():
                found = self._list()
            if not found:
                raise Unreadable("no table files were found there")
            for name, (path, facts) in sorted(found.items()):
                size = facts.get("size") or 0
                known = {field.lower(): value for field, value in facts.items()}
                version = [str(known[field]) for field in _VERSION_FIELDS if known.get(field)]
                stamp = " ".join([str(size), *version]) if version else None
                yield Item(name, self.key, name, stamp, size + _REQUEST_SIZE, [path])

    @contextmanager
    def open(
        self, item: Item, options: ReadOptions, on_progress: Callable[[], None]
    ) -> Iterator[Path]:
        callback = fsspec.Callback(hooks={"progress": lambda *_, **__: on_progress()})
        with tempfile.TemporaryDirectory(prefix="watchog-") as folder:
            copy = Path(folder, "input")
            try:
                with reporting(item.name, None), self._failures():
                    store, path = fsspec.url_to_fs(self.text)
                    store.get_file(item.detail[0] or path, str(copy), callback=callback)
            except WatchogError as error:
                raise Unreachable(str(error)) from None
            yield copy

    def _list(self) -> dict[str, tuple[str | None, dict[str, Any]]]:
        """By name, each file's facts and its path, which is None for the source's own URL."""
        store, root = fsspec.url_to_fs(self.text)
        store.invalidate_cache()
        if self._is_web:
            return {self.key: (None, store.info(root))}
        if glob.has_magic(root):
            files = store.glob(root, detail=True)
            fixed = re.split(r"[*?[]", root)[0].rpartition("/")[0]
        elif (facts := store.info(root))["type"] != "directory":
            return {self.key: (None, facts)}
        else:
            files, fixed = store.find(root, detail=True), root.rstrip("/")
        # The URL ends as `root` does, so the same number of characters is cut from each.
        prefix = self.key[: len(self.key) - len(root.rstrip("/")) + len(fixed)]
        return {
            prefix + path[len(fixed) :]: (path, facts)
            for path, facts in files.items()
            if facts["type"] == "file" and _is_wanted(path[len(fixed) :])
        }

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """Each store's library has its own errors, and may quote the URL in them."""
        try:
            yield
        except Exception as error:
            cause = error.__cause__ or error
            if isinstance(cause, FileNotFoundError):
                raise Unreadable("it is not there") from None
            if self.text.rstrip("/") != self.key:
                # A secret may be quoted in part or re-encoded, so no word is safe to show.
                raise Unreadable(f"the request failed ({type(cause).__name__})") from None
            raise Unreadable(first_line(cause)) from None


def _is_wanted(relative_path: str) -> bool:
    """As in a local folder. A key that ends in a slash only marks a folder."""
    *folders, file = relative_path.lstrip("/").split("/")
    is_hidden = not all(is_table_name(f"{folder}.csv") for folder in folders)
    return bool(file) and is_table_name(file) and not is_hidden
