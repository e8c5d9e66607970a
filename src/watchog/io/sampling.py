"""Choosing rows from the whole of a table, the same ones on every run."""

import random
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count, islice
from operator import itemgetter
from typing import Any

from watchog.io.values import cell_text
from watchog.table import Table, is_missing

ENOUGH_VALUES = 32
"""A column with fewer values than this in a sample gets rows added for its sake."""

BATCH_CELLS = 50_000
"""About how many cells a reader holds at once, besides its sample."""

_EXTRA_CELLS = 5_000_000

Row = list[str]


def spread(total: int, size: int) -> list[int]:
    """`size` positions below `total`, one from each equal stretch; all of them if `size` is 0.

    Each falls at random within its stretch, since a fixed step would follow a periodic file.
    """
    if not 0 < size < total:
        return list(range(total))
    draw = random.Random(0).random
    edges = [total * stretch // size for stretch in range(size + 1)]
    return [edges[i] + int(draw() * (edges[i + 1] - edges[i])) for i in range(size)]


def is_sparse(cells: Iterable[str]) -> bool:
    present = (cell for cell in cells if cell and not is_missing(cell))
    return next(islice(present, ENOUGH_VALUES - 1, None), None) is None


def sparse_share(n_sparse: int, size: int) -> int:
    """How many rows each sparse column may add to a sample: fewer where many columns ask."""
    return min(ENOUGH_VALUES, max(4, 2 * size // max(n_sparse, 1)))


def extra_positions(
    sparse: Sequence[int], filled_in: Callable[[int], Sequence[int]], size: int
) -> set[int]:
    """Rows that give each sparse column some values. `filled_in` lists a column's filled rows."""
    share = sparse_share(len(sparse), size)
    extra: set[int] = set()
    for column in sparse:
        filled = filled_in(column)
        extra.update(int(filled[i]) for i in spread(len(filled), share))
    return extra


class Reservoir:
    """A fair sample of rows that arrive in batches, in bounded memory.

    Each row draws a lot. The sample is the `size` rows with the lowest lots (all rows if `size`
    is 0) and, for each column that these leave sparse, the lowest rows that have a value in it.
    """

    def __init__(self, size: int) -> None:
        self.n_rows = 0
        self._size = size
        self._lots = iter(random.Random(0).random, None)
        self._entries: list[tuple[Any, int, Any]] = []

    def add(self, rows: Sequence[Any], columns: Collection[Any]) -> None:
        """Add rows, each of which can be indexed by any of `columns`."""
        self._entries += zip(self._lots, count(self.n_rows), rows, strict=False)
        self.n_rows += len(rows)
        if not 0 < self._size < len(self._entries):
            return
        self._entries.sort(key=itemgetter(0))
        ranked = [row for _, _, row in self._entries]
        chosen = ranked[: self._size]
        sparse = [key for key in columns if is_sparse(cell_text(row[key]) for row in chosen)]
        share, ranks = sparse_share(len(sparse), self._size), set(range(self._size))
        for key in sparse:
            if (len(ranks) - self._size) * len(columns) > _EXTRA_CELLS:
                break
            filled = (
                rank
                for rank, row in enumerate(ranked)
                if row[key] not in (None, "") and not is_missing(cell_text(row[key]))
            )
            ranks.update(islice(filled, share))
        self._entries = [self._entries[rank] for rank in ranks]

    def rows(self) -> list[Any]:
        """The sample, in the order of the source."""
        return [row for _, _, row in sorted(self._entries, key=itemgetter(1))]

    def mark(self, table: Table) -> Table:
        """A table made of `rows()`, marked as a sample if it is one."""
        is_whole = len(self._entries) == self.n_rows
        return table if is_whole else replace(table, sampled=True, source_rows=self.n_rows)
