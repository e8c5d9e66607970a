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
