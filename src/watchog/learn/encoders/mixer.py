"""The fast encoder's dense layers: an MLP for each column, then attention across columns."""

import torch
from torch import Tensor, nn

N_HEADS = 4
N_POSITIONS = 24
FURTHEST_OFFSET = 4


class ColumnMixer(nn.Module):
    def __init__(self, n_inputs: int, size: int, n_layers: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Linear(n_inputs, size)
        self.position = nn.Embedding(N_POSITIONS, size)
        nn.init.zeros_(self.position.weight)
        self.own = _FeedForward(size, dropout)
        self.layers = nn.ModuleList(_ContextLayer(size, dropout) for _ in range(n_layers))
        self.norm = nn.LayerNorm(size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs: Tensor, positions: Tensor, grid: Tensor, places: Tensor) -> Tensor:
        """Rows stay flat, so that padding costs nothing outside attention.

        `grid` holds each window's rows, padded with -1; `places` is where each row is in it.
        """
        rows = self.project(self.dropout(inputs))
        rows = self.own(rows + self.position(positions.clamp(max=N_POSITIONS - 1)))
        padding = (grid < 0).to(rows.dtype)[:, None, None, :] * -1e4
        grid = grid.clamp(min=0)
        offsets = positions[grid][:, None, :] - positions[grid][:, :, None]
        offsets = offsets.clamp(-FURTHEST_OFFSET, FURTHEST_OFFSET) + FURTHEST_OFFSET
        for layer in self.layers:
            rows = layer(rows, grid, places, offsets, padding)
        vectors: Tensor = self.norm(rows)
        return vectors


class _FeedForward(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, size),
            nn.ReLU(),
            nn.Dropout(dropout),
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
        self.merge = nn.Sequential(nn.Linear(size, size), nn.Dropout(dropout))
        self.feed_forward = _FeedForward(size, dropout)

    def forward(
        self, rows: Tensor, grid: Tensor, places: Tensor, offsets: Tensor, padding: Tensor
    ) -> Tensor:
        head_size = self.size // N_HEADS
        windows = self.query_key_value(self.norm(rows)).index_select(0, grid.reshape(-1))
        windows = windows.reshape(-1, grid.shape[1], 3, N_HEADS, head_size)
        query, key, value = windows.permute(2, 0, 3, 1, 4).unbind(0)
        scores = query @ key.transpose(2, 3) * head_size**-0.5 + padding
        scores = scores + nn.functional.embedding(offsets, self.offset_bias).permute(0, 3, 1, 2)
        context = (scores.softmax(-1) @ value).transpose(1, 2).reshape(-1, self.size)
        mixed: Tensor = self.feed_forward(rows + self.merge(context.index_select(0, places)))
        return mixed
