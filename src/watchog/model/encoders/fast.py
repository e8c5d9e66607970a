"""The fast encoder at inference, and the inputs that it shares with training."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Floats, Ints
from watchog.model.embedding import QuantisedTable
from watchog.model.features import Features, Featuriser
from watchog.model.features.bags import WideFeatures
from watchog.model.folder import ModelFolder
from watchog.model.graph import Graph
from watchog.table import Table

WINDOW = 128
"""The most columns that attend to each other."""
_PADDING_STEP = 4
_MEANING_WEIGHT = 1.5


class FastEncoder:
    def __init__(
        self, folder: ModelFolder, tensors: dict[str, NDArray[Any]], threads: int | None
    ) -> None:
        self._featurise = Featuriser(tensors["vocabulary"], **folder.encoder["features"])
        self._embeddings = QuantisedTable.stored(tensors, "encoder.embeddings")
        self._graph = Graph(folder.files["encoder.onnx"], threads)

    def __call__(self, tables: Sequence[Table]) -> tuple[Floats, WideFeatures]:
        """A vector for each row of the tables' layout, and the wide part's features."""
        features = self._featurise(tables)
        pooled = self._embeddings.pool(features.deep).reshape(len(features.layout), -1)
        wide = wide_features(features, pooled[:, : self._embeddings.rows.shape[1]])
        inputs = np.concatenate([pooled, features.statistics], axis=1)
        # Windows of about one size run together. Each is padded by its own size alone, so that a
        # batch cannot change a result.
        by_width: dict[int, list[Ints]] = defaultdict(list)
        for window in features.layout.windows(WINDOW):
            by_width[-(-len(window) // _PADDING_STEP) * _PADDING_STEP].append(window)
        order, vectors = [], []
        for width, windows in by_width.items():
            rows = np.concatenate(windows)
            is_padding = np.arange(width) >= np.array([[len(window)] for window in windows])
            places = np.flatnonzero(~is_padding)
            grid = np.zeros(is_padding.shape, np.int64)
            grid.flat[places] = np.arange(len(rows))
            order.append(rows)
            vectors += self._graph(
                inputs=inputs[rows],
                positions=features.positions[rows],
                grid=grid,
                windows=is_padding.astype(np.int64),
                places=places,
            )
        return np.concatenate(vectors)[np.argsort(np.concatenate(order))], wide


def wide_features(features: Features, known_words: NDArray[np.float32]) -> WideFeatures:
    """The sparse features, and the direction of a column's word vectors.

    With these, a linear model carries what it learns about one word over to similar ones.
    """
    lengths = np.linalg.norm(known_words, axis=1, keepdims=True)
    return WideFeatures(features.wide, known_words * (_MEANING_WEIGHT / (lengths + 1e-6)))
