"""A file that is being read, on disk or in an object store: its bytes, and its text."""

import codecs
import io
import os
import re
import shutil
import tempfile
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, TextIO

from watchog.errors import Unreadable
from watchog.io import compression, limits
from watchog.io.options import ReadOptions
from watchog.io.sampling import spread

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

LARGE_BYTES = 100 * limits.MB
"""A larger text file is sampled in blocks, and its rows are not counted."""
LARGE_COSTLY_BYTES = 16 * limits.MB

_HELD_BYTES = 4 * limits.MB
_BLOCK_BYTES = 16_384
_WHOLE_BYTES = 256 * _BLOCK_BYTES
"""Of a larger file, the encoding is told from blocks."""
_N_BLOCKS = 1_000
_N_COSTLY_BLOCKS = 64
# Short files give chardet little to go on, so it chooses among the encodings that are in use.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
    *("iso8859-2", "iso8859-7", "koi8-r", "mac-roman", "cp850"),
)
# ASCII, and signs such as £, € and ° that stand in no word: they tell chardet of no language.
_ONLY_SIGNS = re.compile(rb"(?:[\x01-\x7f]++|[\x80\xa3\xa5\xa7\xa9\xae\xb0](?![a-z\x80-\xff]))*+")
_LINE_END = re.compile(r"\r\n?|\n")
_MEMBER_MARK = re.compile(r"#(?<=\w#)(?=[^#]*\.)")
_SUFFIXES = re.compile(r"(?<=.)(\.[A-Za-z][A-Za-z\d]{0,7})+$")


class InputFile:
    """`id` stands for the path in ids and errors. A `filesystem` is read by ranges."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: ReadOptions,
        id_: str | None = None,
        filesystem: AbstractFileSystem | None = None,
        *,
        size: int | None = None,
        is_part: bool = False,
    ) -> None:
        self.path, self.options, self.filesystem = os.fspath(path), options, filesystem
        self.id = id_ or self.path
        if size is None:
            size = filesystem.size(self.path) if filesystem else os.path.getsize(self.path)
        self.size: int = size
        self.is_costly = is_part or filesystem is not None
        """Whether to read as little as will do: it is remote, or one of a data set's many files."""
        self._is_held = size <= _HELD_BYTES
        self.failure: Exception | None = None
        """Why a range could not be fetched. A format's library would call that damage."""

    @property
    def is_large(self) -> bool:
        """Whether to read only some of its parts."""
        most = LARGE_COSTLY_BYTES if self.is_costly else LARGE_BYTES
        return self.size > most and self.options.sample_rows > 0

    def read(self, start: int, length: int) -> bytes:
        return self._read_ranges([range(start, start + length)])[0]

    def open(self) -> IO[bytes]:
        if self._is_held:
            return io.BytesIO(self._content)
        if self.filesystem:
            return io.BufferedReader(RangeReader(self), limits.MB)
        return open(self.path, "rb")

    def open_to_glance(self, buffer_size: int) -> IO[bytes]:
        """A stream that fetches little more than is read from it, however small the file is."""
        self._is_held = False
        if self.filesystem:
            return io.BufferedReader(RangeReader(self), buffer_size)
        return open(self.path, "rb", buffer_size)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A path to its bytes, for the libraries that open files themselves."""
        if not self.filesystem:
            yield Path(self.path)
            return
        with self.open() as stream, scratch_copy(stream) as copy:
            yield copy

    @cached_property
    def encoding(self) -> str:
        if given := self.options.encoding:
            try:
                codecs.getincrementaldecoder(given)().decode(self.read(0, limits.MB))
            except UnicodeError as error:
                raise Unreadable(f"it is not in {given}: try without --encoding") from error
            return given
        spans = [range(self.size)] if self.size <= _WHOLE_BYTES else self._spread(_BLOCK_BYTES, 256)
        first, *others = self._read_ranges(spans)
        if others and b"\0" not in first:
            # A character cut in two would look like another encoding.
            first = first[: first.rfind(b"\n") + 1]
            others = [block[block.find(b"\n") + 1 : block.rfind(b"\n") + 1] for block in others]
        return _detect_encoding(b"".join([first, *others]))

    def open_text(self) -> TextIO:
        encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        return io.TextIOWrapper(self.open(), encoding, errors="replace", newline="")

    def spread_blocks(self, line_length: int) -> dict[range, str]:
        """Runs of whole lines from all over a large file, by the bytes that they were cut from."""
        size = max(_BLOCK_BYTES, 32 * line_length)
        return self.lines_in(self._spread(size, max(8, _N_BLOCKS * _BLOCK_BYTES // size))[1:])

    def lines_in(self, spans: list[range]) -> dict[range, str]:
        """The whole lines in each span of bytes, which must start at a multiple of 4."""
        found = {}
        for span, block in zip(spans, self._read_ranges(spans), strict=True):
            text = (self._first_bytes + block).decode(self.encoding, "replace")
            first_end, last_end = _LINE_END.search(text), max(map(text.rfind, "\r\n")) + 1
            end = None if span.stop >= self.size else last_end
            found[span] = text[first_end.end() : end] if first_end else ""
        return found

    def _spread(self, size: int, count: int) -> list[range]:
        """The first block, the last, and others between."""
        last = max(self.size // size - 1, 0)
        chosen = spread(last, min(count, _N_COSTLY_BLOCKS) if self.is_costly else count)
        spans = [range(index * size, (index + 1) * size) for index in sorted({0, *chosen})]
        return [*spans, range(last * size, self.size)]

    @cached_property
    def _first_bytes(self) -> bytes:
        """With any byte order mark, which says how to decode the rest."""
        return self.read(0, 4)

    @cached_property
    def _content(self) -> bytes:
        if self.filesystem:
            return bytes(self.filesystem.cat_file(self.path))
        with open(self.path, "rb", buffering=0) as file:
            return file.read()

    def _read_ranges(self, ranges: list[range]) -> list[bytes]:
        if self._is_held:
            return [self._content[span.start : span.stop] for span in ranges]
        if not self.filesystem:
            with open(self.path, "rb") as file:
                return [file.read(span.stop - file.seek(span.start)) for span in ranges]
        try:
            return self._fetch(self.filesystem, ranges)
        except Exception as error:
            self.failure = error
            raise

    def _fetch(self, filesystem: AbstractFileSystem, ranges: list[range]) -> list[bytes]:
        starts, ends = [x.start for x in ranges], [min(x.stop, self.size) for x in ranges]
        blocks: list[bytes] = filesystem.cat_ranges([self.path] * len(ranges), starts, ends)
        for block, start, end in zip(blocks, starts, ends, strict=True):
            if isinstance(block, Exception):
                raise block
            if len(block) != end - start:
                raise OSError("it changed while it was read, or its server ignores byte ranges")
        return blocks


class RangeReader(io.RawIOBase):
    """A seekable stream that fetches just the bytes that are asked of it."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        if not view or self._position >= self._file.size:
            return 0
        block = self._file.read(self._position, len(view))
        view[: len(block)] = block
        self._position += len(block)
        return len(block)

    def readall(self) -> bytes:
        return self.read(max(self._file.size - self._position, 0))


