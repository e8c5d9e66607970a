"""Joins that are known without a model: from databases' declarations, and people's answers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from watchog.catalogue.joins.sketch import Sketch
from watchog.labels.answers import NO, YES, Answer, Columns, Snapshot
from watchog.labels.matching import match_columns
from watchog.table import Table


class Sketched(NamedTuple):
    id: str
    place: str
    """Where the table is, however its source was typed: a path or a URL, with any `#part`."""
    sketch: Sketch


class Reference(NamedTuple):
    """Columns that refer to a key. Tables are counted from 0."""

    table: int
    positions: Columns
    to_table: int | None
    to_positions: tuple[int | None, ...]
    to_table_id: str
    to_headers: Sequence[str | None]
    declared: bool = False
    confidence: float = 1.0
    by_person: bool = False


def reference(
    tables: Sequence[Sketched], table: int, positions: Columns, to_table: int, key: Columns
) -> Reference:
    id_, _, sketch = tables[to_table]
    return Reference(table, positions, to_table, key, id_, [sketch.headers[x] for x in key])


def declared_references(tables: Sequence[Sketched]) -> Iterator[Reference]:
    numbers = {table.id: number for number, table in enumerate(tables)}
    for number, table in enumerate(tables):
        for own, to_id, to_headers in table.sketch.foreign_keys:
            target = numbers.get(to_id)
            headers = [] if target is None else tables[target].sketch.headers
            key = tuple(headers.index(x) if x in headers else None for x in to_headers)
            yield Reference(number, tuple(own), target, key, to_id, to_headers, declared=True)


def answered_references(tables: Sequence[Sketched], answers: Sequence[Answer]) -> list[Reference]:
    """Each join's latest answer, with a confidence of 1 or, where it was rejected, 0."""
    numbers: dict[object, int] = {}
    for number, (id_, place, sketch) in enumerate(tables if answers else ()):
        # A file's only sheet or table gains a `#name` when another joins it.
        numbers |= dict.fromkeys([id_, place, (place.partition("#")[0], sketch.name)], number)

    def located(snapshot: Snapshot, columns: Columns) -> tuple[int, Columns] | None:
        old, places = snapshot.table, snapshot.locations
        keys = [*places, *((x.partition("#")[0], old.name) for x in places)] or [old.id]
        if (number := next((numbers[x] for x in keys if x in numbers), None)) is None:
            return None
        headers = [header or "" for header in tables[number].sketch.headers]
        # A sketch has no cells to tell columns apart by.
        old = replace(old, columns=[[] for _ in old.columns])
        moved = match_columns(old, Table("", [[] for _ in headers], headers))
        return (number, tuple(moved[x] for x in columns)) if moved.keys() >= {*columns} else None

    latest = {}
    for answer in answers:
        if answer.key and answer.label in (YES, NO):
            own, key = located(answer.snapshot, answer.columns), located(*answer.key)
            if own and key:
                found = reference(tables, *own, *key)
                latest[own, key] = found._replace(
                    confidence=float(answer.label == YES), by_person=True
                )
    return list(latest.values())
