"""Finding where one table gives way to another, in a file that is too large to read through."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import islice, pairwise

from watchog.io.finder.kinds import MISSING, NUMBER, TEXT, kind_of
from watchog.io.sampling import Row

type Shape = list[set[str]]
"""The kinds of cell in each column."""

_COMPARED_ROWS = 6
_MOST_SEAMS = 16
_PLAIN_KINDS = (MISSING, NUMBER, "date", "email", "url")


def shape_of(rows: list[Row]) -> Shape:
    """That of the first few rows."""
    rows = list(islice(filter(any, rows), _COMPARED_ROWS))
    widths = Counter(map(len, rows))
    width = max(widths, key=widths.__getitem__, default=0)
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return [
        {kind if kind in _PLAIN_KINDS else TEXT for kind in map(kind_of, cells)} - {MISSING}
        for cells in columns
    ]


def find_seams(
    shapes: Mapping[int, Shape], size: int, rows_in: Callable[[range], list[Row]]
) -> list[range]:
    """The spans of bytes in which the rows change shape, found by bisection.

    `shapes` has those at some rising positions, and `size` is enough bytes for many rows.
    """
    gaps = [(_difference(shapes[a], shapes[b]), a, b) for a, b in pairwise(shapes)]
    seams: list[range] = []
    plainest = sorted(gaps, reverse=True)[:_MOST_SEAMS]
    for low, high in sorted((a, b) for difference, a, b in plainest if difference):
        before, after = shapes[low], shapes[high]
        while high - low > max(size, 8):
            middle = (low + high) // 8 * 4
            shape = shape_of(rows_in(range(middle, middle + size)))
            is_before = _difference(before, shape) < _difference(after, shape)
            low, high = (middle, high) if is_before else (low, middle)
        start = seams.pop().start if seams and low < seams[-1].stop + 4 else low // 4 * 4
        seams.append(range(start, high + size))
    return seams


def _difference(a: Shape, b: Shape) -> float:
    """The share of columns that have no kind in common, or 2 where the widths differ."""
    if len(a) != len(b):
        return 2
    return sum(bool(x and y) and x.isdisjoint(y) for x, y in zip(a, b, strict=True)) / (len(a) or 1)
