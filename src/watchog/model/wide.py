"""The wide part: a linear model of the sparse features. Works on numpy and torch arrays alike."""

from typing import Any

from watchog.model.arrays import Ints
from watchog.model.layout import Layout


def column_logits(pooled: Any, layout: Layout, rows: Ints) -> Any:
    """A column's own evidence plus its table's, which is in the page's row."""
    return pooled[rows] + pooled[layout.pages[layout.table[rows]]]


def logits(pooled: Any, layout: Layout, rows: Ints) -> Any:
    """For one array of rows, or for one of subjects and one of objects.

    For pairs, the first half of a row is its evidence as a subject, and the second as an object.
    """
    if len(rows) == 1:
        return column_logits(pooled, layout, rows[0])
    half = pooled.shape[1] // 2
    return pooled[rows[0], :half] + column_logits(pooled[:, half:], layout, rows[1])
