"""Label propagation: an example's pseudo-label draws on those of the examples most like it.

A model's own guesses teach it little. Its neighbours' guesses hold what it does not know yet.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse

from watchog.model.arrays import Floats, unit_rows
from watchog.model.features.bags import Bags

_SKETCH_SIZE = 256
_NEIGHBOURS_SHARE = 0.95
_STEPS = 30
_SHARPNESS = 4


def positions(vectors: Floats, bags: Sequence[Bags]) -> Floats:
    """Where rows lie: near each other if their vectors agree, and if they share rare features."""
    parts = [vectors - vectors.mean(axis=0), *([_sketch(Bags.joined(bags))] if bags else [])]
    return np.hstack([unit_rows(part) for part in parts], dtype=np.float32)


def propagate(
    points: Floats, guesses: Floats, known_points: Floats, known: Floats, n_neighbours: int
) -> Floats:
    """Each guess mixed again and again with its neighbours'. The known labels stay as they are."""
    weights = _neighbour_weights(np.vstack([points, known_points]), n_neighbours)[: len(points)]
    mixed = guesses
    for _ in range(_STEPS):
        mixed = guesses + _NEIGHBOURS_SHARE * (weights @ np.vstack([mixed, known]) - guesses)
    return mixed


def sharpen(confidences: Floats, multi_label: bool) -> Floats:
    """Mixing flattens confidences, and a model learns less from flat ones."""
    powers = confidences**_SHARPNESS
    if multi_label:
        return np.asarray(powers / (powers + (1 - confidences) ** _SHARPNESS))
    other = (1 - confidences.sum(axis=1, keepdims=True)) ** _SHARPNESS
    return np.asarray(powers / (powers.sum(axis=1, keepdims=True) + other))


def _neighbour_weights(points: Floats, n_neighbours: int) -> sparse.csr_array:
    """Links in both directions between each point and its nearest, itself included.

    A row's weights add up to 1.
    """
    unit, count = torch.as_tensor(unit_rows(points)), min(n_neighbours, len(points))
    nearest = [(block @ unit.T).topk(count) for block in torch.split(unit, 1024)]
    cosines, columns = (torch.cat(each).ravel().numpy() for each in zip(*nearest, strict=True))
    rows = np.repeat(np.arange(len(points)), count)
    links = sparse.csr_array((cosines.clip(1e-3) ** 3, (rows, columns)), (len(points),) * 2)
    links += links.T
    return sparse.diags_array(1 / links.sum(axis=1)) @ links


def _sketch(bags: Bags) -> Floats:
    """A random projection of the bags, in which a feature counts by its rarity."""
    matrix = sparse.csr_array((bags.weights, bags.ids, bags.offsets))
    n_bags, n_features = matrix.shape
    counts, rng = np.bincount(bags.ids), np.random.default_rng(0)
    # A feature that occurs once links nothing.
    weights = np.log(n_bags / counts.clip(1, n_bags)) * (counts > 1)
    weights *= rng.choice([-1, 1], n_features)
    places = np.arange(n_features), rng.integers(_SKETCH_SIZE, size=n_features)
    return np.asarray((matrix @ sparse.csr_array((weights, places))).toarray())
