"""Tables to one vector a column."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from watchog.errors import OnError, WatchogError
from watchog.io import ReadOptions, Source, read_tables
from watchog.model.arrays import Floats, owners_of, ranks_of, unit_rows
from watchog.model.first_row import settle_first_rows
from watchog.model.folder import ModelFolder
from watchog.model.layout import in_batches
from watchog.model.scorer import Scorer
from watchog.output import replacing
from watchog.table import Table

_DECIMALS = 5


@dataclass(frozen=True)
class TableVectors:
    """What `embed` gives for one table."""

    table: Table
    vectors: Floats
    """A row of length 1 for each column, so that a dot product is a cosine."""

    def to_dict(self) -> dict[str, Any]:
        rows = self.vectors.astype(float).round(_DECIMALS).tolist()
        columns = [
            {"index": i, "header": header_at(self.table.headers, i), "vector": row}
            for i, row in enumerate(rows)
        ]
        return {"id": self.table.id, "columns": columns}


def embed(
    source: Source,
    model: str | Path | None = None,
    *,
    headers: bool = True,
    options: ReadOptions | None = None,
    on_error: OnError = None,
) -> Iterator[TableVectors]:
    """A unit vector for each column of each table of a source, in order.

    `model` is a model folder, by default the built-in one. `headers=False` hides the headers from
    it. `options` and `on_error` are as for `read_tables`.
    """
    return Embedder.load(model, headers=headers)(read_tables(source, options, on_error=on_error))


def write_arrays(
    embedded: Iterable[TableVectors], path: str | Path, *, overwrite: bool = False
) -> None:
    """Write what `embed` gave as a NumPy `.npz` file of `vectors`, `table`, `column` and `ids`."""
    ids, vectors = [], []
    for each in embedded:
        ids.append(each.table.id)
        vectors.append(each.vectors)
    if not ids:
        raise WatchogError(f"No table could be read, so {path} was not written.")
    widths = np.array(list(map(len, vectors)))
    with replacing(Path(path), overwrite=overwrite) as draft, draft.open("wb") as file:
        np.savez(
            file,
            vectors=np.concatenate(vectors),
            table=owners_of(widths),
            column=ranks_of(widths),
            ids=np.array(ids),
        )


class Embedder:
    """A model's encoder. Unlike an `Annotator`, it takes a model that is only pre-trained."""

    def __init__(self, folder: ModelFolder, *, headers: bool) -> None:
        self.folder, self.headers = folder, headers
        self._scorer = Scorer(folder.without_members())

    @classmethod
    def load(cls, path: str | Path | None, *, headers: bool) -> Self:
        return cls(ModelFolder.read(path), headers=headers)

    def __call__(self, tables: Iterable[Table]) -> Iterator[TableVectors]:
        for batch in map(settle_first_rows, in_batches(tables)):
            shown = batch if self.headers else [table.without_headers() for table in batch]
            encoded = self._scorer.encode(shown)
            vectors = unit_rows(encoded.vectors)
            for number, table in enumerate(batch):
                first = encoded.layout.row(number, 0)
                yield TableVectors(table, vectors[first : first + len(table.columns)])


def header_at(headers: list[str] | None, column: int) -> str | None:
    return None if headers is None else headers[column]
