"""Running a job over parts of dumps or batches of tables, with results in a fixed order."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from compression import zstd
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from hashlib import sha256
from itertools import chain, islice
from logging import getLogger
from pathlib import Path
from typing import Protocol

import msgspec

from watchog.engines import Engine
from watchog.errors import OnError, WatchogError, reporting
from watchog.output import replacing
from watchog.wiki.dumps import Part, is_split_by_position, split
from watchog.wiki.options import RunOptions

logger = getLogger(__name__)

_PROGRESS_SECONDS = 10
_FEW_TASKS = 2
"""These are done sooner than a worker starts."""


@dataclass
class Parsed:
    """What a part of a dump held."""

    tables: bytearray = field(default_factory=bytearray)
    """Lines of the record format."""
    triples: bytearray = field(default_factory=bytearray)
    """Lines of three fields between tabs."""
    n_lines: int = 0
    problems: list[tuple[int, str]] = field(default_factory=list)
    """A line of the part and what is wrong with it, or 0 and a whole message."""
    left_out: dict[str, int] = field(default_factory=Counter)
    """The unknown templates or relations, counted."""

    def on_error(self, error: WatchogError) -> None:
        self.problems.append((0, str(error)))


class Parser(Protocol):
    """A file's format. Its `repr` says all that its results depend on."""

    @property
    def record_end(self) -> bytes: ...

    def parse(self, chunk: bytes, path: Path, parsed: Parsed) -> None:
        """Add what a run of whole records holds to `parsed`."""


def map_in_order[Task, Result](
    job: Callable[[Task], Result], tasks: Iterable[Task], engine: Engine
) -> Iterator[Result]:
    tasks = iter(tasks)
    first = list(islice(tasks, _FEW_TASKS + 1))
    if engine.name == "local" and (engine.workers == 1 or len(first) <= _FEW_TASKS):
        yield from map(job, chain(first, tasks))
        return
    batches = ([numbered] for numbered in enumerate(chain(first, tasks)))
    early: dict[int, Result] = {}
    due = 0
    with closing(engine.map(partial(_run_numbered, job), batches)) as finished:
        for results in finished:
            early.update(results)
            while due in early:
                yield early.pop(due)
                due += 1


def _run_numbered[Task, Result](
    job: Callable[[Task], Result], batch: list[tuple[int, Task]]
) -> list[tuple[int, Result]]:
    return [(number, job(task)) for number, task in batch]


def read_dumps(
    files: Sequence[tuple[Path, Parser]],
    folder: Path,
    step: str,
    run: RunOptions,
    on_error: OnError,
) -> Iterator[tuple[Path, Parsed]]:
    """The parts of the files in order. Those that `folder` holds already are not read again."""
    keys = [
        sha256(ascii((str(path), stamp(path), parser)).encode()).hexdigest()[:20]
        for path, parser in files
    ]
    finished = {kept.name.partition("-")[0] for kept in folder.glob("*.last")}
    sizes = (
        stamp(path)[1] for key, (path, _) in zip(keys, files, strict=True) if key not in finished
    )
    progress = Progress(step, sum(sizes))

    def tasks(by_position: bool) -> Iterator[tuple[Path, Parser, Part]]:
        for key, (path, parser) in zip(keys, files, strict=True):
            if key in finished or is_split_by_position(path, parser.record_end) != by_position:
                continue
            with reporting(str(path), on_error):
                for number, part in enumerate(split(path, parser.record_end)):
                    kept = folder / f"{key}-{number:09}.{'last' if part.is_last else 'part'}"
                    if kept.exists():
                        progress.total -= part.stop - part.start
                    else:
                        yield kept, parser, part

    for kept, size, packed in chain(
        map_in_order(_parse, tasks(by_position=True), run.chosen),
        map_in_order(_parse, tasks(by_position=False), run.local),
    ):
        with replacing(kept, overwrite=True, private=True) as draft:
            draft.write_bytes(packed)
        progress.advance(size)
    by_key = defaultdict(list)
    for kept in sorted(chain(folder.glob("*.part"), folder.glob("*.last"))):
        by_key[kept.name.partition("-")[0]].append(kept)
    for key, (path, _) in zip(keys, files, strict=True):
        n_lines = 0
        for kept in by_key.pop(key, ()):
            parsed = _load(kept)
            for line, problem in parsed.problems:
                report(f"{path}, line {n_lines + line}: {problem}" if line else problem, on_error)
            n_lines += parsed.n_lines
            yield path, parsed
    for stale in chain.from_iterable(by_key.values()):
        stale.unlink()


def _parse(task: tuple[Path, Parser, Part]) -> tuple[Path, int, bytes]:
    kept, parser, part = task
    parsed = Parsed()

    def on_problem(problem: str) -> None:
        parsed.problems.append((0, f"Cannot read {part.path}: {problem}"))

    # A file that is away for now must stop the run, or the part would be kept as read.
    with reporting(str(part.path), None):
        for chunk in part.chunks(on_problem):
            parser.parse(chunk, part.path, parsed)
    # A message may quote a file's name, which need not be valid UTF-8.
    parsed.problems = [(n, text.encode(errors="replace").decode()) for n, text in parsed.problems]
    return kept, part.stop - part.start, zstd.compress(msgspec.msgpack.encode(parsed), 1)


def _load(kept: Path) -> Parsed:
    try:
        return msgspec.msgpack.decode(zstd.decompress(kept.read_bytes()), type=Parsed)
    except (zstd.ZstdError, msgspec.DecodeError) as error:
        raise WatchogError(f"{kept} is damaged: delete its folder, and run again.") from error


def stamp(path: Path) -> tuple[str, int, int]:
    """What changes when a file does."""
    with reporting(str(path), None):
        status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns


def report(problem: str, on_error: OnError) -> None:
    """Pass on one bad line or page, or raise where nobody takes it."""
    error = WatchogError(problem.rstrip(".") + ".")
    if on_error is None:
        raise error
    on_error(error)


class Progress:
    """Logs now and then how far a step is, and how long it has left."""

    def __init__(self, step: str, total: int) -> None:
        self.step, self.total, self.done = step, total, 0
        self._start = self._last_logged = time.monotonic()

    def advance(self, amount: int) -> None:
        self.done += amount
        now = time.monotonic()
        if now - self._last_logged >= _PROGRESS_SECONDS and 0 < self.done < self.total:
            share, self._last_logged = self.done / self.total, now
            left = timedelta(seconds=round((now - self._start) * (1 - share) / share))
            logger.info("%s: %.1f%%, %s left.", self.step, 100 * share, left)
