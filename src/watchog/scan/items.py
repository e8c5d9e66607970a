"""The unit of a scan's work, and what comes of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_BATCH_ITEMS = 128
_BATCH_BYTES = 16_000_000


class Item(NamedTuple):
    """A file, or one table of a database. It is stored, so it never holds a password."""

    key: str
    """The same however the item is reached, so that overlapping sources count it once."""
    source: str
    """The `key` of the source that listed it."""
    name: str
    """What ids and errors call it."""
    stamp: str | None
    """Changes when the content does. None where only reading it would tell."""
    size: int
    """About how many bytes of work it is."""
    detail: list[Any]
    """What its kind of source needs to find it again."""


class Result(NamedTuple):
    """One table's annotation."""

    id: str
    line: str
    """As `watchog annotate --format json` prints it."""
    samples: str | None
    """JSON: a few values of each column, if they were asked for."""
    dialect: str | None
    """JSON: how a delimited file is laid out, if schemas were asked for."""


@dataclass
class Outcome:
    key: str
    results: list[Result] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    reached: bool = True
    """False where the failure says nothing about the content, so earlier results still stand."""


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Enough small items to fill the model's batches, and large ones apart to share them out."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += item.size
        if len(batch) == _BATCH_ITEMS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
