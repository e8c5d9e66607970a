"""Reading one file or archive. Its content decides its format, whatever its name says."""

import io
import logging
import os
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, TYPE_CHECKING

from watchog.errors import (
    MissingExtra,
    OnError,
    Unreadable,
    Unsupported,
    reader_from,
    reporting,
)
from watchog.io import compression, input_file, limits
from watchog.io.formats.delimited import is_delimited, read_delimited
from watchog.io.formats.json_files import is_json, is_record_line, read_json
from watchog.io.formats.records import parse_records
from watchog.io.input_file import InputFile, read_lines, scratch_copy, stem_of, suffix_of
from watchog.io.options import ReadOptions
from watchog.table import Table

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

logger = logging.getLogger(__name__)

STANDARD_INPUT = "-"
TEXT_SUFFIXES = (
    *(".csv", ".tsv", ".psv", ".tab", ".txt", ".dat"),
    *(".json", ".jsonl", ".ndjson", ".xml", ".html", ".htm"),
)
BINARY_SUFFIXES = (
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".sqlite", ".sqlite3", ".db", ".duckdb"),
    *(".parquet", ".pq", ".avro", ".orc", ".arrow", ".arrows", ".feather", ".ipc"),
    *(".zip", ".tar", ".tgz"),
)

_HEAD_BYTES = 512
_LINE_SUFFIXES = (".csv", ".tsv", ".psv", ".tab", ".txt")
_MARKUP = re.compile(r"<(!doctype|!--|\?xml|[a-z][\w:.-]*(\s+[\w:-]+=|\s*/?>\s*<))", re.IGNORECASE)
_HTML = re.compile(
    r"(<\?.*?>|<!--.*?-->|\s)*+<(!doctype html|(html|head|body|meta|style|div|p|h\d)[\s>])"
    r"|.*<table[\s>].*<t[rdh][\s>]",
    re.IGNORECASE | re.DOTALL,
)
_NOT_TEXT = re.compile("[\0\x02-\x08\x0e-\x1a\ufffd]")
# What macOS adds to the archives that it makes.
_FINDER_DATA = re.compile(r"(^|/)(__MACOSX/|\._|\.DS_Store$)")


def read_file(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    *,
    name: str | None = None,
    on_error: OnError = None,
    filesystem: AbstractFileSystem | None = None,
    size: int | None = None,
    discovered: bool = False,
) -> Iterator[Table]:
    """The tables of one file, or of "-". `name` stands for the path in ids and errors.

    With an fsspec `filesystem`, a large file is read by ranges; its `size` saves a request.
    A `discovered` file is one that nobody named, as in a folder. Unless its suffix is a table's,
    it must then be plainly a table, and other text gives a `NotRead` error.
    """
    name = name or os.fspath(path)
    with reporting(name, on_error), ExitStack() as stack:
        # Standard input and pipes are copied, since readers seek.
        if path == STANDARD_INPUT:
            path = stack.enter_context(scratch_copy(sys.stdin.buffer))
        elif not filesystem and not os.path.isfile(path):
            with open(path, "rb") as pipe:
                path = stack.enter_context(scratch_copy(pipe))
        file = InputFile(path, options or ReadOptions(), name, filesystem, size=size)
        yield from read_input(file, on_error, discovered=discovered)


def read_input(file: InputFile, on_error: OnError, *, discovered: bool) -> Iterator[Table]:
    """As `read_file`, but a failure of the whole file is raised as it is."""
    try:
        yield from _Reader(on_error, file.size).read(file, discovered)
    except Unreadable as error:
        raise file.failure or error from None


