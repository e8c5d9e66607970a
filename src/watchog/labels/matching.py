"""Finding a table's columns again after they were moved, or their rows changed."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple, Self

from watchog.table import PAGE, Table, present_values

_ENOUGH = 0.6
"""The likeness that two columns need, where equal shapes give 1 and equal values 1 more."""
_CLEAR_LEAD = 0.2
_SAMPLE = 300
_RUNS = re.compile(r"([^\W\d_]+)|\d")


def header_names(table: Table) -> list[str]:
    """A list is the same column whether or not its header says so, as `tags[]` does."""
    headers = table.headers or [""] * len(table.columns)
    return [header.strip().removesuffix("[]").casefold() for header in headers]


def match_columns(old: Table, new: Table) -> dict[int, int]:
    """Each old column's index in the new table, where that is beyond doubt.

    A header that both tables have once decides. Among columns with the same header, or with
    none, the values do.
    """
    groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, table in enumerate((old, new)):
        for index, name in enumerate(header_names(table)):
            groups[name][side].append(index)
    matches = {PAGE: PAGE}
    for name, (before, after) in groups.items():
        is_unchanged = [old.columns[i] for i in before] == [new.columns[i] for i in after]
        if is_unchanged or (name and len(before) == len(after) == 1):
            matches.update(zip(before, after, strict=True))
        elif before and after:
            matches |= _match_by_values(
                {i: _Profile.of(old.columns[i]) for i in before},
                {i: _Profile.of(new.columns[i]) for i in after},
            )
    return matches


class _Profile(NamedTuple):
    values: set[str]
    shapes: dict[str, float]
    """The share of cells with each shape, such as `a-999` for `SO-123`."""

    @classmethod
    def of(cls, column: list[str]) -> Self:
        values = present_values(column)
        values = values[:: 1 + len(values) // _SAMPLE]
        shapes = Counter(_RUNS.sub(lambda run: "a" if run[1] else "9", x[:40]) for x in values)
        return cls(set(values), {shape: n / len(values) for shape, n in shapes.items()})

    def likeness(self, other: Self) -> float:
        shared = len(self.values & other.values) / (len(self.values | other.values) or 1)
        shapes = self.shapes.keys() & other.shapes.keys()
        return shared + sum(min(self.shapes[shape], other.shapes[shape]) for shape in shapes)


def _match_by_values(old: dict[int, _Profile], new: dict[int, _Profile]) -> dict[int, int]:
    """The pairs that are each other's clear favourite."""
    likeness = {i: {j: a.likeness(b) for j, b in new.items()} for i, a in old.items()}
    matches = {}
    for i, row in likeness.items():
        j = max(row, key=row.__getitem__)
        rivals = [row[k] for k in new if k != j] + [likeness[k][j] for k in old if k != i]
        if row[j] >= max(_ENOUGH, max(rivals, default=0) + _CLEAR_LEAD):
            matches[i] = j
    return matches
