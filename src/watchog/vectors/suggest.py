"""Column population (section 5.5.2): the tables that resemble a query vote for their headers."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from watchog.errors import OnError, WatchogError
from watchog.grid import Grid
from watchog.io import ReadOptions, Source, read_tables
from watchog.model.arrays import Floats, Ints, ranks_of
from watchog.vectors.embedding import TableVectors
from watchog.vectors.index import NO_NAME, ColumnIndex, Neighbours, as_index

TEMPERATURE = 0.07
SAME_PLACE_BONUS = 0.2
"""Added to the cosine of a column that stands where the query's does."""
SHARED_HEADER_BONUS = 0.4
"""Added for each of the query's headers that the column's table has."""
NEIGHBOURS_SHARE = 0.1
"""The part of the vote that goes to the nearest columns, where others share the query's header."""
N_NEIGHBOURS = 300
N_NAMESAKES = 4_000

_DECIMALS = 4


@dataclass(frozen=True)
class Suggestion:
    header: str
    score: float
    """The weighted share of the voting tables that have this header."""


@dataclass(frozen=True)
class Suggestions:
    """What `suggest_columns` finds for one table of the query, best first."""

    id: str
    suggestions: list[Suggestion]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def grids(self) -> Iterator[Grid]:
        rows = [[each.header, f"{each.score:.2f}"] for each in self.suggestions]
        yield Grid(f"{self.id}: columns to add", ["Header", "Score"], rows, [1])


def suggest_columns(
    query: Source,
    collection: ColumnIndex | Source,
    model: str | Path | None = None,
    *,
    top: int = 10,
    headers: bool = True,
    options: ReadOptions | None = None,
    on_error: OnError = None,
) -> Iterator[Suggestions]:
    """For each table of `query`, headers that it lacks and that tables like it have.

    The arguments are as for `similar`.
    """
    index = as_index(collection, model, top, headers, options, on_error)
    if not index.headers.spellings:
        raise WatchogError("The collection has no headers to suggest.")
    queries = index.embedder(read_tables(query, options, on_error=on_error))
    return (_suggestions(index, each, top) for each in queries)


def vote_weights(closeness: Floats) -> Floats:
    """A softmax, so that the closest columns have most of the vote."""
    weights: Floats = np.exp((closeness - closeness.max()) / TEMPERATURE)
    return weights / float(weights.sum())


def _suggestions(index: ColumnIndex, query: TableVectors, top: int) -> Suggestions:
    table = query.table
    names = [index.headers.number(header) for header in table.headers or [""] * len(table.columns)]
    own = [name for name in names if name != NO_NAME]
    scores = _count(index, _votes(index, query, names, own))
    scores[own] = 0
    voted = np.flatnonzero(scores)
    best = voted[np.argsort(-scores[voted], kind="stable")[:top]]
    suggestions = [
        Suggestion(index.headers.spellings[name], round(score, _DECIMALS))
        for name, score in zip(best.tolist(), scores[best].tolist(), strict=True)
    ]
    return Suggestions(table.id, suggestions)


def _votes(index: ColumnIndex, query: TableVectors, names: list[int], own: list[int]) -> Floats:
    """Each table's share of the vote. The query's columns hand out equal parts of it."""
    without = index.itself(query.table)
    votes = np.zeros(len(index.tables))
    n_shared = np.bincount(index.owners[np.isin(index.headers.names, own)], minlength=len(votes))
    for place, near in enumerate(index.nearest(query.vectors, N_NEIGHBOURS, without)):
        namesakes = _namesakes(index, names[place], query.vectors[place], without)
        share = NEIGHBOURS_SHARE if len(namesakes.keys) else 1
        for (keys, cosines), part in [(near, share), (namesakes, 1 - share)]:
            if len(keys):
                owners = index.owners[keys]
                is_same_place = keys - index.starts[owners] == place
                bonus = SAME_PLACE_BONUS * is_same_place + SHARED_HEADER_BONUS * n_shared[owners]
                np.add.at(votes, owners, part / len(names) * vote_weights(cosines + bonus))
    return votes


def _namesakes(index: ColumnIndex, name: int, vector: Floats, without: list[int]) -> Neighbours:
    """The columns that have this name, or an even sample of them."""
    keys: Ints = np.arange(0) if name == NO_NAME else np.flatnonzero(index.headers.names == name)
    keys = keys[:: 1 + len(keys) // N_NAMESAKES]
    keys = keys[~np.isin(index.owners[keys], without)]
    return Neighbours(keys, index.vectors(keys) @ vector)


def _count(index: ColumnIndex, votes: Floats) -> Floats:
    """Each name's total of the votes of the tables that have it."""
    voters = np.flatnonzero(votes)
    widths = index.starts[voters + 1] - index.starts[voters]
    names = index.headers.names[np.repeat(index.starts[voters], widths) + ranks_of(widths)]
    weights, is_named = np.repeat(votes[voters], widths), names != NO_NAME
    totals = np.bincount(names[is_named], weights[is_named], len(index.headers.spellings))
    return totals.astype(float)