@dataclass
class _Reader:
    """Reads a file and whatever is packed in it, which all counts towards the same limits."""

    on_error: OnError
    n_packed: int
    n_unpacked: int = 0
    depth: int = 0

    def read(self, file: InputFile, discovered: bool) -> Iterator[Table]:
        magic = file.read(0, _HEAD_BYTES)
        if compression.is_compressed(magic):
            yield from self._read_compressed(file, magic, discovered)
        elif magic[257:262] == b"ustar" and b"\0" in magic:
            yield from self._read_archive(file, _tar_members(file))
        elif magic.startswith(b"PK\x03\x04") and not _is_workbook(file):
            yield from self._read_archive(file, _zip_members(file, self.on_error))
        else:
            tables = _read_binary(file, magic, self.on_error)
            yield from tables or _read_text(file, discovered, self.on_error)

    def _read_compressed(self, file: InputFile, magic: bytes, discovered: bool) -> Iterator[Table]:
        # Records are streamed, and may be of any length. `_unpacked` limits whatever is copied.
        with file.open() as packed, compression.decompressed(packed, magic, None) as stream:
            lines = read_lines(stream)
            first = next(lines, b"") if stream.peek(1).startswith(b"{") else b""
            if is_record_line(first.decode(errors="replace")):
                # Streamed, so that taking the first few tables of a large corpus is quick.
                yield from parse_records(chain([first], lines), file.id)
                return
            is_lines = suffix_of(file.id) in _LINE_SUFFIXES or first.rstrip().endswith(b"}")
            if not (is_lines and file.is_costly and file.is_large):
                with self._unpacked(stream, file.id, file, first) as plain:
                    yield from self.read(plain, discovered)
                return
            # Compressed text has no ranges to choose from, so its start must do.
            start = first + stream.read(2 * input_file.LARGE_COSTLY_BYTES) + next(lines, b"")
            notes = [f"what follows its first {len(start):,} bytes"] if stream.peek(1) else []
            with self._unpacked(io.BytesIO(start), file.id, file) as plain:
                for table in self.read(plain, discovered):
                    yield replace(table, skipped=table.skipped + notes)

    def _read_archive(
        self, file: InputFile, members: Iterator[tuple[str, IO[bytes]]]
    ) -> Iterator[Table]:
        is_empty = True
        for number, (name, stream) in enumerate(members, start=1):
            limits.check(number, limits.ARCHIVE_MEMBERS, "files in an archive")
            if _FINDER_DATA.search(name):
                continue
            id_ = f"{file.id}#{name.removeprefix('./')}"
            with self._unpacked(stream, id_, file) as member, reporting(id_, self.on_error):
                try:
                    for table in self.read(member, discovered=True):
                        is_empty = False
                        yield table
                except Unsupported as error:
                    if self.on_error or isinstance(error, MissingExtra):
                        raise
                    logger.warning("Passed over %s: %s.", id_, error)
        if is_empty:
            raise Unsupported("it is an archive in which no table could be read")

    @contextmanager
    def _unpacked(
        self, stream: IO[bytes], id_: str, packed: InputFile, start: bytes = b""
    ) -> Iterator[InputFile]:
        def count(n_bytes: int) -> None:
            self.n_unpacked += n_bytes
            limits.check_unpacked(self.n_unpacked, self.n_packed)

        limits.check(self.depth + 1, limits.PACKING_LEVELS, "levels of archives and compression")
        with scratch_copy(compression.counted(stream, count), start) as path:
            self.depth += 1
            try:
                yield InputFile(path, packed.options, id_, is_part=packed.is_costly)
            finally:
                self.depth -= 1


def _read_binary(file: InputFile, magic: bytes, on_error: OnError) -> Iterator[Table] | None:
    """None unless the file starts as one of the binary formats does."""
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from watchog.io.formats.workbooks import read_workbook

        return read_workbook(file, on_error)
    if magic.startswith(b"SQLite format 3\0") or (magic[8:12] == b"DUCK" and b"\0" in magic):
        return _read_database(file, on_error)
    if magic.startswith(b"%PDF-"):
        raise Unsupported("it is a PDF, whose tables must be extracted first")
    if magic.startswith(b"PAR1") and not magic[:5].decode("latin-1").isprintable():
        from watchog.io.formats.parquet import read_parquet

        return iter([read_parquet(file)])
    is_orc = magic.startswith(b"ORC") and _NOT_TEXT.search(magic.decode("latin-1"))
    if is_orc or (magic.startswith((b"ARROW1", b"FEA1", b"\xff\xff\xff\xff")) and b"\0" in magic):
        with reader_from("lake"):
            from watchog.io.formats.arrow import read_arrow
        return iter([read_arrow(file, magic)])
    if magic.startswith(b"Obj\x01"):
        with reader_from("lake"):
            from watchog.io.formats.avro import read_avro
        return iter([read_avro(file)])
    return None


