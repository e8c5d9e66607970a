"""gzip, bzip2 and xz, with a limit on what they expand to."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import Any

from watchog.errors import Unreadable
from watchog.io import limits

_OPENERS: dict[re.Pattern[bytes], Any] = {
    re.compile(rb"\x1f\x8b"): gzip.open,
    re.compile(rb"BZh\d1AY&SY"): bz2.open,
    re.compile(rb"\xfd7zXZ\0"): lzma.open,
}


def is_compressed(magic: bytes) -> bool:
    return any(pattern.match(magic) for pattern in _OPENERS)


@contextmanager
def open_compressed(path: Path, magic: bytes) -> Iterator[BufferedReader]:
    opener = next(opener for pattern, opener in _OPENERS.items() if pattern.match(magic))
    try:
        with open(path, "rb") as packed, opener(packed) as stream:
            yield BufferedReader(_Limited(stream, packed))
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise Unreadable("its compressed data is damaged or cut short") from error


class _Limited(RawIOBase):
    def __init__(self, stream: Any, packed: BufferedReader) -> None:
        self._stream, self._packed = stream, packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        size = self._stream.tell()
        limits.check(size, limits.DECOMPRESSED_BYTES, "decompressed bytes")
        if size > limits.DOCUMENT_BYTES:
            ratio = size // self._packed.tell()
            limits.check(ratio, limits.COMPRESSION_RATIO, "times its compressed size")
        return count
