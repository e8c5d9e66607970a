"""The fast encoder's deep part: embedding bags and statistics, an MLP, attention across columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from watchog.model.arrays import Ints, owners_of, ranks_of
from watchog.model.encoders.fast import WINDOW, wide_features
from watchog.model.features import KNOWN_WORDS, N_DEEP_KINDS, NGRAMS, Featuriser
from watchog.model.features.statistics import N_STATISTICS
from watchog.table import Table
from watchog.training.lexicon import learn_lexicon
from watchog.training.networks import Encoder, Exported, Inputs
from watchog.training.networks.onnx import to_onnx
from watchog.training.networks.sparse import Lookup, SparseTable

EMBEDDING_SIZE = 128
HASHED_ROWS = 98_304
VECTOR_SIZE = 256
_INITIAL_SCALE = 0.1
N_HEADS = 4
N_POSITIONS = 24
FURTHEST_OFFSET = 4


class FastEncoder(Encoder):
    size = VECTOR_SIZE
    bag_dropout = 0.0

    def __init__(self, featurise: Featuriser, n_layers: int, dropout: float) -> None:
        super().__init__()
        self.featurise, self.n_layers = featurise, n_layers
        n_rows = featurise.hashed_rows + len(featurise.vocabulary)
        self.embeddings = SparseTable(torch.randn(n_rows, EMBEDDING_SIZE) * _INITIAL_SCALE)
        n_inputs = N_DEEP_KINDS * EMBEDDING_SIZE + N_STATISTICS
        self.mixer = ColumnMixer(n_inputs, self.size, n_layers, dropout)

    def start_fine_tuning(
        self, tables: Sequence[Table], *, case: bool, order: bool, bag_dropout: float
    ) -> None:
        """Choose what the features keep. Word vectors stay fixed, as the wide part reads them."""
        self.embeddings.n_trained_rows, self.bag_dropout = self.featurise.hashed_rows, bag_dropout
        self.featurise = replace(
            self.featurise, keep_case=case, keep_order=order, compare_columns=not order
        )
        if not self.featurise.lexicon:
            self.featurise = replace(self.featurise, lexicon=learn_lexicon(tables).text())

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
        wide = wide_features(features, known_words.cpu().numpy())
        return Inputs(features.layout, arrays, wide.bags())

    def forward(self, inputs: Inputs) -> Tensor:
        vectors: Tensor = self.mixer(**self._mixer_inputs(inputs))
        return vectors

    def export(self) -> Exported:
        example = self.prepare([Table("", [["a"], ["b"]]), Table("", [["c"]])])
        graph = to_onnx(
            self.mixer, self._mixer_inputs(example), {"grid": (0, 1), "windows": (0, 1)}
        )
        features = {k: v for k, v in vars(self.featurise).items() if k != "vocabulary"}
        return Exported(
            {"kind": "fast", "n_layers": self.n_layers, "features": features},
            {"encoder.onnx": graph},
            {"vocabulary": self.featurise.vocabulary},
        )

    def _mixer_inputs(self, inputs: Inputs) -> dict[str, Any]:
        pooled = self.embeddings(inputs.arrays["lookup"]).reshape(-1, N_DEEP_KINDS, EMBEDDING_SIZE)
        if self.training and self.bag_dropout:
            # Hashed features are easily memorised, where word vectors carry over to new tables.
            is_kept = torch.rand_like(pooled[..., :1]) >= self.bag_dropout
            is_kept[:, :NGRAMS] = True
            pooled = pooled * is_kept
        pooled = pooled.flatten(1)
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


class ColumnMixer(nn.Module):
    def __init__(self, n_inputs: int, size: int, n_layers: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Linear(n_inputs, size)
        self.position = nn.Embedding(N_POSITIONS, size)
        nn.init.zeros_(self.position.weight)
        self.own = _FeedForward(size, dropout)
        self.layers = nn.ModuleList(_ContextLayer(size, dropout) for _ in range(n_layers))
        self.norm = nn.LayerNorm(size)
        self.dropout = _Dropout(dropout)

    def forward(
        self, inputs: Tensor, positions: Tensor, grid: Tensor, windows: Tensor, places: Tensor
    ) -> Tensor:
        """Rows stay flat, so that padding costs nothing outside attention.

        A line of `grid` holds the rows of one or more windows, and `windows` tells those apart.
        `places` is where each row is in the grid.
        """
        rows = self.project(self.dropout(inputs))
        rows = self.own(rows + self.position(positions.clamp(max=N_POSITIONS - 1)))
        apart = (windows[:, None, :, None] != windows[:, None, None, :]).to(rows.dtype) * -1e4
        offsets = positions[grid][:, None, :] - positions[grid][:, :, None]
        offsets = offsets.clamp(-FURTHEST_OFFSET, FURTHEST_OFFSET) + FURTHEST_OFFSET
        for layer in self.layers:
            rows = layer(rows, grid, places, offsets, apart)
        vectors: Tensor = self.norm(rows)
        return vectors


class _Dropout(nn.Dropout):
    """Takes eight choices from each random number. On a CPU, drawing them is dropout's cost."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p):
            return input
        numbers = input.new_empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        choices = numbers.view(torch.uint8)[: input.numel()].view(input.shape)
        n_dropped = min(round(256 * self.p), 255)
        return input * (choices >= n_dropped).to(input.dtype).mul_(256 / (256 - n_dropped))


class _FeedForward(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, size),
            nn.ReLU(),
            _Dropout(dropout),
            nn.Linear(size, size),
        )

    def forward(self, rows: Tensor) -> Tensor:
        return torch.add(rows, self.layers(rows))


class _ContextLayer(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.size = size
        self.norm = nn.LayerNorm(size)
        self.query_key_value = nn.Linear(size, 3 * size)
        # Where column order counts, each head starts out preferring one nearby offset.
        preferred = torch.tensor([-1, 1, -2, 2]) + FURTHEST_OFFSET
        bias = 2.0 * nn.functional.one_hot(preferred, 2 * FURTHEST_OFFSET + 1).T
        self.offset_bias = nn.Parameter(bias.contiguous())
        self.merge = nn.Sequential(nn.Linear(size, size), _Dropout(dropout))
        self.feed_forward = _FeedForward(size, dropout)

    def forward(
        self, rows: Tensor, grid: Tensor, places: Tensor, offsets: Tensor, apart: Tensor
    ) -> Tensor:
        head_size = self.size // N_HEADS
        lines = self.query_key_value(self.norm(rows)).index_select(0, grid.reshape(-1))
        lines = lines.reshape(-1, grid.shape[1], 3, N_HEADS, head_size)
        query, key, value = lines.permute(2, 0, 3, 1, 4).unbind(0)
        scores = query @ key.transpose(2, 3) * head_size**-0.5 + apart
        scores = scores + nn.functional.embedding(offsets, self.offset_bias).permute(0, 3, 1, 2)
        context = (scores.softmax(-1) @ value).transpose(1, 2).reshape(-1, self.size)
        mixed: Tensor = self.feed_forward(rows + self.merge(context.index_select(0, places)))
        return mixed
