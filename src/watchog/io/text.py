"""Bytes to text."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, AnyStr, TextIO

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.sampling import spread

LARGE_FILE_BYTES = 100 * limits.MB
"""A larger text file is sampled in blocks, and its rows are not counted."""

_BLOCK_BYTES = 16_384
_N_BLOCKS = 1_000
# Short files give chardet little to go on, so it chooses among the encodings that are in use.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
    *("iso8859-2", "iso8859-7", "koi8-r", "mac-roman", "cp850"),
)
_LINE_END = re.compile(r"\r\n?|\n")


def detect_encoding(path: Path) -> str:
    import chardet

    sample = b"".join(_read_blocks(path, _BLOCK_BYTES, 256, whole_lines=True))
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)
    # What is ASCII in a sample may be UTF-8 elsewhere.
    return "utf-8" if found["encoding"] in ("ascii", None) else str(found["encoding"])


def open_text(path: Path, encoding: str) -> TextIO:
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    return open(path, encoding="utf-8-sig" if is_utf8 else encoding, errors="replace", newline="")


def check_encoding(path: Path, encoding: str) -> None:
    """Refuse an encoding, given as an option, that the start of the file is not in."""
    with open(path, encoding=encoding) as file:
        try:
            file.read(limits.MB)
        except UnicodeError as error:
            raise Unreadable(f"it is not in {encoding}: try without --encoding") from error


def read_lines[AnyStr: (bytes, str)](file: IO[AnyStr]) -> Iterator[AnyStr]:
    """The file's lines. One past the limit is refused before it fills the memory."""
    while line := file.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise Unreadable(f"it passes the limit of {len(line):,} characters in a line")
        yield line


def spread_blocks(path: Path, encoding: str, line_length: int) -> Iterator[str]:
    """Runs of whole lines from all over a large file, ending with its last lines."""
    size = max(_BLOCK_BYTES, 32 * line_length)
    blocks = _read_blocks(path, size, max(8, _N_BLOCKS * _BLOCK_BYTES // size))
    byte_order_mark = next(blocks)[:4]
    texts = [(byte_order_mark + block).decode(encoding, "replace") for block in blocks]
    for number, text in enumerate(texts, start=1):
        if first_end := _LINE_END.search(text):
            last_end = max(text.rfind("\n"), text.rfind("\r")) + 1
            yield text[first_end.end() : None if number == len(texts) else last_end]


def _read_blocks(
    path: Path, size: int, count: int, *, whole_lines: bool = False
) -> Iterator[bytes]:
    """The first block, the last, and others between. All of a file that has no more than that."""
    n_bytes = path.stat().st_size
    with open(path, "rb") as file:
        if n_bytes <= size * count:
            yield file.read()
            return
        last = n_bytes // size - 1
        for index in sorted({0, *spread(last, count), last}):
            file.seek(index * size)
            block = file.read(size if index < last else -1)
            if whole_lines and b"\0" not in block:
                # A character cut in two would look like another encoding.
                block = block[block.find(b"\n") + 1 if index else 0 : block.rfind(b"\n") + 1]
            yield block
