"""Weighted bags of feature ids: a sparse matrix, in the layout of an embedding bag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Ints, offsets_of, run_starts

ID_BITS = 18
DENSE_ROWS = 128
"""The rows at the start of a wide table that are kept for dense features."""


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
        """The same bags as rows of a wide table, which may have fewer rows than there are ids."""
        hashed = DENSE_ROWS + self.ids % (n_rows - DENSE_ROWS)
        return replace(self, ids=np.where(self.ids < 0, ~self.ids, hashed))

    def with_dense(self, values: NDArray[np.float32]) -> Self:
        """Add a row of `values` to each bag, under negative ids. Rows of zeros are left out."""
        has_values, size = values.any(axis=1), values.shape[1]
        ends = np.repeat(self.offsets[1:][has_values], size)
        return type(self)(
            np.insert(self.ids, ends, np.tile(~np.arange(size), has_values.sum())),
            np.insert(self.weights, ends, values[has_values].ravel()),
            self.offsets + offsets_of(has_values * size),
        )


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
