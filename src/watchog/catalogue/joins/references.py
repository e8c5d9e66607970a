"""Joins that are known without a model: from databases' declarations, and people's answers."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from watchog.labels.answers import NO, YES, Answer, Columns, Snapshot
from watchog.labels.matching import match_columns
from watchog.table import ForeignKey, Table


class Heading(NamedTuple):
    """What tells a table and its columns from others."""

    id: str
    place: str
    name: str
    headers: list[str | None]


class Headings:
    """Every table's heading and declared keys, in a temporary file. Tables are counted from 0."""

    def __init__(self) -> None:
        self._db, self._count = sqlite3.connect(""), 0
        self._db.executescript(
            """CREATE TABLE tables (number INTEGER PRIMARY KEY, id, heading, foreign_keys);
            CREATE INDEX by_id ON tables (id)"""
        )

    def add(self, table: Heading, foreign_keys: Sequence[ForeignKey]) -> None:
        # As JSON, since a file's name need not be valid Unicode.
        keys = json.dumps(foreign_keys) if foreign_keys else None
        row = self._count, json.dumps(table.id), json.dumps(table), keys
        self._db.execute("INSERT INTO tables VALUES (?, ?, ?, ?)", row)
        self._count += 1

    def close(self) -> None:
        self._db.close()

    def __getitem__(self, number: int) -> Heading:
        [[heading]] = self._db.execute("SELECT heading FROM tables WHERE number = ?", (number,))
        return Heading(*json.loads(heading))

    def __iter__(self) -> Iterator[Heading]:
        rows = self._db.execute("SELECT heading FROM tables ORDER BY number")
        return (Heading(*json.loads(heading)) for (heading,) in rows)

    def declared_references(self) -> Iterator[Reference]:
        """In the order of their tables."""
        query = "SELECT number, foreign_keys FROM tables WHERE foreign_keys NOTNULL ORDER BY number"
        for number, keys in self._db.execute(query):
            for own, to_id, to_headers in json.loads(keys):
                [[target]] = self._db.execute(
                    "SELECT max(number) FROM tables WHERE id = ?", (json.dumps(to_id),)
                )
                headers = [] if target is None else self[target].headers
                key = tuple(headers.index(x) if x in headers else None for x in to_headers)
                yield Reference(number, tuple(own), target, key, to_id, to_headers, declared=True)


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
    tables: Headings, table: int, positions: Columns, to_table: int, key: Columns
) -> Reference:
    id_, *_, headers = tables[to_table]
    return Reference(table, positions, to_table, key, id_, [headers[x] for x in key])


def answered_references(tables: Headings, answers: Sequence[Answer]) -> list[Reference]:
    """Each join's latest answer, with a confidence of 1 or, where it was rejected, 0."""
    snapshots = [x for answer in answers if answer.key for x in (answer.snapshot, answer.key[0])]
    wanted = {mark for snapshot in snapshots for mark in _marks(snapshot)}
    numbers: dict[object, int] = {}
    for number, (id_, place, name, _) in enumerate(tables if wanted else ()):
        marks = wanted.intersection([id_, place, (place.partition("#")[0], name)])
        numbers |= dict.fromkeys(marks, number)

    def located(snapshot: Snapshot, columns: Columns) -> tuple[int, Columns] | None:
        if (number := next((numbers[x] for x in _marks(snapshot) if x in numbers), None)) is None:
            return None
        headers = [header or "" for header in tables[number].headers]
        # A sketch has no cells to tell columns apart by.
        old = replace(snapshot.table, columns=[[] for _ in snapshot.table.columns])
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


def _marks(snapshot: Snapshot) -> list[object]:
    """What the table is known by. A file's only sheet gains a `#name` when another joins it."""
    table, places = snapshot.table, snapshot.locations
    return [*places, *((x.partition("#")[0], table.name) for x in places)] or [table.id]
