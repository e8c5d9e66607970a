"""gzip, bzip2, xz and zstd, told by their content, with a limit on what they expand to."""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Buffer, Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader, RawIOBase
from typing import IO, cast

from watchog.errors import Unreadable
from watchog.io import limits

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")

_OPENERS: dict[re.Pattern[bytes], Callable[[IO[bytes]], BufferedIOBase]] = {
    re.compile(rb"\x1f\x8b"): gzip.open,
    re.compile(rb"BZh\d(1AY&SY|\x17rE8P\x90)"): bz2.open,
    re.compile(rb"\xfd7zXZ\0"): lzma.open,
    # pzstd starts its files with a skippable frame.
    re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"): zstd.open,
}
_DAMAGE = (
    *(EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError),
    *(zipfile.BadZipFile, tarfile.TarError),
)


def is_compressed(magic: bytes) -> bool:
    return any(pattern.match(magic) for pattern in _OPENERS)


@contextmanager
def open_decompressed(
    path: str | os.PathLike[str], *, most_bytes: int | None = limits.DECOMPRESSED_BYTES
) -> Iterator[BufferedReader]:
    """The bytes of a file or pipe, compressed or not.

    Reading raises `Unreadable` at damage or a cut, once the lines before it have been given.
    With `most_bytes=None`, as for a dump that is streamed, only the ratio is limited.
    """
    with open(path, "rb") as file:
        magic = file.peek(16)
        if not is_compressed(magic):
            yield file
            return
        with decompressed(file, magic, most_bytes) as stream:
            yield stream


@contextmanager
def decompressed(
    file: IO[bytes], magic: bytes, most_bytes: int | None = limits.DECOMPRESSED_BYTES
) -> Iterator[BufferedReader]:
    """The bytes of an open, compressed file that starts with `magic`."""
    opener = next(opener for pattern, opener in _OPENERS.items() if pattern.match(magic))
    n_unpacked = 0

    def count(n_bytes: int) -> None:
        nonlocal n_unpacked
        n_unpacked += n_bytes
        limits.check_unpacked(
            n_unpacked, file.tell() if file.seekable() else n_unpacked, most_bytes
        )

    with opener(file) as stream:
        yield counted(stream, count)


def counted(stream: IO[bytes] | BufferedIOBase, count: Callable[[int], None]) -> BufferedReader:
    """A stream that is being unpacked, which tells `count` the size of each piece."""
    return BufferedReader(_Counted(cast(BufferedIOBase, stream), count))


class _Counted(RawIOBase):
    def __init__(self, stream: BufferedIOBase, count: Callable[[int], None]) -> None:
        self._stream, self._count = stream, count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        try:
            # Unlike `readinto`, this hands over all that came before a cut.
            n_bytes = self._stream.readinto1(buffer)
        except _DAMAGE as error:
            raise Unreadable("its compressed data is damaged or cut short") from error
        self._count(n_bytes)
        return n_bytes
