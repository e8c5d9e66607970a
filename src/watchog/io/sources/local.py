"""Files, folders and patterns on this machine, or on a volume that it mounts."""

import os
import stat
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from urllib.parse import quote

from watchog.errors import OnError, redact
from watchog.io.data_sets import read_data_set
from watchog.io.files import STANDARD_INPUT, read_file
from watchog.io.input_file import InputFile
from watchog.io.label_files import is_label_store
from watchog.io.options import ReadOptions
from watchog.io.sources.base import Item, Report, Unreachable
from watchog.io.sources.tree import FileTree, Node, parts_among, split_pattern
from watchog.table import Table

DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".duckdb")


class LocalFiles(FileTree):
    """An item's `detail` tells later whether it was deleted or its volume is away.

    It is the item's device, then the inode and the path of its root: the folder that the source
    names, or the last linked folder on the way from there.
    """

    def __init__(self, text: str) -> None:
        self.path = _path_of(text)
        super().__init__(text, os.path.abspath(self.path))
        self.name = redact(self.path)

    def read(self, item: Item, options: ReadOptions, on_error: Report) -> Iterator[Table]:
        if (item.is_guess or item.key.endswith(DATABASE_SUFFIXES)) and is_label_store(item.key):
            item = item._replace(passed_over="it is a label store")
        return super().read(item, options, on_error)

    def is_deleted(self, item: Item) -> bool:
        """A volume that is not mounted leaves no folder, or an empty one in its place."""
        path = Path(item.key)
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                path.lstat()
                is_emptied = item.data_set and not os.listdir(path)
                return not is_emptied and super().is_deleted(item)
            root = Path(item.detail[2]) if item.detail[2:] else self._root_in_format_1(path)
            if not root.is_dir():
                return False
            nearest = next(folder for folder in path.parents if folder.is_dir())
            with os.scandir(nearest) as entries:
                if any(entries):
                    return True
            return [nearest.stat().st_dev, root.stat().st_ino] == item.detail[:2]
        except OSError:
            return False

    def _root_in_format_1(self, file: Path) -> Path:
        root = Path(self.key if os.path.isdir(self.key) else split_pattern(self.key)[0]).resolve()
        return root if root in file.parents else file.parent

    def open(self, item: Item, options: ReadOptions) -> nullcontext[InputFile]:
        return nullcontext(InputFile(item.key, options, item.name))

    def _start(self) -> tuple[list[Node], list[str]]:
        if self.text == STANDARD_INPUT:
            return [Node("", Item(self.text, self.key, self.text, None, 0, []))], []
        path, pattern = (self.path, []) if os.path.lexists(self.path) else split_pattern(self.path)
        if pattern or os.path.isdir(path):
            return [self._root(path)], pattern
        os.lstat(path)
        folder, base_name = os.path.split(path)
        node = self._file(self._root(folder), base_name)
        return [node._replace(item=node.item._replace(name=path, passed_over=None))], []

    def _names(self, folder: Node) -> list[str]:
        with os.scandir(folder.item.key) as entries:
            names = [x.name + "/" * _is_folder(x) for x in entries]
        return sorted(names, key=lambda name: name.removesuffix("/"))

    def _child(self, folder: Node, name: str) -> Node:
        if (base_name := name.removesuffix("/")) == name:
            return self._file(folder, base_name)
        key, name = (os.path.join(x, base_name) for x in (folder.item.key, folder.item.name))
        if os.path.islink(key):
            return self._root(name)._replace(is_link=True)
        return Node(base_name, folder.item._replace(key=key, name=name), True)

    def _root(self, name: str) -> Node:
        key = os.path.realpath(name)
        status = os.stat(key)
        item = Item(key, self.key, name, None, 0, [status.st_dev, status.st_ino, key])
        return Node(os.path.basename(name), item, is_folder=True)

    def _file(self, folder: Node, base_name: str) -> Node:
        key, name = (os.path.join(x, base_name) for x in (folder.item.key, folder.item.name))
        detail = folder.item.detail
        try:
            status = os.stat(key)
        except OSError:
            # Such as a link whose target is away. Reading it says so, and keeps its results.
            return Node(base_name, Item(key, self.key, name, None, 0, detail))
        if not stat.S_ISREG(status.st_mode):
            reason = "it is a pipe, a socket or a device"
            return Node(base_name, Item(key, self.key, name, None, 0, detail, reason))
        # Copying tools can restore a file's modification time, but not its change time.
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if key.endswith(DATABASE_SUFFIXES):
            stamp += _log_stamp(key)
        detail = [status.st_dev, *detail[1:]]
        return Node(base_name, Item(key, self.key, name, stamp, status.st_size, detail))

    def _read(self, item: Item, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
        path = item.key
        if path != STANDARD_INPUT and not os.access(path, os.R_OK):
            cause = "permission is denied" if os.path.exists(path) else "it is not there"
            raise Unreachable(f"Cannot read {item.name}: {cause}.")
        if not item.data_set:
            return read_file(
                path, options, name=item.name, on_error=on_error, discovered=item.is_guess
            )
        files = self._files_below(Node("", item, is_folder=True), set())
        sizes = parts_among((_time_of(x), path, x.size) for path, x in files if not x.passed_over)
        return read_data_set(
            item.data_set, path, options, name=item.name, on_error=on_error, sizes=sizes
        )


def _path_of(text: str) -> str:
    path = text.removeprefix("file://")
    if os.path.lexists(path):
        return path
    if path != text:
        with suppress(ValueError):
            return str(Path.from_uri("file://" + quote(path, safe="/:%")))
    return os.path.expanduser(path)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself, or to where we may not look.
        return False


def _time_of(file: Item) -> int:
    return int(file.stamp.split()[1]) if file.stamp else 0


def _log_stamp(database: str) -> str:
    """SQLite and DuckDB commit to a write-ahead log, and may leave the file itself untouched."""
    for log in (f"{database}-wal", f"{database}.wal"):
        with suppress(OSError):
            if (status := os.stat(log)).st_size:
                return f" {status.st_size} {status.st_mtime_ns}"
    return ""
