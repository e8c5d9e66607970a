"""Types in a tree: a `price` is also a `money_amount`."""

from collections.abc import Collection, Mapping

import numpy as np

from watchog.model.arrays import Floats, Ints

NO_TYPE = -1


class Hierarchy:
    def __init__(self, parents: Mapping[str, str | None]) -> None:
        """`parents` has each label in the order of a task's confidences, with its parent."""
        index = {name: number for number, name in enumerate(parents)}
        self.broader = {name: _ancestors(name, parents) for name in parents}
        """Each label's ancestors, nearest first."""
        self._parent = np.array([index.get(x or "", NO_TYPE) for x in parents.values()], np.int64)
        self._depth = max(map(len, self.broader.values()), default=0)
        self.is_broader = np.zeros((len(index) + 1, len(index)), bool)
        """For each label, and last for `NO_TYPE`, which labels are its ancestors."""
        for name, ancestors in self.broader.items():
            self.is_broader[index[name], [index[x] for x in ancestors]] = True

    def totals(self, own: Floats) -> Floats:
        """From each label's probability alone, its probability with those of its descendants."""
        if not self._depth:
            return own
        totals, parents = own.copy(), np.flatnonzero(self.is_broader.any(axis=0))
        totals[:, parents] += own @ self.is_broader[:-1, parents]
        return np.minimum(totals, 1, out=totals)

    def merged(self, own: Floats, labels: Collection[str]) -> Floats:
        """Each probability moved to the nearest of `labels` at or above its own, if any."""
        names, merged = list(self.broader), np.zeros_like(own)
        for number, (name, ancestors) in enumerate(self.broader.items()):
            nearest = next((x for x in (name, *ancestors) if x in labels), name)
            merged[:, names.index(nearest)] += own[:, number]
        return merged

    def choose(self, own: Floats, totals: Floats, threshold: Floats) -> Ints:
        """For each example, the most specific label that is sure, or `NO_TYPE`.

        From the top, it moves to the likeliest child while that reaches the example's threshold
        and is likelier than its parent alone.
        """
        rows, chosen = np.arange(len(own)), np.full(len(own), NO_TYPE)
        for _ in range(self._depth + 1):
            children = np.where(self._parent == chosen[:, None], totals, -1)
            best = children.argmax(axis=1)
            to_beat = np.where(chosen == NO_TYPE, 0, own[rows, chosen])
            chosen = np.where(children[rows, best] >= np.maximum(threshold, to_beat), best, chosen)
        return chosen


def _ancestors(name: str, parents: Mapping[str, str | None]) -> list[str]:
    found: list[str] = []
    while (parent := parents[name]) in parents and parent not in found:
        assert parent is not None
        found.append(name := parent)
    return found
