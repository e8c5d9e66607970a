"""Rescoring each answer beside the first answers for the rest of its table.

Some labels go together, and most occur once in a table: of two like dates, only one is the end.
It moves confidence between labels, and leaves alone how likely any label is against `other`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from watchog.model.arrays import Bools, Floats, Ints, offsets_of, owners_of
from watchog.model.layout import Layout, with_every_row
from watchog.table import PAGE

_SMOOTHING_TABLES = 8
_SMOOTHING_EXAMPLES = 0.5


@dataclass(frozen=True)
class Groups:
    """Examples in groups: the rows of a table, or a subject's pairs with every row of its table."""

    rows: Ints
    """One array of rows for types; one of subjects and one of objects for relations."""
    sizes: Ints
    """Each group's number of examples."""
    has_say: Bools
    """Whether an example's answer counts for the others in its group."""
    asked: Ints
    """Where the examples that were asked about are."""

    @classmethod
    def of(cls, layout: Layout, rows: Ints) -> Self:
        is_column = layout.column != PAGE
        if len(rows) == 1:
            return cls(np.arange(len(layout))[None], layout.sizes, is_column, rows[0])
        distinct, group = np.unique(rows[0], return_inverse=True)
        subjects, objects = with_every_row(layout, distinct)
        sizes = layout.sizes[layout.table[distinct]]
        asked = offsets_of(sizes)[group] + layout.column[rows[1]] - PAGE
        has_say = is_column[objects] & (subjects != objects)
        return cls(np.stack([subjects, objects]), sizes, has_say, asked)

    @classmethod
    def alone(cls, rows: Ints) -> Self:
        """Each example in a group of its own, for when the rest of its table is not needed."""
        count = rows.shape[1]
        return cls(rows, np.ones(count, int), np.zeros(count, bool), np.arange(count))

    def others(self, confidences: Floats) -> Floats:
        """For each example asked about, how often each label is due in the rest of its group."""
        said = confidences * self.has_say[:, None]
        totals = np.add.reduceat(said, offsets_of(self.sizes)[:-1])
        others: Floats = totals[owners_of(self.sizes)[self.asked]] - said[self.asked]
        return others.clip(0)


@dataclass(frozen=True)
class Rescoring:
    together: list[list[int]]
    """Two labels' numbers, and how many training tables have both. One twice means it repeats."""
    label_biases: list[float]
    """Added to each label's logit. Training leaves them at 0; stored models may not."""
    weights: list[float]
    """One for each of `clues`."""

    def clues(self, member_logits: list[Floats], others: Floats) -> list[Floats]:
        """Each member's logits, how well each label suits the group, and whether it is taken."""
        lifts, uniqueness = self._label_statistics
        n_others = others.sum(axis=1, keepdims=True)
        suits = np.log((others @ lifts + _SMOOTHING_EXAMPLES) / (n_others + _SMOOTHING_EXAMPLES))
        is_taken = others.clip(max=1) * uniqueness
        return [*(logits[:, :-1] for logits in member_logits), suits, -is_taken]

    def shares(self, clues: list[Floats]) -> Floats:
        """Each label's probability, given that some label is right."""
        logits = np.array(self.label_biases) + sum(
            weight * clue for weight, clue in zip(self.weights, clues, strict=True)
        )
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    @cached_property
    def _label_statistics(self) -> tuple[Floats, Floats]:
        """How many times likelier each label is beside another, and how seldom it repeats."""
        counts = np.zeros((len(self.label_biases),) * 2)
        first, second, n_tables = np.array(self.together, np.int64).reshape(-1, 3).T
        counts[first, second] = counts[second, first] = n_tables
        uniqueness = 1 / (1 + counts.diagonal())
        np.fill_diagonal(counts, 0)
        totals = counts.sum(axis=1)
        shares = (totals + 1) / (totals + 1).sum()
        lifts = (counts / shares + _SMOOTHING_TABLES) / (totals[:, None] + _SMOOTHING_TABLES)
        np.fill_diagonal(lifts, 1)
        return lifts, uniqueness
