"""The tables under review, encoded once, and the columns and pairs that can be asked about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from watchog.labels.answers import Columns, task_of, unordered
from watchog.model.arrays import Floats, Ints
from watchog.model.layout import candidate_pairs
from watchog.review.adapting.frozen import Encoding, Evidence, FrozenModel
from watchog.review.adapting.kernel import Kernel
from watchog.table import Table, is_missing

_PAIRS_SCORED = 30_000
_PAIRS_KEPT = 4_000


class Item(NamedTuple):
    """A column, or a directed pair of columns."""

    table: int
    columns: Columns

    @property
    def task(self) -> str:
        return task_of(self.columns)

    @property
    def key(self) -> Item:
        """The same for both directions of a pair."""
        return Item(self.table, unordered(self.columns))

    @property
    def reversed(self) -> Item:
        return Item(self.table, self.columns[::-1])


@dataclass(frozen=True)
class Questions:
    """The items of one task."""

    items: list[Item]
    evidence: Evidence
    kernel: Kernel
    lengths: Floats


class Pool:
    def __init__(self, model: FrozenModel, tables: Sequence[Table], n_open: int) -> None:
        """Only the first `n_open` tables are asked about. The rest are there for their labels."""
        self.model, self.tables = model, tables
        self.encoding = Encoding(model, tables)
        flags = ([False, *(not all(map(is_missing, x)) for x in table.columns)] for table in tables)
        self._usable = np.concatenate(list(flags)) & (self.encoding.layout.table < n_open)
        rows = {"types": np.flatnonzero(self._usable)[None], "relations": self._pairs()}
        self.questions = {task: self._questions(x) for task, x in rows.items() if x.size}

    def rows(self, items: Sequence[Item]) -> Ints:
        row = self.encoding.layout.row
        return np.array([[row(table, column) for column in columns] for table, columns in items]).T

    def evidence(self, items: Sequence[Item]) -> Evidence:
        return self.encoding.evidence(self.rows(items))

    def holds(self, item: Item) -> bool:
        width = len(self.tables[item.table].columns) if 0 <= item.table < len(self.tables) else 0
        is_distinct = len(set(item.columns)) == len(item.columns) in (1, 2)
        return is_distinct and all(0 <= column < width for column in item.columns)

    def rivals(self, pair: Item) -> list[Item]:
        """Pairs that have one of this pair's columns in the same role, and another nearby."""
        (subject, object_), width = pair.columns, len(self.tables[pair.table].columns)
        others = sorted(set(range(width)) - {subject, object_}, key=lambda i: abs(i - object_))[:6]
        return [Item(pair.table, x) for i in others for x in ((subject, i), (i, object_))]

    def _questions(self, rows: Ints) -> Questions:
        layout, evidence = self.encoding.layout, self.encoding.evidence(rows)
        tables, columns = layout.table[rows[0]].tolist(), layout.column[rows].T.tolist()
        kernel = Kernel(evidence)
        items = list(map(Item, tables, map(tuple, columns), strict=False))
        return Questions(items, evidence, kernel, kernel.lengths(evidence))

    def _pairs(self) -> Ints:
        """Most pairs are unrelated: of too many, half are kept for the model's confidence."""
        layout, scores = self.encoding.layout, np.zeros(len(self._usable))
        if "relations" in self.model.folder.tasks:
            scores += self.model.scorer.subjects(self.encoding.encoded)
        pairs = np.stack(candidate_pairs(layout, self._usable, scores))
        pairs = np.random.default_rng(0).permutation(pairs, axis=1)[:, :_PAIRS_SCORED]
        half = _PAIRS_KEPT // 2
        likeliest = np.argsort(-self.encoding.confidences(pairs[:, half:]).sum(axis=1))[:half]
        return np.concatenate([pairs[:, :half], pairs[:, half + likeliest]], axis=1)
