"""Reviewing a scan: questions from its catalogue, and cells read again from its sources.

A catalogue holds no cells, and may be far larger than a review can read. So its tables are known
by their headers, and only those that are asked about are read.
"""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import merge
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from watchog.annotation import Privacy
from watchog.catalogue import Entry, Join, read_catalogue
from watchog.catalogue.entries import Column
from watchog.catalogue.stored import STATE
from watchog.errors import UsageError, WatchogError
from watchog.headers import header_key
from watchog.io import ReadOptions, Source, sources
from watchog.io.sources import Location, resolve
from watchog.labels import Snapshot
from watchog.model.first_row import settle_first_rows
from watchog.review.selection import LEAST_DOUBT, Question, Queue, urgency
from watchog.review.sources import as_list
from watchog.table import Table
from watchog.training.adaptation.pool import Item

logger = logging.getLogger(__name__)

_SURE = 0.1
"""Columns with less doubt than this are not grouped with those that have more."""


class Finding(NamedTuple):
    """What the scan said of a column."""

    type: str | None
    likeliest: str | None
    doubt: float
    """The chance that a person would change its type: 0 where a person or a rule gave it."""
    privacy: Privacy
    header_key: str
    """Empty where the header does not tell which column of its table this is."""


class Scan:
    def __init__(
        self, folder: Path, named: Sequence[str] = (), options: ReadOptions | None = None
    ) -> None:
        """`named` are sources as they were scanned, for the passwords that a catalogue lacks."""
        catalogue = read_catalogue(folder)
        self.folder, self.sources = folder, catalogue.sources
        self.snapshots: list[Snapshot] = []
        """Each table, with no cells."""
        self.findings: list[list[Finding]] = []
        self.unreadable: dict[int, str] = {}
        """For each table whose cells could not be read again, why not."""
        self._entries: list[Entry] = []
        for entry in catalogue.tables():
            self.snapshots.append(_snapshot(entry))
            self.findings.append(_findings(entry.columns))
            self._entries.append(entry._replace(columns=[], relations=[]))
        self.joins = dict(_found_joins(catalogue.joins))
        """The confidence of each join that no database declared and no person confirmed."""
        self.queues = self._queues()
        self._options = options or ReadOptions()
        self._locations = {location.key: location for location in map(resolve, named)}
        self._listings: dict[str, dict[str, sources.Item]] = {}

    @classmethod
    def among(cls, source: Source, options: ReadOptions | None) -> Scan | None:
        """The scan whose folder is one of the sources, if any is."""
        parts = as_list(source)
        paths = [os.fspath(each) for each in parts if isinstance(each, str | os.PathLike)]
        folders = [x for x in paths if os.path.isfile(os.path.join(x, STATE))]
        if not folders:
            return None
        others = [each for each in paths if each != folders[0]]
        if len(paths) < len(parts) or any("://" not in each for each in others):
            raise UsageError(f"{folders[0]} is a scan: review it alone, or with its sources' URLs.")
        return cls(Path(folders[0]), others, options)

    def finding(self, item: Item) -> Finding | None:
        is_scanned = item.table < len(self.findings)
        return self.findings[item.table][item.columns[0]] if is_scanned else None

    def first_tables(self, max_columns: int) -> list[int]:
        """The tables of the questions that will come first, up to `max_columns` in all."""
        by_queue = (queue.ranked() for queue in self.queues.values())
        ranked = (question for _, question in merge(*by_queue, key=lambda pair: -pair[0]))
        asked = [item.table for question in ranked for item in question[1:] if item]
        numbers, n_columns = [], 0
        for number in dict.fromkeys([*asked, *range(len(self.snapshots))]):
            if n_columns >= max_columns:
                break
            numbers.append(number)
            n_columns += len(self.findings[number])
        return numbers

    def read(self, numbers: Iterable[int]) -> dict[int, Snapshot]:
        """These tables with their cells. One that cannot be read has the scan's samples, if any."""
        by_item = defaultdict(list)
        for number in sorted(numbers):
            by_item[_location_of(self._entries[number])].append(number)
        snapshots = {}
        try:
            for wanted in by_item.values():
                tables, problem = self._tables([self._entries[number] for number in wanted])
                for number in wanted:
                    snapshots[number] = self._with_cells(number, tables, problem)
        finally:
            for location in self._locations.values():
                location.close()
        return snapshots

    def _with_cells(self, number: int, tables: dict[str, Table], problem: str) -> Snapshot:
        known, samples = self.snapshots[number], self._entries[number].samples
        table = tables.get(known.table.id)
        if table is None or not has_same_columns(table, known.table):
            self.unreadable[number] = problem
            table = replace(known.table, columns=samples or known.table.columns)
        return replace(known, table=table)

    def _tables(self, entries: list[Entry]) -> tuple[dict[str, Table], str]:
        """Those of one file or database table by their ids, and what to say of any other."""
        key, name, ids = _location_of(entries[0]), entries[0].source, {x.id for x in entries}
        place = key.partition("#")[0] if "://" in key else key
        tables: dict[str, Table] = {}
        errors: list[WatchogError] = []
        try:
            location = self._locations.get(place) or self._open(place)
            if place not in self._listings:
                found = location.items(self._options, errors.append)
                self._listings[place] = {item.key: item for item in found}
            listing = self._listings[place]
            item = listing.get(key if location.is_database else next(iter(listing), ""))
            for table in _read(location, item, name, self._options, errors):
                if table.id in ids:
                    (tables[table.id],) = settle_first_rows([table])
                if len(tables) == len(ids):
                    break
        except WatchogError as error:
            errors.append(error)
        if errors and len(tables) < len(ids):
            logger.warning(errors[0])
            return tables, str(errors[0])
        return tables, "It is gone, or its columns are not those that were scanned: scan it again."

    def _open(self, place: str) -> Location:
        location = resolve(place)
        if location.is_database:
            self._locations[place] = location
        return location

    def _queues(self) -> dict[str, Queue]:
        items = [Item(t, (c,)) for t, found in enumerate(self.findings) for c in range(len(found))]
        findings = [finding for found in self.findings for finding in found]
        names = [x.header_key or item for item, x in zip(items, findings, strict=True)]
        verdicts = [(x.likeliest, x.privacy.verdict, *x.privacy.categories) for x in findings]
        types = [(x.likeliest, x.type, x.doubt < _SURE, x.doubt == 0) for x in findings]
        return {
            "privacy": Queue(
                [Question("privacy", item) for item in items],
                [x.privacy.verdict == "possible" for x in findings],
                zip(names, verdicts, strict=True),
            ),
            "types": Queue(
                [Question("types", item) for item in items],
                urgency(np.array([x.doubt for x in findings])).tolist(),
                zip(names, types, strict=True),
            ),
            "joins": Queue(
                list(self.joins),
                [max(1 - confidence, LEAST_DOUBT) for confidence in self.joins.values()],
                ((self._names(item), key) for _, item, key in self.joins),
            ),
        }

    def _names(self, item: Item) -> tuple[str | Item, ...]:
        return tuple(self.findings[item.table][x].header_key or item for x in item.columns)


