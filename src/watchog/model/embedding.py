"""Embedding tables with 8-bit rows: the one copy that serves inference and further training."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Ints, offsets_of
from watchog.model.features.bags import Bags, WideFeatures

_PADDING_STEP = 8
_ROWS_IN_CACHE = 768


@dataclass(frozen=True)
class QuantisedTable:
    rows: NDArray[np.int8]
    scales: NDArray[np.float32]

    @classmethod
    def of(cls, weights: NDArray[np.float32]) -> Self:
        scales = np.abs(weights).max(axis=1) / 127
        rows = np.rint(weights / np.where(scales > 0, scales, 1)[:, None])
        return cls(rows.astype(np.int8), scales)

    @classmethod
    def stored(cls, tensors: Mapping[str, NDArray[Any]], name: str) -> Self:
        return cls(tensors[f"{name}.rows"], tensors[f"{name}.scales"])

    def tensors(self, name: str) -> dict[str, NDArray[Any]]:
        return {f"{name}.rows": self.rows, f"{name}.scales": self.scales}

    def weights(self) -> NDArray[np.float32]:
        return np.asarray(self.rows * self.scales[:, None])

    def pool(self, bags: Bags) -> NDArray[np.float32]:
        """Each bag's weighted sum of rows.

        A bag is padded by its own size alone, so its sum is the same to the bit in any batch.
        """
        sizes = np.diff(bags.offsets)
        padded = -(-sizes // _PADDING_STEP) * _PADDING_STEP
        # With the bags laid out in order of size, those of one size are a matrix.
        order = np.argsort(padded, kind="stable")
        starts = np.empty_like(order)
        starts[order] = offsets_of(padded[order])[:-1]
        places = np.arange(len(bags.ids)) + bags.of_entries(starts - bags.offsets[:-1])
        ids, factors = np.zeros(padded.sum(), np.intp), np.zeros(padded.sum(), np.float32)
        ids[places], factors[places] = bags.ids, bags.weights
        factors *= self.scales.take(ids)

        pooled = np.zeros((len(sizes), self.rows.shape[1]), np.float32)
        for size in set(padded.tolist()) - {0}:
            alike = np.flatnonzero(padded == size)
            entries = slice(starts[alike[0]], starts[alike[-1]] + size)
            pooled[alike] = self._sums(*(x[entries].reshape(-1, size) for x in (ids, factors)))
        return pooled

    def pool_wide(self, features: WideFeatures) -> NDArray[np.float32]:
        """The same for a wide table, whose first rows are those of the dense features."""
        pooled = self.pool(features.sparse.folded(len(self.rows)))
        rows, n_dense = np.flatnonzero(features.dense.any(axis=1)), features.dense.shape[1]
        weights = self.rows[:n_dense] * self.scales[:n_dense, None]
        pooled[rows] += (features.dense[rows, None] @ weights)[:, 0]
        return pooled

    def _sums(self, ids: Ints, factors: NDArray[np.float32]) -> NDArray[np.float32]:
        """Of bags of one size, each a line of `ids` and of `factors`."""
        sums = np.empty((len(ids), 1, self.rows.shape[1]), np.float32)
        step = 1 + _ROWS_IN_CACHE // ids.shape[1]
        for first in range(0, len(ids), step):
            part = slice(first, first + step)
            rows = self.rows.take(ids[part], axis=0).astype(np.float32)
            np.matmul(factors[part, None], rows, out=sums[part])
        return sums[:, 0]
