"""Knowing the files that hold labels, and not data. `watchog.labels` gives them their meaning."""

import os
from collections.abc import Iterator
from pathlib import Path

from watchog.table import Table

STORE_APPLICATION_ID = b"Wdog"
_APPLICATION_ID_PLACE = slice(68, 72)
_SHEET_HEADERS = {"file", "column", "label"}


def is_label_store(path: str | os.PathLike[str]) -> bool:
    header = _start(path)
    return header.startswith(b"SQLite") and header[_APPLICATION_ID_PLACE] == STORE_APPLICATION_ID


def may_be_label_sheet(path: Path) -> bool:
    start = _start(path).lower().replace(b"\0", b"")
    return all(header.encode() in start for header in _SHEET_HEADERS)


def label_sheet_rows(table: Table) -> list[dict[str, str]] | None:
    """None unless it is a label sheet: a table with the columns `file`, `column` and `label`."""
    names = [header.strip().lower() for header in table.headers or []]
    if not set(names) >= _SHEET_HEADERS or table.types or table.relations:
        return None
    rows = zip(*table.columns, strict=False)
    return [dict(zip(names, map(str.strip, row), strict=True)) for row in rows]


def labelled_files(name: str, sheet: str) -> Iterator[tuple[Path, str]]:
    """What a sheet's `file` may mean: a path, from its folder or the working one, and a `#part`."""
    ends = [index for index, character in enumerate(name) if character == "#"]
    for end in [len(name), *reversed(ends)]:
        for path in (Path(sheet).parent / name[:end], Path(name[:end])):
            if name[:end] and os.path.exists(path):
                yield path, name[end + 1 :]


def _start(path: str | os.PathLike[str]) -> bytes:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as file:
        return file.read(1024)
