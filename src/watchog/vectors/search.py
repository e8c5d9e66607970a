"""The nearest columns, and the tables that a query could be appended to."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from watchog.errors import OnError
from watchog.grid import Grid
from watchog.io import ReadOptions, Source, read_tables
from watchog.model.arrays import Floats
from watchog.table import is_missing
from watchog.vectors.embedding import TableVectors, header_at
from watchog.vectors.index import ColumnIndex, Neighbours, as_index

LEAST_COSINE = 0.5
"""Columns that are further apart than this do not count toward a union."""

_SHORTLIST = 64
"""The least number of neighbours a column, and of tables that are then matched in full."""
_PARTNERS = 16
"""A column is matched among this many of a table's columns, which bounds a wide table's cost."""
_DECIMALS = 4


@dataclass(frozen=True)
class ColumnMatch:
    table: str
    index: int
    header: str | None
    score: float
    """The cosine of the two columns' vectors."""


@dataclass(frozen=True)
class SimilarColumns:
    index: int
    header: str | None
    nearest: list[ColumnMatch]


@dataclass(frozen=True)
class UnionableTable:
    table: str
    score: float
    columns: list[ColumnMatch | None]
    """For each of the query's columns, its partner in this table."""


@dataclass(frozen=True)
class Similar:
    """What `similar` finds for one table of the query."""

    id: str
    columns: list[SimilarColumns]
    unionable: list[UnionableTable]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def grids(self) -> Iterator[Grid]:
        rows = [
            ["" if rank else _name(column), match.table, _name(match), f"{match.score:.2f}"]
            for column in self.columns
            for rank, match in enumerate(column.nearest)
        ]
        yield Grid(f"{self.id}: nearest columns", ["Column", "Table", "Match", "Cosine"], rows, [3])
        rows = [
            [
                table.table,
                f"{table.score:.2f}",
                ", ".join(
                    f"{_name(column)} = {_name(partner)}"
                    for column, partner in zip(self.columns, table.columns, strict=True)
                    if partner
                ),
            ]
            for table in self.unionable
        ]
        yield Grid(f"{self.id}: unionable tables", ["Table", "Score", "Columns"], rows, [1])


def _name(column: SimilarColumns | ColumnMatch) -> str:
    return column.header or f"#{column.index}"


def similar(
    query: Source,
    collection: ColumnIndex | Source,
    model: str | Path | None = None,
    *,
    top: int = 10,
    headers: bool = True,
    options: ReadOptions | None = None,
    on_error: OnError = None,
) -> Iterator[Similar]:
    """For each table of `query`, the nearest columns and unionable tables in `collection`.

    `collection` is a `ColumnIndex`, the path of a saved one, or any source of tables.
    `top` is how many answers to give. The other arguments are as for `embed`.
    """
    index = as_index(collection, model, top, headers, options, on_error)
    queries = index.embedder(read_tables(query, options, on_error=on_error))
    return (_similar(index, each, top) for each in queries)


def _similar(index: ColumnIndex, query: TableVectors, top: int) -> Similar:
    """A column of the query that has no values gets no answer, and does not count in a union."""
    table = query.table
    filled = [i for i, cells in enumerate(table.columns) if not all(map(is_missing, cells))]
    count = max(top, _SHORTLIST)
    found = list(index.nearest(query.vectors[filled], count, without=index.itself(table)))
    columns = [
        SimilarColumns(i, header_at(table.headers, i), []) for i in range(len(table.columns))
    ]
    for column, (keys, cosines) in zip(filled, found, strict=True):
        for key, cosine in zip(keys[:top], cosines[:top], strict=True):
            columns[column].nearest.append(_match(index, key, cosine))

    scored = []
    for candidate in _shortlist(index, found, count):
        keys = index.keys_of(candidate)
        cosines = query.vectors[filled] @ index.vectors(keys).T
        if pairs := match_columns(cosines):
            partners = {filled[i]: (keys[j], cosines[i, j]) for i, j in pairs}
            scored.append((union_score(cosines, pairs), candidate, partners))
    unionable = [
        UnionableTable(
            index.tables[candidate].id,
            round(score, _DECIMALS),
            [_match(index, *partners[i]) if i in partners else None for i in range(len(columns))],
        )
        for score, candidate, partners in sorted(scored, key=lambda each: -each[0])[:top]
    ]
    return Similar(table.id, columns, unionable)


def match_columns(cosines: Floats) -> list[tuple[int, int]]:
    """Pair rows with columns one to one, greedily from the closest pair down."""
    nearest = np.argsort(-cosines, axis=1)[:, :_PARTNERS]
    closeness = np.take_along_axis(cosines, nearest, axis=1)
    rows, ranks = np.nonzero(closeness >= LEAST_COSINE)
    order = np.argsort(-closeness[rows, ranks], kind="stable")
    partners: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), nearest[rows, ranks][order].tolist(), strict=True):
        if row not in partners and column not in taken:
            partners[row] = column
            taken.add(column)
    return sorted(partners.items())


def union_score(cosines: Floats, pairs: list[tuple[int, int]]) -> float:
    """The paired columns' cosines, over the mean of the two tables' widths."""
    return 2 * sum(float(cosines[pair]) for pair in pairs) / sum(cosines.shape)


def _shortlist(index: ColumnIndex, found: list[Neighbours], count: int) -> list[int]:
    """The tables that are near to most of the query's columns."""
    totals: dict[int, float] = {}
    for keys, cosines in found:
        # Read from the far end, so that each table is left with its nearest column.
        best = dict(zip(index.owners[keys[::-1]].tolist(), cosines[::-1].tolist(), strict=True))
        for table, cosine in best.items():
            totals[table] = totals.get(table, 0) + cosine
    return sorted(totals, key=lambda table: (-totals[table], table))[:count]


def _match(index: ColumnIndex, key: int, cosine: float) -> ColumnMatch:
    owner = index.owners[key]
    table, column = index.tables[owner], int(key - index.starts[owner])
    score = round(float(cosine), _DECIMALS)
    return ColumnMatch(table.id, column, header_at(table.headers, column), score)
