"""Choosing rows from the whole of a table, the same ones on every run."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import count, islice, zip_longest
from operator import itemgetter
from typing import Any

from watchog.io import limits
from watchog.io.values import cell_text
from watchog.table import Table, is_missing

ENOUGH_VALUES = 32
"""A column with fewer values than this in a sample gets rows added for its sake."""

BATCH_CELLS = 50_000
"""About how many cells a reader holds at once, besides its sample."""

_EXTRA_CELLS = 5_000_000
_MOST_PARTS = 32
_MOST_EXTRA_PARTS = 200

type Row = list[str]


def spread(total: int, size: int) -> list[int]:
    """`size` positions below `total`, one from each equal stretch; all of them if `size` is 0.

    Each falls at random within its stretch, since a fixed step would follow a periodic file.
    """
    if not 0 < size < total:
        return list(range(total))
    draw = random.Random(0).random
    edges = [total * stretch // size for stretch in range(size + 1)]
    return [edges[i] + int(draw() * (edges[i + 1] - edges[i])) for i in range(size)]


def choose_parts[Part](
    parts: Sequence[Part], size: int, columns: Mapping[int, Set[object]]
) -> tuple[list[Part], list[str]]:
    """Which of a table's files to read: some from all over, and enough to have every column.

    `columns` says what the part at each position holds. The second list is for `Table.skipped`.
    """
    chosen = {0, *spread(len(parts), size and _MOST_PARTS), len(parts) - 1} if parts else set()
    seen = {column for index in chosen for column in columns.get(index, ())}
    room, n_left_out = _MOST_EXTRA_PARTS, 0
    for index, its in columns.items():
        if its <= seen:
            continue
        if room:
            chosen.add(index)
            seen.update(its)
            room -= 1
        else:
            n_left_out += 1
    notes = [f"{n_left_out:,} of its files, which may have other columns"] if n_left_out else []
    return [parts[index] for index in sorted(chosen)], notes


def is_sparse(cells: Iterable[str]) -> bool:
    present = (cell for cell in cells if cell and not is_missing(cell))
    return next(islice(present, ENOUGH_VALUES - 1, None), None) is None


def sparse_share(n_sparse: int, size: int) -> int:
    """How many rows each sparse column may add to a sample: fewer where many columns ask."""
    return min(ENOUGH_VALUES, max(4, 2 * size // max(n_sparse, 1)))


def concatenate(parts: Sequence[Table], size: int, *, is_whole: bool = True) -> Table:
    """One sample of the samples of a table's parts, whose columns are matched by header.

    `is_whole` says that the table has no other parts.
    """
    facts: dict[tuple[str, int], tuple[str, str]] = {}
    rows: list[defaultdict[tuple[str, int], str]] = []
    for part in parts:
        blank, seen, keys = [""] * len(part.columns), Counter[str](), []
        described = part.headers or blank, part.declared_types or blank, part.comments or blank
        for header, declared_type, comment in zip(*described, strict=True):
            seen[header] += 1
            keys.append((header, seen[header]))
            facts.setdefault(keys[-1], (declared_type, comment))
        for cells in zip_longest(*part.columns, fillvalue=""):
            rows.append(defaultdict(str, zip(keys, cells, strict=True)))
    limits.check(len(facts), limits.COLUMNS, "columns")
    sample = Reservoir(size)
    sample.add(rows, facts)
    rows, counts = sample.rows(), [part.n_rows for part in parts]
    headers = [header for header, _ in facts]
    declared_types, comments = ([fact[i] for fact in facts.values()] for i in range(2))
    return replace(
        parts[0],
        columns=[[row[key] for row in rows] for key in facts],
        headers=headers if any(headers) else None,
        declared_types=declared_types if any(declared_types) else None,
        comments=comments if any(comments) else None,
        sampled=not is_whole or len(rows) < sample.n_rows or any(part.sampled for part in parts),
        source_rows=sum(filter(None, counts)) if is_whole and None not in counts else None,
        skipped=list(dict.fromkeys(note for part in parts for note in part.skipped)),
    )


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
