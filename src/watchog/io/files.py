"""Reading one file. Its content decides its format, whatever its name says."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from watchog.errors import OnError, Unreadable, reporting
from watchog.io.compression import is_compressed, open_decompressed
from watchog.io.formats.delimited import read_delimited
from watchog.io.formats.json_files import is_json, is_record_line, read_json
from watchog.io.formats.records import parse_records
from watchog.io.options import ReadOptions
from watchog.io.text import check_encoding, detect_encoding, open_text, read_lines
from watchog.table import Table

STANDARD_INPUT = "-"

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(r"<(!doctype|!--|\?xml|[a-z][a-z\d]*(\s+[\w:-]+=|\s*/?>\s*<))", re.IGNORECASE)
_NOT_TEXT = re.compile("[\0\x02-\x08\x0e-\x1a\ufffd]")


def read_file(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    name: str | None = None,
    on_error: OnError = None,
) -> Iterator[Table]:
    """The tables of one local file, or of "-". `name` stands for the path in ids and errors."""
    name = str(path) if name is None else name
    with reporting(name, on_error), _as_regular_file(path) as local:
        yield from _read(local, name, options or ReadOptions(), on_error)


@contextmanager
def _as_regular_file(path: str | Path) -> Iterator[Path]:
    """Standard input and pipes are copied, since readers seek."""
    if path != STANDARD_INPUT and Path(path).is_file():
        yield Path(path)
        return
    with ExitStack() as stack:
        stream = (
            sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(open(path, "rb"))
        )
        copy = stack.enter_context(_scratch_file())
        with open(copy, "wb") as file:
            shutil.copyfileobj(stream, file)
        yield copy


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="watchog-") as folder:
        yield Path(folder, "input")


def _read(path: Path, name: str, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
    magic = _magic(path)
    if not is_compressed(magic):
        yield from _read_plain(path, name, options, on_error)
        return
    with open_decompressed(path) as stream:
        lines = read_lines(stream)
        first = next(lines, b"") if stream.peek(1).startswith(b"{") else b""
        if is_record_line(first):
            # Streamed, so that taking the first few tables of a large corpus is quick.
            yield from parse_records(chain([first], lines), name)
            return
        with _scratch_file() as plain:
            with open(plain, "wb") as file:
                file.write(first)
                shutil.copyfileobj(stream, file)
            yield from _read_plain(plain, name, options, on_error)


def _read_plain(path: Path, name: str, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
    magic = _magic(path)
    if magic.startswith(_WORKBOOK_MAGIC):
        from watchog.io.formats.workbooks import read_workbook

        yield from read_workbook(path, name, options, on_error)
    elif magic.startswith(b"PAR1") and not magic.decode("latin-1")[:5].isprintable():
        from watchog.io.formats.parquet import read_parquet

        yield read_parquet(path, name, options)
    elif magic == b"SQLite format 3\0" or (magic[8:12] == b"DUCK" and b"\0" in magic):
        from watchog.io.databases import read_database

        yield from read_database(path, options, name=name, on_error=on_error)
    elif magic.startswith(b"%PDF-"):
        raise Unreadable("it is a PDF, whose tables must be extracted first")
    else:
        yield from _read_text(path, name, options, on_error)


def _read_text(path: Path, name: str, options: ReadOptions, on_error: OnError) -> Iterator[Table]:
    if options.encoding:
        check_encoding(path, options.encoding)
    encoding = options.encoding or detect_encoding(path)
    with open_text(path, encoding) as file:
        start = file.read(4096).lstrip("\ufeff \t\r\n")
    if len(_NOT_TEXT.findall(start)) > max(2, len(start) / 25):
        raise Unreadable(f"it is neither {encoding} text nor in a table format that Watchog knows")
    if is_json(start):
        yield from read_json(path, name, encoding, options)
    elif _MARKUP.match(start) or (name.lower().endswith((".html", ".htm")) and "<" in start):
        from watchog.io.formats.html import read_html

        yield from read_html(path, name, encoding, options, on_error)
    else:
        yield read_delimited(path, name, encoding, options)


def _magic(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(16)
