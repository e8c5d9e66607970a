"""How a column's numbers compare with those of like columns in its table, wherever they stand.

A start is before an end, and a lowest rating under a highest. Nothing else tells them apart.
"""

import numpy as np

from watchog.model.arrays import ranks_of, run_starts
from watchog.model.features.hashing import salted
from watchog.model.features.numbers import Numbers
from watchog.model.features.tokens import Tokens
from watchog.model.layout import Layout
from watchog.table import PAGE

_BASE = 100.0
"""A cell's later numbers count as digits in this base, which orders dates and times."""


def standings(layout: Layout, outlines: Tokens, numbers: Numbers) -> Tokens:
    """Whether each column is above the least, and below the greatest, of those with its outline."""
    place = ranks_of(np.bincount(numbers.text))
    amounts = np.where(place, np.abs(numbers.value), numbers.value) * _BASE**-place
    owners, n_rows = outlines.row[numbers.text], len(layout)
    n_cells = np.bincount(owners[place == 0], minlength=n_rows)
    rows = np.flatnonzero((n_cells > 0) & (layout.column != PAGE))
    means = np.bincount(owners, amounts, n_rows)[rows] / n_cells[rows]

    # Any outline will do to stand for a column, as long as the order of its cells does not decide.
    least = np.full(n_rows, np.iinfo(np.uint32).max, np.uint32)
    np.minimum.at(least, outlines.row, outlines.hash)
    kinds = (layout.table[rows] << 32) | least[rows]
    order = np.lexsort((means, kinds))
    rows, means, starts = rows[order], means[order], np.flatnonzero(run_starts(kinds[order]))
    sizes = np.diff(starts, append=len(rows))
    is_above = means > np.repeat(means[starts], sizes)
    is_below = means < np.repeat(means[starts + sizes - 1], sizes)
    standing = Tokens(rows, salted(2 * is_above + is_below, "standing"))
    return standing.where(np.repeat(sizes > 1, sizes))