def _read_database(file: InputFile, on_error: OnError) -> Iterator[Table]:
    from watchog.io.databases import read_database

    with file.on_disk() as path:
        yield from read_database(path, file.options, name=file.id, on_error=on_error)


def _read_text(file: InputFile, discovered: bool, on_error: OnError) -> Iterator[Table]:
    suffix = suffix_of(file.id)
    with file.open_text() as text:
        start = text.read(4096).lstrip("\ufeff \t\r\n")
    if len(_NOT_TEXT.findall(start)) > max(2, len(start) / 25):
        is_expected = suffix in TEXT_SUFFIXES + BINARY_SUFFIXES
        raise (Unreadable if is_expected else Unsupported)(
            f"it is neither {file.encoding} text nor in a table format that Watchog knows"
        )
    if is_json(start):
        tables = read_json(file)
    elif (suffix in (".html", ".htm") and "<" in start) or (
        _MARKUP.match(start) and (suffix == ".xls" or _HTML.match(start))
    ):
        from watchog.io.formats.html import read_html

        tables = read_html(file, on_error)
    elif _MARKUP.match(start) or (suffix == ".xml" and start.startswith("<")):
        from watchog.io.formats.xml import read_xml

        tables = read_xml(file)
    elif suffix in BINARY_SUFFIXES and start and not is_delimited(file):
        raise Unreadable(f"it is named {suffix}, but is text that is no table")
    elif discovered and suffix not in ("", *TEXT_SUFFIXES) and not is_delimited(file):
        raise Unsupported("it is text that is no table")
    else:
        tables = read_delimited(file)
    stem = "" if file.id == STANDARD_INPUT else stem_of(file.id)
    for table in tables:
        # A record is a table from elsewhere, which this file only carries.
        is_own = table.id.partition("#")[0] == file.id.partition("#")[0]
        yield replace(table, name=stem) if is_own and not table.name else table


def _is_workbook(file: InputFile) -> bool:
    """Workbooks and other office documents are zip files too."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
            kind = archive.open("mimetype").read(99) if "mimetype" in names else b""
    except (zipfile.BadZipFile, EOFError, RuntimeError, ValueError) as error:
        raise Unreadable("it is a damaged workbook or zip archive") from error
    if b"spreadsheet" in kind or any(name.lower().startswith("xl/workbook.") for name in names):
        return True
    if kind or "[Content_Types].xml" in names:
        raise Unsupported("it is a document, whose tables must be extracted first")
    return False


def _zip_members(file: InputFile, on_error: OnError) -> Iterator[tuple[str, IO[bytes]]]:
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            with reporting(f"{file.id}#{member.filename}", on_error):
                if member.flag_bits & 1:
                    raise Unreadable("it is protected by a password")
                try:
                    content = None if member.is_dir() else archive.open(member)
                except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
                    raise Unreadable("it is damaged, or packed by an unusual method") from error
                if content:
                    with content:
                        yield member.filename, content


def _tar_members(file: InputFile) -> Iterator[tuple[str, IO[bytes]]]:
    try:
        with file.open() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                # A link's target is a member of its own, or is not in the archive.
                if member.isfile() and (content := archive.extractfile(member)):
                    yield member.name, content
    except tarfile.TarError as error:
        raise Unreadable("it is a damaged tar archive") from error
