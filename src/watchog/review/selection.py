"""Questions, and which of them is worth a person's time next."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from watchog.labels.answers import unordered
from watchog.model.arrays import Floats
from watchog.training.adaptation.frozen import Features
from watchog.training.adaptation.pool import Item, Sample

LEAST_DOUBT = 1e-4
"""Of what a model said. A question with no doubt at all is not asked."""
_NEIGHBOURS = 5
_COMPARED = 4000
_BLOCK = 1000


class Question(NamedTuple):
    task: str
    """`types`, `relations`, `privacy` or `joins`."""
    item: Item
    key: Item | None = None
    """For a join, the columns that `item` may refer to."""

    @property
    def undirected(self) -> Question:
        """The same for both directions of a pair, which share one answer."""
        if self.task != "relations":
            return self
        return self._replace(item=Item(self.item.table, unordered(self.item.columns)))


class Queue:
    """One task's questions. Those of a group ask the same thing about different tables."""

    def __init__(
        self,
        questions: Sequence[Question],
        worth: Sequence[float] | None = None,
        groups: Iterable[Hashable] | None = None,
    ) -> None:
        """A question that is worth 0 is not asked. By default each is a group of its own."""
        self.questions = questions
        self.worth = np.ones(len(questions)) if worth is None else np.array(worth, float)
        self.is_open = np.ones(len(questions), bool)
        self.positions = {question: position for position, question in enumerate(questions)}
        numbers: dict[Hashable, int] = {}
        keys = questions if groups is None else groups
        self._groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)

    def close(self, question: Question) -> None:
        twins = [question]
        if question.task == "relations":
            twins.append(question._replace(item=question.item.reversed))
        for position in map(self.positions.get, twins):
            if position is not None:
                self.is_open[position] = False

    def next(self, worth: Floats) -> Question | None:
        """From the group whose open questions are worth most in all, the one worth most."""
        worth = worth * self.is_open
        if not worth.any():
            return None
        in_group = self._groups == np.bincount(self._groups, worth).argmax()
        return self.questions[int((worth * in_group).argmax())]

    def ranked(self) -> list[tuple[float, Question]]:
        """Each group's worth and its first question, as they would be asked with no answer."""
        totals = np.bincount(self._groups, self.worth)
        by_worth = np.argsort(-self.worth, kind="stable")
        firsts = by_worth[np.unique(self._groups[by_worth], return_index=True)[1]]
        return [(totals[x], self.questions[firsts[x]]) for x in np.argsort(-totals, kind="stable")]

    def same_as(self, question: Question) -> list[Question]:
        """The other open questions of its group."""
        if (position := self.positions.get(question)) is None:
            return []
        members = np.flatnonzero(self.is_open & (self._groups == self._groups[position]))
        return [self.questions[member] for member in members.tolist() if member != position]


def urgency(doubt: Floats) -> Floats:
    """Steep, so that many columns that are probably right do not outweigh one that is unsure."""
    return doubt.astype(np.float64).clip(LEAST_DOUBT) ** 4 * (doubt > 0)


def usefulness(
    task: str, probabilities: Floats, names: Sequence[str], answers: Iterable[str]
) -> Floats:
    """High where the two best labels are close, and for labels with few answers so far."""
    # Most pairs are unrelated, but a column that fits no label may be of a type not yet made.
    rivals = probabilities[:, :-1] if task == "types" else probabilities
    # Padded for a model that has fewer than two labels.
    second, first = np.sort(np.pad(rivals, ((0, 0), (2, 0))), axis=1)[:, -2:].T
    counts = Counter(answers)
    rarity = probabilities @ np.array([max(counts[name], 1) ** -0.5 for name in names])
    worth: Floats = (1 - first + second).clip(1e-3) * rarity
    return worth


class Diversity:
    """Spreads questions out: it favours typical items, far from those that were asked about."""

    def __init__(self, sample: Sample) -> None:
        self._kernel = sample.kernel
        self._directions = self._directions_of(sample.features)
        self._typicality = self._closeness_to_neighbours()
        self._nearest = np.zeros(len(sample.items), np.float32)

    def weights(self) -> Floats:
        return self._typicality * (1 - self._nearest).clip(1e-3)

    def cover(self, asked: Features) -> None:
        directions = self._directions_of(asked)
        for start in range(0, len(directions), _BLOCK):
            closeness = self._directions @ directions[start : start + _BLOCK].T
            self._nearest = np.maximum(self._nearest, closeness.max(axis=1))

    def uncover(self) -> None:
        self._nearest = np.zeros_like(self._nearest)

    def _directions_of(self, features: Features) -> Floats:
        vectors = self._kernel.whitened(features)
        directions: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
        return directions

    def _closeness_to_neighbours(self) -> Floats:
        """An answer about an outlier teaches nothing about any other column."""
        sample = self._directions[:: 1 + len(self._directions) // _COMPARED]
        count = min(_NEIGHBOURS + 1, len(sample))
        means = []
        for start in range(0, len(self._directions), _BLOCK):
            closeness = self._directions[start : start + _BLOCK] @ sample.T
            nearest = np.sort(np.partition(closeness, -count, axis=1)[:, -count:], axis=1)
            # The nearest may be the item itself.
            means.append(nearest[:, :-1].sum(axis=1) / _NEIGHBOURS)
        return np.concatenate(means).clip(0.05)
