"""Reading dumps that may be compressed, and may end too soon."""

import bz2
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from watchog.errors import WatchogError
from watchog.read.failures import OnError, Unreadable, reporting

StrPath = str | Path


@contextmanager
def open_dump(path: Path, on_error: OnError) -> Iterator[io.BufferedIOBase]:
    """Open a file. A failure inside the block ends the block, and goes to `on_error`."""
    file: io.BufferedIOBase = io.BytesIO()
    with reporting(str(path), on_error):
        file = _open(path)
    with reporting(str(path), on_error), file:
        try:
            yield file
        except EOFError:
            raise Unreadable("it is cut short; what came before the cut is kept") from None
        except zlib.error as error:
            raise Unreadable(f"it is damaged ({error}); what came before is kept") from None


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
