"""Annotating a batch of items: the one function that both engines run."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

from watchog.engines import keep_alive
from watchog.errors import first_line
from watchog.io import read_file
from watchog.labels import is_label_store
from watchog.model.annotator import Annotator
from watchog.scan.dialect import describe_dialect
from watchog.scan.items import Item, Outcome, Result
from watchog.scan.job import Job
from watchog.scan.sources import Unreachable
from watchog.scan.sources.local import DATABASE_SUFFIXES
from watchog.table import Table

_SAMPLE_CHARACTERS = 60
_DOWNLOADS = ThreadPoolExecutor(8)

Opener = Callable[[], Path | Table]


class Scanner:
    def __init__(self, job: Job) -> None:
        self.job = job

    @cached_property
    def annotator(self) -> Annotator:
        return Annotator(self.job.model, threads=1)

    def __call__(self, items: list[Item]) -> list[Outcome]:
        return scan_batch(items, self.job, self.annotator, keep_alive)


def crashed(item: Item, cause: str) -> Outcome:
    return Outcome(item.key, errors=[f"Cannot read {item.name}: {cause}."], reached=False)


def scan_batch(
    items: list[Item], job: Job, annotator: Annotator, on_progress: Callable[[], None]
) -> list[Outcome]:
    """The tables of all the items go to the model as one stream, which it batches."""
    outcomes = [Outcome(item.key) for item in items]
    waiting: deque[tuple[Outcome, str | None]] = deque()

    def tables() -> Iterator[Table]:
        with ExitStack() as opened:
            openers = [_opener(item, job, opened, on_progress) for item in items]
            for item, opener, outcome in zip(items, openers, outcomes, strict=True):
                on_progress()
                for table, dialect in _read(item, opener, outcome, job):
                    waiting.append((outcome, dialect))
                    on_progress()
                    yield table

    for found in annotator.annotate_tables(tables(), headers=job.headers):
        on_progress()
        annotation = job.corrections.apply(found)
        samples = None
        if job.samples:
            values = (annotation.samples(column.index) for column in annotation.columns)
            samples = json.dumps([[x[:_SAMPLE_CHARACTERS] for x in each] for each in values])
        outcome, dialect = waiting.popleft()
        line = json.dumps(annotation.to_dict())
        outcome.results.append(Result(annotation.id, line, samples, dialect))
    return outcomes


def _opener(item: Item, job: Job, opened: ExitStack, on_progress: Callable[[], None]) -> Opener:
    source = job.sources[item.source]
    opener: Opener = partial(opened.enter_context, source.open(item, job.options, on_progress))
    return _DOWNLOADS.submit(opener).result if source.opens_ahead else opener


def _read(
    item: Item, opener: Opener, outcome: Outcome, job: Job
) -> Iterator[tuple[Table, str | None]]:
    """The item's tables, each with its dialect. Failures go to `outcome`."""

    def fail(error: Exception) -> None:
        outcome.errors.append(str(error))
        # A database file that cannot be read is more often locked than damaged.
        is_passing = isinstance(error.__context__, OSError) or item.key.endswith(DATABASE_SUFFIXES)
        if is_passing or isinstance(error, Unreachable):
            outcome.reached = False

    try:
        opened = opener()
        if isinstance(opened, Table):
            yield opened, None
        elif not (item.key.endswith(DATABASE_SUFFIXES) and is_label_store(opened)):
            for table in read_file(opened, job.options, name=item.name, on_error=fail):
                is_described = job.schemas and table.id == item.name
                yield table, describe_dialect(opened, table, job.options) if is_described else None
    except Unreachable as error:
        fail(error)
    except Exception as error:
        # Whatever a reader did not foresee is this item's failure, and no other's.
        outcome.errors.append(f"Cannot read {item.name}: {first_line(error).rstrip('.')}.")