def has_same_columns(table: Table, other: Table) -> bool:
    return len(table.columns) == len(other.columns) and table.headers == other.headers


def _location_of(entry: Entry) -> str:
    return entry.location or entry.source


def _snapshot(entry: Entry) -> Snapshot:
    headers = [column["header"] for column in entry.columns]
    table = Table(
        entry.id,
        [[] for _ in headers],
        None if None in headers else headers,
        sampled=True,
        source_rows=entry.n_rows,
        name=entry.name,
    )
    if not entry.location:
        return Snapshot.of(table)
    part = entry.id.removeprefix(entry.source)
    # A record goes by an id of its own, whatever file holds it.
    is_file = os.path.isabs(entry.location) and part != entry.id and part[:1] in ("", "#")
    return Snapshot(table, (entry.location + part,) if is_file else ())


def _findings(columns: list[Column]) -> list[Finding]:
    keys = [header_key(column["header"] or "") for column in columns]
    counts, findings = Counter(keys), []
    for key, column in zip(keys, columns, strict=True):
        likeliest = column["type"] or next((x["label"] for x in column["candidates"]), None)
        doubt = max(1 - column["confidence"], LEAST_DOUBT) if column["type"] else 1.0
        if "by_person" in column or ("rule" in column and column["confidence"] == 1):
            doubt = 0
        privacy = Privacy(**column["privacy"])
        findings.append(
            Finding(column["type"], likeliest, doubt, privacy, key * (counts[key] == 1))
        )
    return findings


def _found_joins(joins: list[Join]) -> Iterator[tuple[Question, float]]:
    for _, group in groupby(joins, key=lambda join: join.join_number):
        first, *_ = parts = list(group)
        if not (first.declared or first.by_person or first.to_table_number is None):
            item = Item(first.from_table_number - 1, tuple(x.from_position for x in parts))
            key = Item(first.to_table_number - 1, tuple(x.to_position or 0 for x in parts))
            yield Question("joins", item, key), first.confidence


def _read(
    location: Location,
    item: sources.Item | None,
    name: str,
    options: ReadOptions,
    errors: list[WatchogError],
) -> Iterator[Table]:
    """Under the name that it was scanned by, so that its tables have the same ids."""
    if item:
        yield from location.read(item._replace(name=name), options, errors.append)
