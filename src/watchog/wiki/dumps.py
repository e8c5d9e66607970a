"""Cutting dump files into parts that workers can read side by side.

A record is a line, or a `<page>` of an XML dump. A bzip2 file is cut by position, and each worker
decompresses its own part. Other files can be read only from their start, so their parts are
read here, and carry their bytes.
"""

import mmap
import re
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from io import BufferedReader, BytesIO
from itertools import chain
from pathlib import Path

import indexed_bzip2
from isal import igzip, igzip_lib

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.compression import counted, decompressed, is_compressed
from watchog.wiki.inputs import read_head

LINE_END, PAGE_END = b"\n", b"</page>"
PART_BYTES = 4_000_000
"""Of a bzip2 file as it is stored, and of any other file's content."""

_CUT = "it is cut short; what came before the cut is kept"
_DAMAGED = "its compressed data is damaged or cut short; the rest is kept"
# These stand in for a block that cannot be read, so that no record across it passes for whole.
_LOST = b"\0\t\t\t\0"


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


@dataclass(frozen=True)
class Part:
    path: Path
    record_end: bytes
    start: int
    stop: int
    """The part covers about these bytes of the stored file."""
    content: bytes | None = None
    """None where the worker is to decompress the part."""
    problem: str = ""
    is_last: bool = False

    def chunks(self, on_problem: Callable[[str], None]) -> Iterator[bytes]:
        """The part's content, in runs of whole records."""
        if self.content is None:
            try:
                yield from _bzip2_records(self, on_problem)
            except Unreadable as error:
                on_problem(str(error))
        else:
            yield self.content
        if self.problem:
            on_problem(self.problem)


def is_split_by_position(path: Path, record_end: bytes) -> bool:
    with open(path, "rb") as file:
        is_bzip2 = re.match(rb"BZh\d1AY&SY", file.read(10))
    return bool(record_end and is_bzip2) and not is_tar(read_head(path))


