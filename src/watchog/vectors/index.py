"""A collection's column vectors in a USearch index, with the model that made them."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from watchog.errors import OnError, WatchogError
from watchog.io import ReadOptions, read_tables
from watchog.model.arrays import Floats, Ints, offsets_of, owners_of, unit_rows
from watchog.model.embedding import QuantisedTable
from watchog.table import Table
from watchog.vectors.embedder import Embedder
from watchog.vectors.graph import graph_class
from watchog.vectors.headers import Headers
from watchog.vectors.index_file import Entry, IndexFile

if TYPE_CHECKING:
    from usearch.index import Index

_TABLES_PER_ADDITION = 256
_EXACT_UP_TO = 5_000
"""Up to this many columns, comparing a query with all of them takes no longer than the graph."""


class Neighbours(NamedTuple):
    keys: Ints
    """Columns of the collection, numbered through all its tables."""
    cosines: Floats


class ColumnIndex:
    """The columns of a collection, ready for `similar` and `suggest_columns`."""

    def __init__(self, embedder: Embedder, tables: list[Entry], graph: Index) -> None:
        self.embedder, self.tables, self._graph = embedder, tables, graph
        widths = np.array([table.width for table in tables])
        self.starts = offsets_of(widths)
        """Each table's first key, and the end of the last."""
        self.owners = owners_of(widths)
        """Each key's table."""
        self._copies: dict[int, list[int]] = {}
        for number, table in enumerate(tables):
            self._copies.setdefault(table.checksum, []).append(number)

    @classmethod
    def build(
        cls,
        source: object,
        model: str | Path | None = None,
        *,
        headers: bool = True,
        options: ReadOptions | None = None,
        on_error: OnError = None,
    ) -> Self:
        """Index the tables of a source. Their cells are read a batch at a time, and not kept."""
        embedder = Embedder.load(model, headers=headers)
        tables = read_tables(source, options, on_error=on_error)
        embedded = embedder(table for table in tables if table.columns)
        entries: list[Entry] = []
        graph = None
        while batch := list(islice(embedded, _TABLES_PER_ADDITION)):
            vectors = np.concatenate([each.vectors for each in batch])
            if graph is None:
                graph = graph_class()(ndim=vectors.shape[1], metric="cos", dtype="i8")
            graph.add(np.arange(len(vectors)) + len(graph), _in_8_bits(vectors))
            entries += [_entry(each.table) for each in batch]
        if graph is None:
            raise WatchogError("The collection has no columns to index.")
        return cls(embedder, entries, graph)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        stored = IndexFile.read(Path(path))
        return cls(Embedder(stored.model, headers=stored.headers), stored.tables, stored.graph)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        stored = IndexFile(self.embedder.folder, self.embedder.headers, self.tables, self._graph)
        stored.write(Path(path), overwrite=overwrite)

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def headers(self) -> Headers:
        texts = [text for table in self.tables for text in table.headers or [""] * table.width]
        return Headers(texts, self.owners)

    def vectors(self, keys: Ints) -> Floats:
        rows: Any = self._graph.get(keys, dtype="i8")
        return unit_rows(np.reshape(rows, (len(keys), self._graph.ndim)))

    def keys_of(self, table: int) -> Ints:
        return np.arange(self.starts[table], self.starts[table + 1])

    def itself(self, table: Table) -> list[int]:
        """Where a query stands in the collection, so that it is not its own answer."""
        entry = _entry(table)
        return [
            number
            for number in self._copies.get(entry.checksum, [])
            if os.path.abspath(self.tables[number].id) == os.path.abspath(entry.id)
            and self.tables[number].headers == entry.headers
        ]

    def nearest(self, vectors: Floats, count: int, without: list[int]) -> Iterator[Neighbours]:
        """For each vector, the nearest columns outside the tables `without`, nearest first."""
        n_wanted = min(len(self), count + sum(self.tables[table].width for table in without))
        for vector in _in_8_bits(vectors):
            found = self._graph.search(vector, n_wanted, exact=len(self) <= _EXACT_UP_TO, threads=1)
            keys, cosines = found.keys.astype(np.int64), 1 - found.distances
            is_kept = ~np.isin(self.owners[keys], without)
            yield Neighbours(keys[is_kept][:count], cosines[is_kept][:count])


def _in_8_bits(vectors: Floats) -> Ints:
    # A cosine ignores scale, so each row can use the whole range.
    return QuantisedTable.of(vectors.astype(np.float32)).rows


def _entry(table: Table) -> Entry:
    text = "\n".join(map("\t".join, table.columns))
    return Entry(table.id, len(table.columns), table.headers, crc32(text.encode(errors="replace")))
