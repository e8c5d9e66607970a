"""Which question is worth a person's time next."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from watchog.model.arrays import Bools, Floats
from watchog.review.adapting.frozen import Evidence
from watchog.review.pool import Questions

_NEIGHBOURS = 5
_COMPARED = 4000
_BLOCK = 1000


def usefulness(
    task: str, confidences: Floats, names: Sequence[str], answers: Sequence[str]
) -> Floats:
    """High where the two best labels are close, and for labels with few answers so far."""
    # Most pairs are unrelated, but a column that fits no label may be of a type not yet made.
    rivals = confidences[:, :-1] if task == "types" else confidences
    # Padded for a model that has fewer than two labels.
    second, first = np.sort(np.pad(rivals, ((0, 0), (2, 0))), axis=1)[:, -2:].T
    counts = Counter(answers)
    rarity = confidences @ np.array([max(counts[name], 1) ** -0.5 for name in names])
    worth: Floats = (1 - first + second).clip(1e-3) * rarity
    return worth


class Selector:
    """Spreads questions out: typical items, far from those that were asked about."""

    def __init__(self, questions: Questions) -> None:
        self._kernel = questions.kernel
        self._directions = self._directions_of(questions.evidence)
        self._typicality = self._closeness_to_neighbours()
        self._nearest = np.zeros(len(questions.items), np.float32)

    def cover(self, asked: Evidence) -> None:
        directions = self._directions_of(asked)
        for start in range(0, len(directions), _BLOCK):
            closeness = self._directions @ directions[start : start + _BLOCK].T
            self._nearest = np.maximum(self._nearest, closeness.max(axis=1))

    def uncover(self) -> None:
        self._nearest = np.zeros_like(self._nearest)

    def choose(self, worth: Floats, is_open: Bools) -> int | None:
        scores = worth * self._typicality * (1 - self._nearest).clip(1e-3)
        return int(np.where(is_open, scores, -1).argmax()) if is_open.any() else None

    def _directions_of(self, evidence: Evidence) -> Floats:
        vectors = self._kernel.whitened(evidence)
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
