"""The sketches of all of a scan's tables as arrays, with a row for each column."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from watchog.catalogue.joins.names import Name, Names, parse_header, parse_table_name
from watchog.catalogue.joins.sketch import COLUMN, N_PROBES, Sketch
from watchog.model.arrays import Ints, ranks_of

_STEP = re.compile(r"[#/\\]")


class Columns:
    def __init__(self, places: Sequence[str], sketches: Sequence[Sketch]) -> None:
        """`places` says where each table is, as a path or a URL with any `#part`."""
        records = np.frombuffer(b"".join(x.columns.tobytes() for x in sketches), COLUMN)
        self.facts = {name: np.ascontiguousarray(records[name]) for name in COLUMN.names or ()}
        self.table = np.repeat(np.arange(len(sketches)), [len(x.columns) for x in sketches])
        self.has_people = np.array([x.has_people for x in sketches])[self.table]

        layouts = _numbered(tuple(x.headers) if any(x.headers) else id(x) for x in sketches)[0]
        self.layout = layouts[self.table]
        """The same for tables with the same headers, such as the exports of two months."""
        groups = _groups(places, layouts.tolist())
        self.group = _numbered(groups)[0][self.table]
        """The same for the tables of one database or folder."""

        places_in_tables = zip(self.table.tolist(), self["position"].tolist(), strict=True)
        self.header, headers = _numbered(sketches[t].headers[i] or "" for t, i in places_in_tables)
        whole = [parse_table_name(x.name) for x in sketches]
        rows, names = _numbered([*whole, *_without_prefixes(whole, groups)])
        self.whole_name, self.table_name = rows.reshape(2, -1)[:, self.table] + len(headers)
        self.names = Names([*map(parse_header, headers), *names])
        """`header`, `whole_name` and `table_name` are rows of this."""

        self.keys = np.flatnonzero(self["key_rank"])
        self._hashes = np.concatenate([x.hashes for x in sketches])
        self._starts = np.cumsum(self["n_hashes"]) - self["n_hashes"]
        rows, hashes = self.hashes_of(self.keys, None)
        self._in_keys = np.sort(np.append(self.keys[rows] << 32 | hashes, np.iinfo(np.int64).max))

    def __getitem__(self, fact: str) -> np.ndarray:
        return self.facts[fact]

    def __len__(self) -> int:
        return len(self.table)

    def hashes_of(self, columns: Ints, most: int | None = N_PROBES) -> tuple[Ints, Ints]:
        """The columns' first hashes, each with its column's place in `columns`."""
        counts = self["n_hashes"][columns].clip(None, most)
        rows = np.repeat(np.arange(len(columns)), counts)
        return rows, self._hashes[self._starts[columns][rows] + ranks_of(counts)].astype(np.int64)

    def count_in_keys(self, columns: Ints, keys: Ints) -> Ints:
        """For each pair, how many of the column's probes the key holds."""
        rows, hashes = self.hashes_of(columns)
        wanted = keys[rows] << 32 | hashes
        is_found = self._in_keys[self._in_keys.searchsorted(wanted)] == wanted
        return np.bincount(rows[is_found], minlength=len(columns))


def _numbered[Item: Hashable](items: Iterable[Item]) -> tuple[Ints, list[Item]]:
    """A number for each item, and the distinct items in the order of their numbers."""
    numbers: dict[Item, int] = {}
    return np.fromiter((numbers.setdefault(x, len(numbers)) for x in items), np.int64), [*numbers]


def _groups(places: Sequence[str], layouts: list[int]) -> list[str]:
    """For each table, the nearest file, database or folder that also holds a different table."""
    held = defaultdict[str, set[int]](set)
    around = [[place[: step.start()] for step in _STEP.finditer(place)] for place in places]
    for containers, layout in zip(around, layouts, strict=True):
        for container in containers:
            if len(held[container]) < 2:
                held[container].add(layout)
    return [next((x for x in reversed(each) if len(held[x]) > 1), "") for each in around]


def _without_prefixes(names: list[Name], groups: list[str]) -> list[Name]:
    """A word that starts several tables' names, and is none's, is a module's: `crm_contact`."""
    distinct = set(zip(groups, (name.words for name in names), strict=True))
    starts = Counter((group, words[:1]) for group, words in distinct)
    return [
        Name(name.words[1:] or name.words)
        if starts[group, name.words[:1]] > 1 and (group, name.words[:1]) not in distinct
        else name
        for name, group in zip(names, groups, strict=True)
    ]
