"""Benchmark files a piece at a time. They are UTF-8, and may be compressed."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import ijson

from watchog.errors import Unreadable, first_line
from watchog.io import limits
from watchog.io.compression import open_decompressed
from watchog.io.input_file import read_lines


def csv_rows(path: Path) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    with _open(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        rows = csv.reader(read_lines(text), strict=True)
        try:
            yield from filter(None, rows)
        except csv.Error as error:
            raise Unreadable(f"line {rows.line_num} is not valid CSV ({error})") from error
        except UnicodeDecodeError as error:
            raise Unreadable("it is not UTF-8 text") from error


def csv_fields(path: Path, names: Sequence[str]) -> Iterator[list[str]]:
    """The named fields of each row below the header."""
    rows = csv_rows(path)
    header = next(rows, [])
    if missing := [name for name in names if name not in header]:
        raise Unreadable(f"its header lacks {', '.join(missing)}")
    places = [header.index(name) for name in names]
    for number, row in enumerate(rows, start=2):
        if len(row) != len(header):
            raise Unreadable(f"row {number} has {len(row)} fields, and the header {len(header)}")
        yield [row[place] for place in places]


def csv_columns(path: Path) -> tuple[list[str], list[list[str]]]:
    """The headers and the columns of one table."""
    columns = list(zip_longest(*csv_rows(path), fillvalue=""))
    if not columns:
        raise Unreadable("it is empty")
    return [column[0] for column in columns], [list(column[1:]) for column in columns]


def json_items(path: Path) -> Iterator[Any]:
    """The items of a JSON list, which is never held whole."""
    with _open(path) as file:
        if not file.peek().lstrip().startswith(b"["):
            raise Unreadable("it is not a JSON list")
        try:
            yield from ijson.items(file, "item")
        except (ijson.JSONError, UnicodeDecodeError) as error:
            raise Unreadable(f"it is not valid JSON ({first_line(error)})") from error


def lines(path: Path) -> Iterator[bytes]:
    with _open(path) as file:
        yield from filter(bytes.strip, read_lines(file))


def column_number(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 9:
        raise Unreadable("a column's number is not a number")
    return int(text)


@contextmanager
def _open(path: Path) -> Iterator[io.BufferedReader]:
    with open_decompressed(path) as file:
        if file.peek().startswith(codecs.BOM_UTF8):
            file.read(len(codecs.BOM_UTF8))
        yield file
