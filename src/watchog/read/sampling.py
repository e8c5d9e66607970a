"""Choosing rows from the whole of a table, the same ones on every run."""

import random
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from watchog.cells import is_missing

ENOUGH_VALUES = 32
"""A column with fewer values than this in a sample gets rows added for its sake."""

Row = list[str]


def spread(count: int, size: int) -> list[int]:
    """`size` positions below `count`, one from each equal stretch; all of them if `size` is 0.

    Each falls at random within its stretch, since a fixed step would follow a periodic file.
    """
    if not 0 < size < count:
        return list(range(count))
    draw = random.Random(0).random
    edges = [count * stretch // size for stretch in range(size + 1)]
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


def sample_rows(rows: list[Row], size: int) -> list[Row]:
    """About `size` of these equally long rows in their order, with more for sparse columns."""
    if not 0 < size < len(rows):
        return rows

    def filled_in(column: int) -> list[int]:
        missing = set(filter(is_missing, {row[column] for row in rows}))
        return [i for i, row in enumerate(rows) if row[column] not in missing]

    positions = spread(len(rows), size)
    columns = zip(*(rows[i] for i in positions), strict=True)
    sparse = [index for index, cells in enumerate(columns) if is_sparse(cells)]
    return [rows[i] for i in sorted(extra_positions(sparse, filled_in, size).union(positions))]
