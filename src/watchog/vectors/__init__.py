"""Column vectors at work: similar columns, unionable tables, and columns to add."""

from collections.abc import Iterator
from pathlib import Path

from watchog.errors import OnError, UsageError, WatchogError
from watchog.io import ReadOptions, read_tables
from watchog.vectors.embedder import Embedder, TableVectors
from watchog.vectors.index import ColumnIndex, is_index_file
from watchog.vectors.search import Similar, find_similar
from watchog.vectors.suggest import Suggestions, find_suggestions

__all__ = ["ColumnIndex", "embed", "similar", "suggest_columns"]


def embed(
    source: object,
    model: str | Path | None = None,
    *,
    headers: bool = True,
    options: ReadOptions | None = None,
    on_error: OnError = None,
) -> Iterator[TableVectors]:
    """A unit vector for each column of each table of a source, in order."""
    return Embedder.load(model, headers=headers)(read_tables(source, options, on_error=on_error))


def similar(
    query: object,
    collection: object,
    model: str | Path | None = None,
    *,
    top: int = 10,
    headers: bool = True,
    options: ReadOptions | None = None,
    on_error: OnError = None,
) -> Iterator[Similar]:
    """For each table of `query`, the nearest columns and unionable tables in `collection`.

    `collection` is a `ColumnIndex`, the path of a saved one, or any source of tables.
    """
    index = _as_index(collection, model, top, headers, options, on_error)
    queries = index.embedder(read_tables(query, options, on_error=on_error))
    return (find_similar(index, each, top) for each in queries)


def suggest_columns(
    query: object,
    collection: object,
    model: str | Path | None = None,
    *,
    top: int = 10,
    headers: bool = True,
    options: ReadOptions | None = None,
    on_error: OnError = None,
) -> Iterator[Suggestions]:
    """For each table of `query`, headers that it lacks and that tables like it have.

    `collection` is as for `similar`.
    """
    index = _as_index(collection, model, top, headers, options, on_error)
    if not index.headers.spellings:
        raise WatchogError("The collection has no headers to suggest.")
    queries = index.embedder(read_tables(query, options, on_error=on_error))
    return (find_suggestions(index, each, top) for each in queries)


def _as_index(
    collection: object,
    model: str | Path | None,
    top: int,
    headers: bool,
    options: ReadOptions | None,
    on_error: OnError,
) -> ColumnIndex:
    if top < 1:
        raise UsageError("--top must be 1 or more.")
    parts = collection if isinstance(collection, list | tuple) else [collection]
    indexes = [part for part in parts if isinstance(part, ColumnIndex) or is_index_file(part)]
    if not indexes:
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
