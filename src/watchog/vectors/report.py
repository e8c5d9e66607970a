"""Vectors as arrays on disk, and search results as grids to read."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from watchog.errors import WatchogError
from watchog.model.arrays import owners_of, ranks_of
from watchog.output import replacing
from watchog.report.grid import Grid
from watchog.vectors.embedder import TableVectors
from watchog.vectors.search import ColumnMatch, Similar, SimilarColumns
from watchog.vectors.suggest import Suggestions


def write_arrays(embedded: Iterable[TableVectors], path: Path, *, overwrite: bool) -> None:
    ids, vectors = [], []
    for each in embedded:
        ids.append(each.table.id)
        vectors.append(each.vectors)
    if not ids:
        raise WatchogError(f"No table could be read, so {path} was not written.")
    widths = np.array(list(map(len, vectors)))
    with replacing(path, overwrite=overwrite) as draft, draft.open("wb") as file:
        np.savez(
            file,
            vectors=np.concatenate(vectors),
            table=owners_of(widths),
            column=ranks_of(widths),
            ids=np.array(ids),
        )


def similar_grids(result: Similar) -> Iterator[Grid]:
    rows = [
        ["" if rank else _name(column), match.table, _name(match), f"{match.score:.2f}"]
        for column in result.columns
        for rank, match in enumerate(column.nearest)
    ]
    yield Grid(f"{result.id}: nearest columns", ["Column", "Table", "Match", "Cosine"], rows, [3])
    rows = [
        [
            table.table,
            f"{table.score:.2f}",
            ", ".join(
                f"{_name(column)} = {_name(partner)}"
                for column, partner in zip(result.columns, table.columns, strict=True)
                if partner
            ),
        ]
        for table in result.unionable
    ]
    yield Grid(f"{result.id}: unionable tables", ["Table", "Score", "Columns"], rows, [1])


def suggestion_grid(result: Suggestions) -> Grid:
    rows = [[each.header, f"{each.score:.2f}"] for each in result.suggestions]
    return Grid(f"{result.id}: columns to add", ["Header", "Score"], rows, [1])


def _name(column: SimilarColumns | ColumnMatch) -> str:
    return column.header or f"#{column.index}"
