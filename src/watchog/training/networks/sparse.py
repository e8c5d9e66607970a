"""Embedding tables that a step updates only where the batch touched them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.nn import functional

from watchog.model.arrays import Ints, owners_of, run_starts
from watchog.model.features.bags import Bags


@dataclass(frozen=True)
class Lookup:
    """Bags, and their transpose, which a batch that is used again need not sort again."""

    bags: Bags

    @cached_property
    def by_row(self) -> tuple[Ints, Bags]:
        """The distinct ids, and for each a bag of the bags that it is in."""
        keys = np.sort((self.bags.ids.astype(np.int64) << 32) | np.arange(len(self.bags.ids)))
        ids, order = keys >> 32, keys & 0xFFFFFFFF
        starts = np.flatnonzero(run_starts(ids))
        owners = owners_of(np.diff(self.bags.offsets)).astype(np.int32)
        offsets = np.append(starts, len(ids))
        return ids[starts], Bags(owners[order], self.bags.weights[order], offsets)


class SparseTable(nn.Module):
    """An embedding bag trained by row-wise Adagrad.

    Autograd would make a gradient row for every occurrence of a feature. Here it stops at the
    pooled output, and one sparse product turns that into a row for each distinct feature.
    """

    weight: Tensor
    squared_gradients: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight)
        self.register_buffer("squared_gradients", torch.zeros(len(weight)))
        self.n_trained_rows = len(weight)
        self._used: list[tuple[Lookup, Tensor]] = []

    def forward(self, lookup: Lookup) -> Tensor:
        pooled = _pool(lookup.bags, self.weight)
        if torch.is_grad_enabled():
            self._used.append((lookup, pooled.requires_grad_()))
        return pooled

    @torch.no_grad()
    def step(self, rate: float, damping: float, loss_scale: float = 1) -> None:
        """`damping` keeps rows that have seen little gradient from taking full steps.

        `loss_scale` is what the loss was multiplied by. A step that overflowed is skipped.
        """
        used = [(lookup, pooled.grad) for lookup, pooled in self._used if pooled.grad is not None]
        self._used.clear()
        if torch.distributed.is_initialized():
            # Every process applies every process's update, which keeps their tables equal.
            # A pickled tensor remembers its device, which would be another process's GPU.
            used = gather_object([(lookup, gradient.cpu()) for lookup, gradient in used])
        if not used:
            return
        lookups, gradients = zip(*used, strict=True)
        lookup = lookups[0] if len(used) == 1 else Lookup(Bags.joined([x.bags for x in lookups]))
        ids, transposed = lookup.by_row
        rows = torch.as_tensor(ids[ids < self.n_trained_rows], device=self.weight.device)
        pooled_gradient = torch.cat([each.to(self.weight) for each in gradients]).div_(loss_scale)
        gradient = _pool(transposed, pooled_gradient)[: len(rows)]
        squares = torch.linalg.vector_norm(gradient, dim=1).square()
        if not squares.isfinite().all():
            return
        self.squared_gradients[rows] += squares
        step_size = rate * (self.squared_gradients[rows] + damping).rsqrt()
        self.weight.index_add_(0, rows, gradient.mul_(-step_size[:, None]))


def _pool(bags: Bags, weight: Tensor) -> Tensor:
    ids, offsets, weights = (
        torch.as_tensor(array, device=weight.device)
        for array in (bags.ids, bags.offsets.astype(np.int32), bags.weights)
    )
    return functional.embedding_bag(
        ids, weight, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
