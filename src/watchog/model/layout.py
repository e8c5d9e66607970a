"""How a batch of tables becomes rows, and pairs of rows.

Each table has a row for its page, then one for each column.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from watchog.model.arrays import Bools, Floats, Ints, offsets_of, owners_of, ranks_of
from watchog.table import PAGE, Table

_BATCH_ROWS = 1024
MAX_SUBJECTS = 10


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


def candidate_pairs(layout: Layout, usable: Bools, subject_scores: Floats) -> tuple[Ints, Ints]:
    """Each table's likeliest subjects, paired with each of its other usable rows.

    This keeps the cost linear in the number of columns. A table with at most `MAX_SUBJECTS`
    usable rows gets every pair, in both directions.
    """
    by_score = np.lexsort((-subject_scores, ~usable, layout.table))
    is_subject = usable[by_score] & (ranks_of(layout.sizes) < MAX_SUBJECTS)
    subjects, objects = with_every_row(layout, np.sort(by_score[is_subject]))
    keep = usable[objects] & (subjects != objects)
    return subjects[keep], objects[keep]


def with_every_row(layout: Layout, subjects: Ints) -> tuple[Ints, Ints]:
    """Each subject paired with each row of its table in turn, its own included."""
    table = layout.table[subjects]
    sizes = layout.sizes[table]
    return np.repeat(subjects, sizes), np.repeat(layout.pages[table], sizes) + ranks_of(sizes)
