"""A collection's column vectors in a USearch index, with the model that made them."""

import json
import os
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from watchog.errors import OnError, Unreadable, UsageError, WatchogError, needs_extra, reporting
from watchog.headers import header_key
from watchog.io import ReadOptions, Source, read_tables
from watchog.model.arrays import Floats, Ints, offsets_of, owners_of, unit_rows
from watchog.model.embedding import QuantisedTable
from watchog.model.folder import ModelFolder
from watchog.output import replacing
from watchog.table import Table
from watchog.vectors.embedding import Embedder

if TYPE_CHECKING:
    from usearch.index import Index

FORMAT_VERSION = 1
SUFFIX = ".index"
_MANIFEST, _GRAPH, _MODEL = "index.json", "columns.usearch", "model"
_TABLES_PER_ADDITION = 256
_EXACT_UP_TO = 5_000
"""Up to this many columns, comparing a query with all of them takes no longer than the graph."""


class Entry(NamedTuple):
    """What an index keeps of a table."""

    id: str
    width: int
    headers: list[str] | None
    checksum: int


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
        source: Source,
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
            vectors: Floats = np.concatenate([each.vectors for each in batch])
            if graph is None:
                graph = _graph_class()(ndim=vectors.shape[1], metric="cos", dtype="i8")
            graph.add(np.arange(len(vectors)) + len(graph), _in_8_bits(vectors))
            entries += [_entry(each.table) for each in batch]
        if graph is None:
            raise WatchogError("The collection has no columns to index.")
        return cls(embedder, entries, graph)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open an index that `save` or `watchog embed` wrote."""
        with reporting(str(path), None), tempfile.TemporaryDirectory(prefix="watchog-") as scratch:
            try:
                # Reading a member checks its CRC, so USearch never sees damaged bytes.
                with zipfile.ZipFile(path) as archive:
                    manifest = json.loads(archive.read(_MANIFEST))
                    if (version := manifest["format_version"]) > FORMAT_VERSION:
                        raise Unreadable(f"index format {version} needs a newer Watchog")
                    names = [name for name in archive.namelist() if name.startswith(_MODEL)]
                    archive.extractall(scratch, names)
                    graph = _graph_class().restore(archive.read(_GRAPH))
                tables = [Entry(*fields) for fields in manifest["tables"]]
                if graph is None or len(graph) != sum(table.width for table in tables):
                    raise ValueError("the graph does not fit the manifest")
                model = ModelFolder.read(Path(scratch, _MODEL))
                return cls(Embedder(model, headers=manifest["headers"]), tables, graph)
            except (zipfile.BadZipFile, EOFError, KeyError, ValueError, TypeError) as error:
                raise Unreadable("it is damaged, or is not an index") from error

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one file. It holds the model, to encode queries as the collection was."""
        manifest = {
            "format_version": FORMAT_VERSION,
            "headers": self.embedder.headers,
            "tables": self.tables,
        }
        with (
            replacing(Path(path), overwrite=overwrite) as draft,
            zipfile.ZipFile(draft, "w") as archive,
        ):
            archive.writestr(_MANIFEST, json.dumps(manifest))
            archive.writestr(_GRAPH, self._graph.save() or b"")
            with tempfile.TemporaryDirectory(dir=draft.parent) as scratch:
                self.embedder.folder.write(
                    Path(scratch, _MODEL), "The model that made this index.\n"
                )
                for file in sorted(Path(scratch, _MODEL).iterdir()):
                    archive.write(file, f"{_MODEL}/{file.name}")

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


def as_index(
    collection: ColumnIndex | Source,
    model: str | Path | None,
    top: int,
    headers: bool,
    options: ReadOptions | None,
    on_error: OnError,
) -> ColumnIndex:
    """The index to search: the one given, a saved one, or one made now."""
    if top < 1:
        raise UsageError("--top must be 1 or more.")
    parts = collection if isinstance(collection, list | tuple) else [collection]
    indexes = [part for part in parts if isinstance(part, ColumnIndex) or _is_index_file(part)]
    if not indexes and not isinstance(collection, ColumnIndex):
        return ColumnIndex.build(
            collection, model, headers=headers, options=options, on_error=on_error
        )
    if len(parts) > 1:
        raise UsageError("An index cannot be searched together with other sources.")
    if model is not None:
        raise UsageError("An index holds the model that made it: leave out --model.")
    index = indexes[0] if isinstance(indexes[0], ColumnIndex) else ColumnIndex.load(str(indexes[0]))
    if index.embedder.headers and not headers:
        raise UsageError("This index was made with headers: make it again with --no-headers.")
    return index


def _is_index_file(source: object) -> bool:
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    try:
        with zipfile.ZipFile(source) as archive:
            return _MANIFEST in archive.namelist()
    except zipfile.BadZipFile, OSError:
        # One that is cut short has no list of members, and should be reported as an index.
        return Path(source).suffix == SUFFIX


NO_NAME = -1


class Headers:
    def __init__(self, headers: Sequence[str], owners: Ints) -> None:
        self._numbers: dict[str, int] = {}
        self.spellings: list[str] = []
        """Each name as it is most often written."""
        numbers = {}
        for header, _ in Counter(headers).most_common():
            if name := header_key(header):
                numbers[header] = self._numbers.setdefault(name, len(self.spellings))
                if numbers[header] == len(self.spellings):
                    self.spellings.append(header.strip())
        names = np.array([numbers.get(header, NO_NAME) for header in headers])
        _, firsts = np.unique(owners * (len(self.spellings) + 1) + names, return_index=True)
        self.names = np.full(len(names), NO_NAME)
        """Each column's name. Where a table repeats one, only the first column has it."""
        self.names[firsts] = names[firsts]

    def number(self, header: str) -> int:
        return self._numbers.get(header_key(header), NO_NAME)


def _graph_class() -> type[Index]:
    with needs_extra("vectors"):
        from usearch.index import Index
    return Index
