"""Reading dumps that may be compressed, and may end too soon."""

import bz2
import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from watchog.errors import OnError, Unreadable, WatchogError, reporting
from watchog.io import ReadOptions, limits, read_tables
from watchog.table import Table

StrPath = str | Path
T = TypeVar("T")


def read_stream[T](
    path: Path, split: Callable[[io.BufferedIOBase], Iterable[T]], on_error: OnError
) -> Iterator[T]:
    """The parts that `split` finds in a file. Where it fails, the failure goes to `on_error`."""
    with reporting(str(path), on_error), _open(path) as file:
        try:
            yield from split(file)
        except EOFError:
            raise Unreadable("it is cut short; what came before the cut is kept") from None
        except zlib.error as error:
            raise Unreadable(f"it is damaged ({error}); what came before is kept") from None


def numbered_lines(path: Path, on_error: OnError) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, stripped."""
    for number, line in enumerate(read_stream(path, _lines, on_error), start=1):
        if stripped := line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, stripped


def _lines(file: io.BufferedIOBase) -> Iterator[bytes]:
    # Unlike `read`, `read1` hands over all that was decompressed before it meets a cut.
    rest = bytearray()
    while chunk := file.read1(1 << 20):
        first, *others = chunk.split(b"\n")
        rest += first
        limits.check(len(rest), limits.LINE_CHARACTERS, "bytes in a line")
        if others:
            yield bytes(rest)
            rest = bytearray(others.pop())
            yield from others
    yield bytes(rest)


def read_whole(source: object, on_error: OnError) -> Iterator[Table]:
    """Tables with all their rows, since each row may hold a fact."""
    return read_tables(source, ReadOptions(sample_rows=0), on_error=on_error)


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.nt` for `graph.nt.bz2`."""
    return (path.with_suffix("") if path.suffix in (".gz", ".bz2") else path).suffix.lower()


def report(problem: str, on_error: OnError) -> None:
    """Pass on one bad line or page, or raise where nobody takes it."""
    error = WatchogError(problem.rstrip(".") + ".")
    if on_error is None:
        raise error
    on_error(error)


def _open(path: Path) -> io.BufferedIOBase:
    if path.suffix == ".bz2":
        return bz2.open(path)
    return gzip.open(path) if path.suffix == ".gz" else open(path, "rb")
