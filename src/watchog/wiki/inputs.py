"""Finding the files that a command is given, and reading those that need no workers."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from watchog.errors import OnError, Unreadable, UsageError, WatchogError, reporting
from watchog.io import ReadOptions, Source, read_tables
from watchog.io.compression import open_decompressed
from watchog.io.sources import local_files
from watchog.table import Table

type StrPath = str | os.PathLike[str]
type Paths = StrPath | Iterable[StrPath]

_HEAD_BYTES = 1 << 16


def as_paths(paths: Paths) -> list[Path]:
    """Files and folders that exist, so that a typo shows now and not after hours of work."""
    names = [os.fspath(x) for x in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    for name in names:
        if not os.path.exists(name):
            if re.match(r"\s*\w\w[\w+]*:/", name):
                raise UsageError(f"Cannot read {name} as a file: download it first.")
            raise WatchogError(f"Cannot read {name}: No such file or directory.")
        if Path(name).is_fifo():
            raise UsageError(f"Cannot read {name} twice, since it is a pipe: save it to a file.")
    return list(map(Path, names))


def files_in(paths: Paths) -> list[Path]:
    """Each file once. A folder's are in the order of their numbers: part 2 before part 10."""

    def numbers_by_value(path: Path) -> list[str]:
        return [piece.rjust(20) for piece in re.split(r"(\d+)", str(path))]

    files: dict[Path, Path] = {}
    for path in as_paths(paths):
        for file in sorted(local_files(path) if path.is_dir() else [path], key=numbers_by_value):
            if not file.is_dir():
                files.setdefault(file.resolve(), file)
    return list(files.values())


def read_head(path: Path) -> bytes:
    """The start of a file's content, which tells its format."""
    head = b""
    with open_decompressed(path) as file:
        try:
            while len(head) < _HEAD_BYTES and (piece := file.read1(_HEAD_BYTES)):
                head += piece
        except Unreadable:
            if not head:
                raise
    return head.removeprefix(codecs.BOM_UTF8)


def read_whole(source: Source, on_error: OnError) -> Iterator[Table]:
    """Tables with all their rows, since each row may hold a fact."""
    failures = []

    def note(error: WatchogError) -> None:
        failures.append(True)
        assert on_error
        on_error(error)

    tables = read_tables(source, ReadOptions(sample_rows=0), on_error=on_error and note)
    if first := next(tables, None):
        yield first
        yield from tables
    elif failures:
        raise WatchogError("No table could be read.")


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines of a small file that are not blank, stripped."""
    with reporting(str(path), None), open_decompressed(path) as file:
        for number, line in enumerate(file, start=1):
            if stripped := line.removeprefix(codecs.BOM_UTF8).strip():
                yield number, stripped