@contextmanager
def scratch_copy(stream: IO[bytes], start: bytes = b"") -> Iterator[Path]:
    """A private file that holds `start`, then the rest of the stream."""
    with tempfile.TemporaryDirectory(prefix="watchog-") as folder:
        with open(path := Path(folder, "input"), "wb") as file:
            file.write(start)
            shutil.copyfileobj(stream, file)
        yield path


def read_lines[AnyStr: (bytes, str)](file: IO[AnyStr]) -> Iterator[AnyStr]:
    """The file's lines. One past the limit is refused before it fills the memory."""
    while line := file.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise Unreadable(f"it passes the limit of {len(line):,} characters in a line")
        yield line


def stem_of(id_: str) -> str:
    """`orders` for `lake/orders.csv.gz`."""
    return _SUFFIXES.sub("", _file_name(id_))


def suffix_of(id_: str) -> str:
    """The suffix that names the format: `.csv` for `lake/orders.CSV.gz`."""
    rest, suffix = os.path.splitext(_file_name(id_).lower())
    return os.path.splitext(rest)[1] if suffix in compression.SUFFIXES else suffix


def _file_name(id_: str) -> str:
    path = id_.partition("?")[0] if id_.startswith(("http://", "https://")) else id_
    name = path.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return _MEMBER_MARK.split(name)[-1]


def _detect_encoding(sample: bytes) -> str:
    if b"\0" not in sample:
        # chardet agrees, but takes as long to say so as a small table takes to read.
        with suppress(UnicodeDecodeError):
            sample.decode()
            return "utf-8"
    if _ONLY_SIGNS.fullmatch(sample):
        return "cp1252"
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)
    # What is ASCII in a sample may be UTF-8 elsewhere.
    return "utf-8" if found["encoding"] in ("ascii", None) else str(found["encoding"])
