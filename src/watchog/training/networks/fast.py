"""The fast encoder's deep part: embedding bags and statistics, mixed across columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from watchog.model.arrays import Ints, owners_of, ranks_of
from watchog.model.encoders.fast import WINDOW, wide_bags
from watchog.model.features import KNOWN_WORDS, N_DEEP_KINDS, Featuriser
from watchog.model.features.statistics import N_STATISTICS
from watchog.table import Table
from watchog.training.networks.base import Encoder, Exported, Inputs
from watchog.training.networks.mixer import ColumnMixer
from watchog.training.networks.onnx import to_onnx
from watchog.training.networks.sparse import Lookup, SparseTable

EMBEDDING_SIZE = 128
HASHED_ROWS = 98_304
VECTOR_SIZE = 256
_INITIAL_SCALE = 0.1


class FastEncoder(Encoder):
    size = VECTOR_SIZE

    def __init__(self, featurise: Featuriser, n_layers: int, dropout: float) -> None:
        super().__init__()
        self.featurise, self.n_layers = featurise, n_layers
        n_rows = featurise.hashed_rows + len(featurise.vocabulary)
        self.embeddings = SparseTable(torch.randn(n_rows, EMBEDDING_SIZE) * _INITIAL_SCALE)
        n_inputs = N_DEEP_KINDS * EMBEDDING_SIZE + N_STATISTICS
        self.mixer = ColumnMixer(n_inputs, self.size, n_layers, dropout)

    def start_fine_tuning(self, *, case: bool, order: bool) -> None:
        """Choose what the features keep. Word vectors stay fixed, as the wide part reads them."""
        self.embeddings.n_trained_rows = self.featurise.hashed_rows
        self.featurise = replace(
            self.featurise, keep_case=case, keep_order=order, compare_columns=not order
        )

    def prepare(self, tables: Sequence[Table]) -> Inputs:
        features = self.featurise(tables)
        arrays = {
            "statistics": features.statistics,
            "positions": features.positions,
            **_packed(features.layout.windows(WINDOW)),
            "lookup": Lookup(features.deep),
        }
        if self.embeddings.n_trained_rows > self.featurise.hashed_rows:
            return Inputs(features.layout, arrays)
        with torch.no_grad():
            known_words = self.embeddings(arrays["lookup"])[KNOWN_WORDS::N_DEEP_KINDS]
        return Inputs(features.layout, arrays, wide_bags(features, known_words.cpu().numpy()))

    def forward(self, inputs: Inputs) -> Tensor:
        vectors: Tensor = self.mixer(**self._mixer_inputs(inputs))
        return vectors

    def export(self) -> Exported:
        example = self.prepare([Table("", [["a"], ["b"]]), Table("", [["c"]])])
        graph = to_onnx(self.mixer, self._mixer_inputs(example), {"grid": 2, "windows": 2})
        features = {k: v for k, v in vars(self.featurise).items() if k != "vocabulary"}
        return Exported(
            {"kind": "fast", "n_layers": self.n_layers, "features": features},
            {"encoder.onnx": graph},
            {"vocabulary": self.featurise.vocabulary},
        )

    def _mixer_inputs(self, inputs: Inputs) -> dict[str, Any]:
        pooled = self.embeddings(inputs.arrays["lookup"]).reshape(len(inputs.layout), -1)
        tensors = {
            name: torch.as_tensor(inputs.arrays[name], device=pooled.device)
            for name in ("statistics", "positions", "grid", "windows", "places")
        }
        return {"inputs": torch.cat([pooled, tensors.pop("statistics")], dim=1), **tensors}


def _packed(windows: list[Ints]) -> dict[str, Ints]:
    """Narrow windows share a line of the grid, so that one wide table does not pad all the rest."""
    sizes = np.array([len(window) for window in windows])
    width, starts, filled = sizes.max(), np.zeros_like(sizes), np.zeros_like(sizes)
    for window in np.argsort(-sizes, kind="stable"):
        line = np.argmax(filled + sizes[window] <= width)
        starts[window] = line * width + filled[line]
        filled[line] += sizes[window]
    places = np.repeat(starts, sizes) + ranks_of(sizes)
    grid = np.zeros((np.count_nonzero(filled), width), np.int64)
    owners = np.full_like(grid, -1)
    grid.flat[places], owners.flat[places] = np.arange(len(places)), owners_of(sizes)
    return {"grid": grid, "windows": owners, "places": places}
