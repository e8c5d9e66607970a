"""The sketches of a scan's tables as arrays with a row for each column: all on disk, or some."""

from array import array
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from watchog.catalogue.joins.disk import Scratch
from watchog.catalogue.joins.groups import Groups, have_prefixes
from watchog.catalogue.joins.names import (
    NAME,
    Name,
    Names,
    packed,
    parse_header,
    parse_table_name,
    text_hash,
)
from watchog.catalogue.joins.sketch import COLUMN, N_PROBES, Sketch
from watchog.model.arrays import Bools, Ints, offsets_of, owners_of, ranks_of

COLUMNS_AT_ONCE = 4096
_TABLES_AT_ONCE = 128


class ColumnStore:
    """`add` every table, `finish`, then take `Columns`. Memory holds a few numbers a table."""

    def __init__(self, scratch: Scratch) -> None:
        self.facts, self.headers = scratch.array(COLUMN), scratch.array(NAME)
        self.probes = scratch.array((np.uint32, N_PROBES))
        self.table_names = scratch.array(NAME)
        """Two rows a table: its name, and the same without its first word."""
        self.key_hashes = scratch.array(np.int64)
        """In order: a key's row in the high half, and one of its hashes in the low half."""
        self._groups, self._waiting = Groups(), list[Sketch]()
        self._tables = array("q")

    def __len__(self) -> int:
        return len(self.facts)

    def add(self, place: str, sketch: Sketch) -> None:
        """`place` says where the table is, as a path or a URL with any `#part`."""
        layout = hash(tuple(sketch.headers)) if any(sketch.headers) else len(self._tables)
        self._groups.add(place, layout)
        words = parse_table_name(sketch.name).words
        name = text_hash(" ".join(words)), text_hash("".join(words[:1]))
        has_key = sketch.columns["key_rank"].any()
        self._tables.extend([layout, len(sketch.columns), sketch.has_people, int(has_key), *name])
        self._waiting.append(sketch)
        if len(self._waiting) == _TABLES_AT_ONCE:
            self._write()

    def finish(self) -> None:
        self._write()
        self.layout, sizes, has_people, has_key, *name = np.reshape(self._tables, (-1, 6)).T
        self.starts, self.has_people = offsets_of(sizes), has_people.astype(bool)
        self.group = self._groups.of_tables()
        self.has_prefix = have_prefixes(self.group, *(x.astype(np.int64) for x in name))
        self.group_sizes = np.bincount(self.group, has_key)
        """How many tables with a key each group has."""

    def blocks(self) -> Iterator[Ints]:
        for start in range(0, len(self), COLUMNS_AT_ONCE):
            yield np.arange(start, min(start + COLUMNS_AT_ONCE, len(self)))

    def _write(self) -> None:
        if not (sketches := self._waiting):
            return
        facts = np.frombuffer(b"".join(x.columns.tobytes() for x in sketches), COLUMN)
        hashes, counts = np.concatenate([x.hashes for x in sketches]), facts["n_hashes"]
        owners, ranks = owners_of(counts), ranks_of(counts)
        is_probe, is_in_key = ranks < N_PROBES, facts["key_rank"][owners] > 0
        probes = np.zeros((len(facts), N_PROBES), np.uint32)
        probes[owners[is_probe], ranks[is_probe]] = hashes[is_probe]
        self.probes.append(probes)
        self.key_hashes.append(np.sort(((len(self) + owners) << 32 | hashes)[is_in_key]))
        self.facts.append(facts)

        headers = (x.headers[i] or "" for x in sketches for i in x.columns["position"].tolist())
        self.headers.append(np.frombuffer(b"".join(map(packed, map(parse_header, headers))), NAME))
        names = (parse_table_name(x.name).words for x in sketches)
        both = (packed(Name(each)) for words in names for each in (words, words[1:] or words))
        self.table_names.append(np.frombuffer(b"".join(both), NAME))
        self._waiting = []


class Columns:
    """Some of a store's columns. They are numbered from 0, and `rows` has the store's numbers."""

    def __init__(self, store: ColumnStore, rows: Ints) -> None:
        self.store, self.rows = store, rows
        records = store.facts.take(rows)
        self._facts = {name: np.ascontiguousarray(records[name]) for name in COLUMN.names or ()}
        self.table = store.starts.searchsorted(rows, "right") - 1
        self.has_people: Bools = store.has_people[self.table]
        self.layout: Ints = store.layout[self.table]
        """The same for tables with the same headers, such as the exports of two months."""
        self.group = store.group[self.table]
        """The same for the tables of one database or folder."""

        self._tables, places = np.unique_inverse(self.table)
        self.header = np.arange(len(rows))
        self.whole_name = len(rows) + 2 * places
        self.table_name = self.whole_name + store.has_prefix[self.table]

    @classmethod
    def among(cls, store: ColumnStore, *rows: Ints) -> tuple[Columns, list[Ints]]:
        """The columns that these arrays of rows name, and the arrays in their numbers."""
        is_named, numbers = np.zeros(len(store), bool), np.empty(len(store), np.int32)
        for each in rows:
            is_named[each] = True
        named = np.flatnonzero(is_named)
        numbers[named] = np.arange(len(named))
        return cls(store, named), [numbers[each].astype(np.int64) for each in rows]

    def __getitem__(self, fact: str) -> np.ndarray:
        return self._facts[fact]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> Names:
        """`header`, `whole_name` and `table_name` are rows of this."""
        tables = self.store.table_names.take((2 * self._tables[:, None] + (0, 1)).ravel())
        return Names(self.store.headers.take(self.rows).tobytes() + tables.tobytes())

    def probes_of(self, columns: Ints, most: int = N_PROBES) -> tuple[Ints, Ints]:
        """The columns' first hashes, each with its column's place in `columns`."""
        counts = self["n_hashes"][columns].clip(None, most)
        probes = self.store.probes.take(self.rows[columns])
        return owners_of(counts), probes[np.arange(N_PROBES) < counts[:, None]].astype(np.int64)

    def count_in_keys(self, columns: Ints, keys: Ints) -> Ints:
        """For each pair, how many of the column's probes the key holds."""
        order = np.argsort(keys)  # So that the search moves through the hashes once.
        places, probes = self.probes_of(columns[order])
        pairs, held = order[places], self.store.key_hashes
        wanted = self.rows[keys[pairs]] << 32 | probes
        if not held:
            return np.zeros(len(columns), np.int64)
        is_found = held.take(held.searchsorted(wanted).clip(None, len(held) - 1)) == wanted
        return np.bincount(pairs[is_found], minlength=len(columns))
