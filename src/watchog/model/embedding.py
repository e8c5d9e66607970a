"""Embedding tables with 8-bit rows: the one copy that serves inference and further training."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import run_starts
from watchog.model.features.bags import Bags

_PADDING_STEP = 8
_ROWS_IN_CACHE = 1024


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
        order = np.argsort(padded)
        weights = bags.weights * self.scales[bags.ids]
        pooled = np.zeros((len(sizes), self.rows.shape[1]), np.float32)
        for start, end in pairwise([*np.flatnonzero(run_starts(padded[order])), len(order)]):
            alike = order[start:end]
            places = np.arange(padded[alike[0]])
            if not len(places):
                continue
            entries = bags.offsets[alike, None] + places
            ids = bags.ids.take(entries, mode="clip")
            factors = weights.take(entries, mode="clip") * (places < sizes[alike, None])
            step = 1 + _ROWS_IN_CACHE // len(places)
            for first in range(0, len(alike), step):
                part = slice(first, first + step)
                rows = self.rows.take(ids[part], axis=0).astype(np.float32)
                pooled[alike[part]] = (factors[part, None] @ rows)[:, 0]
        return pooled
