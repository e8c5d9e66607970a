"""Tables to one vector a column."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from watchog.model.arrays import Floats, unit_rows
from watchog.model.folder import ModelFolder
from watchog.model.layout import in_batches
from watchog.model.scorer import Scorer
from watchog.table import Table

_DECIMALS = 5


@dataclass(frozen=True)
class TableVectors:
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


class Embedder:
    """A model's encoder. Unlike an `Annotator`, it takes a model that is only pre-trained."""

    def __init__(self, folder: ModelFolder, *, headers: bool) -> None:
        self.folder, self.headers = folder, headers
        self._scorer = Scorer(folder.without_members())

    @classmethod
    def load(cls, path: str | Path | None, *, headers: bool) -> Self:
        return cls(ModelFolder.read(path), headers=headers)

    def __call__(self, tables: Iterable[Table]) -> Iterator[TableVectors]:
        for batch in in_batches(tables):
            shown = batch if self.headers else [table.without_headers() for table in batch]
            encoded = self._scorer.encode(shown)
            vectors = unit_rows(encoded.vectors)
            for number, table in enumerate(batch):
                first = encoded.layout.row(number, 0)
                yield TableVectors(table, vectors[first : first + len(table.columns)])


def header_at(headers: list[str] | None, column: int) -> str | None:
    return None if headers is None else headers[column]
