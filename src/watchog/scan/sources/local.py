"""Files, folders and globs on this machine, or on a volume that it mounts."""

import glob
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from watchog.errors import OnError, reporting
from watchog.io import ReadOptions, expand_sources
from watchog.scan.items import Item
from watchog.scan.sources.base import Source, Unreachable

DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".duckdb")


class LocalFiles(Source):
    def __init__(self, text: str) -> None:
        path = text if os.path.exists(text) else os.path.expanduser(text)
        super().__init__(text, os.path.abspath(path))

    def items(self, options: ReadOptions, on_error: OnError) -> Iterator[Item]:
        real_folder = lru_cache(maxsize=64)(os.path.realpath)
        root_inode = None
        for name in expand_sources([self.text], on_error=on_error):
            try:
                status = os.stat(name)
            except OSError:
                with reporting(name, on_error):
                    raise
                continue
            stamp = _stamp(status)
            if stamp and name.endswith(DATABASE_SUFFIXES):
                stamp += _log_stamp(name)
            root_inode = root_inode or os.stat(self._root(name)).st_ino
            folder, file = os.path.split(name)
            path = os.path.join(real_folder(folder), file)
            yield Item(path, self.key, name, stamp, status.st_size, [status.st_dev, root_inode])

    @contextmanager
    def open(
        self, item: Item, options: ReadOptions, on_progress: Callable[[], None]
    ) -> Iterator[Path]:
        if not os.access(item.key, os.R_OK):
            cause = "permission is denied" if os.path.exists(item.key) else "it is not there"
            raise Unreachable(f"Cannot read {item.name}: {cause}.")
        yield Path(item.key)

    def is_deleted(self, item: Item, listing_failed: bool) -> bool:
        """A volume that is not mounted leaves no folder, or an empty one in its place."""
        path, root = Path(item.key), self._root(item.key).resolve()
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                path.stat()
                return not listing_failed
            if not root.is_dir():
                return False
            nearest = next(folder for folder in path.parents if folder.is_dir())
            with os.scandir(nearest) as entries:
                if any(entries):
                    return True
            return [nearest.stat().st_dev, root.stat().st_ino] == item.detail
        except OSError:
            return False

    def _root(self, file: str) -> Path:
        """The folder that the source names, or that holds its file or its pattern's matches."""
        root = Path(self.key)
        is_the_file = root.name == os.path.basename(file) and not root.is_dir()
        if is_the_file:
            return root.parent
        while glob.has_magic(str(root)) and not root.is_dir():
            root = root.parent
        return root


def _stamp(status: os.stat_result) -> str | None:
    # Copying tools can restore a file's modification time, but not its change time.
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return stamp if stat.S_ISREG(status.st_mode) else None


def _log_stamp(database: str) -> str:
    """SQLite and DuckDB commit to a write-ahead log, and may leave the file itself untouched."""
    for log in (f"{database}-wal", f"{database}.wal"):
        with suppress(OSError):
            if (status := os.stat(log)).st_size:
                return f" {status.st_size} {status.st_mtime_ns}"
    return ""
