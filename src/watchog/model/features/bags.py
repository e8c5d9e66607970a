"""Weighted bags of feature ids: a sparse matrix, in the layout of an embedding bag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Bools, Ints, offsets_of, remainders, run_starts

ID_BITS = 18
DENSE_ROWS = 128
"""The rows at the start of a wide table that are kept for dense features."""


@dataclass(frozen=True)
class Bags:
    ids: NDArray[np.int32]
    weights: NDArray[np.float32]
    offsets: Ints

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.weights for part in parts]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        )

    def where(self, keep: Bools) -> Self:
        """Only the bags that `keep` marks."""
        entries, sizes = self.of_entries(keep), np.diff(self.offsets)[keep]
        return type(self)(self.ids[entries], self.weights[entries], offsets_of(sizes))

    def of_entries(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each bag, that of each entry's bag."""
        return np.repeat(values, np.diff(self.offsets))

    def folded(self, n_rows: int) -> Self:
        """The same bags as rows of a wide table, which may have fewer rows than there are ids."""
        hashed = DENSE_ROWS + remainders(self.ids, n_rows - DENSE_ROWS)
        return replace(self, ids=np.where(self.ids < 0, ~self.ids, hashed))


class WideFeatures(NamedTuple):
    """What the wide part reads of each row."""

    sparse: Bags
    dense: NDArray[np.float32]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(Bags.joined([x.sparse for x in parts]), np.concatenate([x.dense for x in parts]))

    def bags(self) -> Bags:
        """Both in one bag a row, the dense ones under negative ids. Rows of zeros are left out."""
        sparse, dense = self
        has_values, size = dense.any(axis=1), dense.shape[1]
        ends = np.repeat(sparse.offsets[1:][has_values], size)
        return Bags(
            np.insert(sparse.ids, ends, np.tile(~np.arange(size), has_values.sum())),
            np.insert(sparse.weights, ends, dense[has_values].ravel()),
            sparse.offsets + offsets_of(has_values * size),
        )


def count_features(
    occurrences: Mapping[int, Sequence[tuple[Ints, NDArray[np.uint32]]]], n_rows: int, n_kinds: int
) -> Bags:
    """Turn each kind's (rows, ids) into a bag of distinct ids for each row and kind.

    A weight grows with the log of its count, and the weights of a bag have length 1.
    """
    n_bags = n_rows * n_kinds
    # A usual batch's keys fit in 32 bits, which sort twice as fast as 64.
    key_type = np.min_scalar_type(n_bags << ID_BITS)
    keys = np.concatenate(
        [
            ((rows.astype(key_type) * n_kinds + kind) << ID_BITS) | ids
            for kind, families in occurrences.items()
            for rows, ids in families
        ]
    )
    keys.sort()
    starts = np.flatnonzero(run_starts(keys))
    weights = 1 + np.log(np.diff(starts, append=len(keys)).astype(np.float32))
    keys = keys[starts]
    offsets = np.searchsorted(keys, np.arange(n_bags + 1, dtype=key_type) << ID_BITS)
    sizes = np.diff(offsets)
    squares = np.add.reduceat(weights * weights, offsets[:-1][sizes > 0], dtype=np.float64)
    weights /= np.repeat(np.sqrt(squares).astype(np.float32), sizes[sizes > 0])
    return Bags((keys & ((1 << ID_BITS) - 1)).astype(np.int32), weights, offsets)
