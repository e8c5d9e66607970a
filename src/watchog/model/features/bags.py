"""Weighted bags of feature ids: a sparse matrix, in the layout of an embedding bag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Ints, offsets_of, run_starts

ID_BITS = 18


@dataclass(frozen=True)
class Bags:
    ids: NDArray[np.int32]
    weights: NDArray[np.float32]
    offsets: Ints

    @classmethod
    def of(cls, bag: Ints, ids: Ints, weights: NDArray[np.float32], n_bags: int) -> Self:
        """From entries sorted by bag."""
        return cls(ids.astype(np.int32), weights, offsets_of(np.bincount(bag, minlength=n_bags)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.weights for part in parts]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        )

    def folded(self, n_rows: int) -> Self:
        """The same bags for a table with fewer rows than there are ids."""
        return replace(self, ids=self.ids % n_rows)


def count_features(
    occurrences: Mapping[int, Sequence[tuple[Ints, Ints]]], n_kinds: int
) -> tuple[Ints, Ints, Ints, NDArray[np.float32]]:
    """Turn each kind's (rows, ids) into distinct (row, kind, id, weight) entries, sorted.

    A weight grows with the log of its count, and the weights of one row and kind have length 1.
    """
    keys = np.concatenate(
        [
            ((rows * n_kinds + kind) << ID_BITS) | ids
            for kind, families in occurrences.items()
            for rows, ids in families
        ]
    )
    keys.sort()
    starts = np.flatnonzero(run_starts(keys))
    weights = 1 + np.log(np.diff(starts, append=len(keys)).astype(np.float32))
    keys = keys[starts]
    bag = keys >> ID_BITS
    weights /= np.sqrt(np.bincount(bag, weights * weights)).astype(np.float32)[bag]
    return bag // n_kinds, bag % n_kinds, keys & ((1 << ID_BITS) - 1), weights
