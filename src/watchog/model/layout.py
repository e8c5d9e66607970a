"""How a batch of tables becomes rows: for each table a row for its page, then one a column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from watchog.model.arrays import Ints, offsets_of, owners_of, ranks_of
from watchog.table import PAGE, Table

_BATCH_ROWS = 1024


@dataclass(frozen=True)
class Layout:
    sizes: Ints
    """Each table's number of rows in the batch."""
    pages: Ints
    """Each table's first row, which is its page's."""
    table: Ints
    """Each row's table."""
    column: Ints
    """Each row's column index, or `PAGE`."""

    @classmethod
    def of(cls, tables: Sequence[Table]) -> Self:
        sizes = np.array([len(table.columns) + 1 for table in tables], np.int64)
        return cls(sizes, offsets_of(sizes)[:-1], owners_of(sizes), ranks_of(sizes) + PAGE)

    def __len__(self) -> int:
        return len(self.table)

    def row(self, table: int, column: int) -> int:
        return int(self.pages[table]) + column - PAGE

    def windows(self, limit: int) -> list[Ints]:
        """Groups of neighbouring rows that attend to each other, so that cost stays linear."""
        windows: list[Ints] = []
        for start, size in zip(self.pages.tolist(), self.sizes.tolist(), strict=True):
            rows = np.arange(start, start + size)
            windows += [rows] if size <= limit else np.array_split(rows, -(-size // limit))
        return windows


def in_batches(tables: Iterable[Table]) -> Iterator[list[Table]]:
    """Batches large enough to spread numpy's overhead, and small enough to stay in cache."""
    batch: list[Table] = []
    n_rows = 0
    for table in tables:
        batch.append(table)
        n_rows += len(table.columns) + 1
        if n_rows >= _BATCH_ROWS:
            yield batch
            batch, n_rows = [], 0
    if batch:
        yield batch