def split(path: Path, record_end: bytes) -> Iterator[Part]:
    """The parts of a file. With no `record_end`, the file is one record."""
    size = path.stat().st_size
    if is_split_by_position(path, record_end):
        # Small parts share a small file among the workers, but each reads one block twice.
        step = min(PART_BYTES, max(PART_BYTES // 4, size // 16))
        for start in range(0, size, step):
            stop = min(size, start + step)
            yield Part(path, record_end, start, stop, is_last=stop == size)
        return
    with open(path, "rb") as file:
        is_archive, pending, start, problem = is_tar(read_head(path)), bytearray(), 0, ""
        try:
            with _unpacked(file, size) as stream:
                for piece in _members(stream) if is_archive else _pieces(stream):
                    pending += piece
                    # Only the new piece is searched, so that a long record costs no more.
                    if len(pending) >= PART_BYTES and record_end and record_end in piece:
                        content = _take_records(pending, record_end)
                        yield Part(path, record_end, start, start := file.tell(), content)
                    _check_record(pending)
            _check_ending(pending, record_end)
        except (Unreadable, OSError, tarfile.TarError) as error:
            problem = _CUT if isinstance(error, tarfile.TarError) else str(error)
            if record_end:
                pending = bytearray(_take_records(pending, record_end))
        yield Part(path, record_end, start, size, bytes(pending), problem, is_last=True)


@contextmanager
def _unpacked(file: BufferedReader, size: int) -> Iterator[BufferedReader]:
    """No worker can share gzip's decompression, and ISA-L's takes a quarter of zlib's time.

    It drops up to half a megabyte before a cut, which could be all of a small file.
    """
    magic = file.peek(16)
    if magic.startswith(b"\x1f\x8b") and size > PART_BYTES:
        with igzip.IGzipFile(fileobj=file) as stream:  # type: ignore[no-untyped-call]
            try:
                yield counted(
                    stream, lambda _: limits.check_unpacked(stream.tell(), file.tell(), None)
                )
            except igzip_lib.IsalError as error:  # type: ignore[misc]
                raise Unreadable("its compressed data is damaged or cut short") from error
    elif is_compressed(magic):
        with decompressed(file, magic, None) as stream:
            yield stream
    else:
        yield file


def _pieces(stream: BufferedReader) -> Iterator[bytes]:
    # Unlike `read`, `read1` hands over all that was decompressed before it meets a cut.
    return iter(partial(stream.read1, 1 << 18), b"")


def _members(stream: BufferedReader) -> Iterator[bytes]:
    """The lines of an archive's files, which are never unpacked to disk."""
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if not Path(member.name).name.startswith(".") and member.isfile():
                file = archive.extractfile(member)
                assert isinstance(file, BufferedReader)
                # A cut loses what was being read, so little is read at a time.
                yield from iter(partial(file.read1, 1 << 13), b"")
                yield LINE_END
    for _ in _pieces(stream):  # The checksum is at the end, past the archive's padding.
        pass


def _take_records(pending: bytearray, record_end: bytes) -> bytes:
    last = pending.rfind(record_end)
    length = last + len(record_end) if last >= 0 else 0
    records = bytes(memoryview(pending)[:length])
    del pending[:length]
    return records


def _check_record(pending: bytearray) -> None:
    limits.check(len(pending), limits.DOCUMENT_BYTES, "bytes in a line or a page")


def _check_ending(rest: bytearray, record_end: bytes) -> None:
    if record_end == PAGE_END and b"</mediawiki>" not in rest[-1000:]:
        raise Unreadable(_CUT)


def _bzip2_records(part: Part, on_problem: Callable[[str], None]) -> Iterator[bytes]:
    """Hadoop's rule: skip to the end of a record, and read on past the part to the end of one."""
    end, pending, is_skipping = part.record_end, bytearray(), part.start > 0
    boundary = None  # Where in `pending` the next part's blocks start.
    for offset, block in _bzip2_blocks(part.path, part.start):
        if offset < part.stop and block.endswith(_LOST):
            on_problem(_DAMAGED)
        if offset >= part.stop and boundary is None:
            boundary = len(pending)
        pending += block
        _check_record(pending)
        if is_skipping:
            if (first := pending.find(end)) < 0:
                continue
            if boundary is not None:
                if first >= boundary:
                    return
                boundary = 0
            del pending[: first + len(end)]
            is_skipping = False
        if boundary is None:
            yield _take_records(pending, end)
        elif (last := pending.find(end, boundary)) >= 0:
            yield bytes(pending[: last + len(end)])
            return
    if not is_skipping:
        yield _take_records(pending, end)
        if not pending.endswith(_LOST):
            _check_ending(pending, end)
            yield bytes(pending)


# bzip2 compresses blocks of 900 kB apart. Each starts, at any bit, with these digits of pi and
# its checksum. A stream ends with those of the root of pi, and a checksum of the checksums.
_BLOCK_MARK, _END_MARK = 0x314159265359, 0x177245385090
_BETWEEN_STREAMS = re.compile(rb"(?:BZh\d\x17rE8P\x90\0{4})*(?:BZh\d|\0*)")
_WINDOW = 1 << 19
_LONGEST_BLOCK = 8 * 2_000_000


def _bzip2_blocks(path: Path, start: int) -> Iterator[tuple[int, bytes]]:
    """The position and content of each block from the byte `start` on. Damage is `_LOST`."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        marks: Iterator[int] = (
            bit
            for window in range(start, len(data), _WINDOW)
            for bit in _find_marks(data, _BLOCK_MARK, window, window + _WINDOW)
        )
        size = 8 * len(data)
        first = next(marks, size)
        while first < size:
            after = next(marks, size)
            block = _decompress_block(data, first, after)
            if block is None and after < size:
                # Once in 35 TB, compressed data holds the mark by chance.
                later = next(marks, size)
                if (block := _decompress_block(data, first, later)) is None:
                    marks = chain([later], marks)
                else:
                    after = later
            yield first // 8, _LOST if block is None else block
            first = after


def _find_marks(data: mmap.mmap, mark: int, start: int, stop: int) -> list[int]:
    """The bits at which the mark starts, within the bytes from `start` to `stop`."""
    found = []
    for shift in range(8):
        whole_bytes, place = (mark << 8 - shift).to_bytes(7)[1:6], start
        while (place := data.find(whole_bytes, place + 1, stop + 5)) > 0:
            bit = 8 * (place - 1) + shift
            if _bits(data, bit, bit + 48) == mark:
                found.append(bit)
    return sorted(found)


def _bits(data: mmap.mmap, first: int, after: int) -> int:
    number = int.from_bytes(data[first // 8 : (after + 7) // 8])
    return number >> -after % 8 & (1 << after - first) - 1


def _decompress_block(data: mmap.mmap, first: int, after: int) -> bytes | None:
    """The block between two bits, made into a stream of its own."""
    lost = b""
    after = min(after, first + _LONGEST_BLOCK)
    if ends := _find_marks(data, _END_MARK, first // 8, after // 8):
        if not _BETWEEN_STREAMS.fullmatch(data[(ends[0] + 80 + 7) // 8 : after // 8]):
            lost = _LOST
        after = ends[0]
    n_bits = after - first + 80
    stream = (_bits(data, first, after) << 48 | _END_MARK) << 32 | _bits(
        data, first + 48, first + 80
    )
    packed = b"BZh9" + (stream << -n_bits % 8).to_bytes((n_bits + 7) // 8)
    # This decoder takes a fifth of the time of the standard library's.
    with suppress(RuntimeError, ValueError), indexed_bzip2.open(BytesIO(packed), 1) as file:
        block: bytes = file.read()
        return block + lost
    return None
