"""Fitting a kernel ridge regression of types to a trained network's vectors."""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch

from watchog.model.arrays import Floats
from watchog.model.kernel_ridge import KernelRidgeHead, keys_of, likeness
from watchog.model.layout import Layout, in_batches
from watchog.table import PAGE, Table
from watchog.training.ensemble import keeps_order
from watchog.training.fitting import KernelRidge, fair_share
from watchog.training.networks.network import Network
from watchog.training.settings import TrainSettings
from watchog.training.targets import examples_of
from watchog.training.views import validation_views

_MOST_EXAMPLES = 9000
"""Fitting takes time with the cube of this."""
_N_DIRECTIONS = 64
_RIDGE = 0.1
_LOGIT_SCALE = 10
_BALANCE_SHARE = 0.3
"""The part of `balance` that applies here, where it scales votes and does not shift logits."""


@torch.no_grad()
def fit_kernel_ridge(
    network: Network, tables: Sequence[Table], settings: TrainSettings
) -> KernelRidgeHead | None:
    """None if no column of the tables has a type."""
    views = [table for table in validation_views(tables, settings) if table.types]
    if not views:
        return None
    views = Random(settings.seed).sample(views, min(len(views), _MOST_EXAMPLES))
    encoder, layout = network.eval().encoder, Layout.of(views)
    vectors = torch.cat([encoder(encoder.prepare(x)) for x in in_batches(views)]).float().numpy()
    examples = examples_of(views, layout, network.tasks)["types"]
    kept = fair_share(examples.targets.argmax(axis=1), _MOST_EXAMPLES)
    rows, targets = examples.rows[0, kept], examples.targets[kept]

    centre = vectors[layout.column != PAGE].mean(axis=0)
    vectors -= centre
    basis, ordered = _basis(vectors[rows]), keeps_order(network.tasks, settings)
    keys = keys_of(vectors @ basis, layout, ordered)[rows]
    targets /= targets.sum(axis=1, keepdims=True)
    counts = targets.sum(axis=0).clip(1)
    targets *= _LOGIT_SCALE * (counts / counts.mean()) ** (-_BALANCE_SHARE * settings.balance)
    votes = KernelRidge(likeness(keys, keys), _RIDGE).coefficients(targets)
    return KernelRidgeHead(centre, np.array(ordered), keys, votes, basis)


def _basis(centred: Floats) -> Floats:
    """The principal directions, half whitened, so that the strongest do not drown the rest."""
    _, spreads, directions = np.linalg.svd(centred, full_matrices=False)
    # A few examples span few directions, and rounding noise must not be scaled up in the others.
    scales = (spreads + 0.05 * spreads[0] + 1e-6) ** -0.5
    return np.ascontiguousarray((directions.T * scales)[:, :_N_DIRECTIONS], np.float32)
