"""Label propagation: an example's pseudo-label draws on those of the examples most like it.

A model's own guesses teach it little. Its neighbours' guesses hold what it does not know yet.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from scipy import sparse

from watchog.model.arrays import Floats, Ints, offsets_of, unit_rows
from watchog.model.features.bags import Bags
from watchog.model.layout import in_batches
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.loop import from_main_process, this_process
from watchog.training.networks.network import Batch
from watchog.training.semi_supervised import Parts, PseudoLabelled, SemiSupervised
from watchog.training.supervised import Supervised

_SKETCH_SIZE = 1024
"""With fewer numbers, features collide so often that unlike columns become neighbours."""
_NEIGHBOURS_SHARE = 0.95
_STEPS = 30
_SHARPNESS = 4
_MOST_IN_A_GRAPH = 12_000
"""Labels are propagated among this many examples at a time, so that cost stays linear."""
_MOST_KNOWN_TABLES = 1000


class LabelPropagation(SemiSupervised):
    """Algorithm 2 for a model that is already trained, with its predictions propagated.

    They are made once: propagating them anew each epoch gains nothing.
    """

    starts_trained = True

    def __init__(self, supervised: Supervised, unlabelled: Sequence[Table]) -> None:
        super().__init__(supervised, unlabelled)
        self.name, self.first_full_round = f"{supervised.name} on unlabelled tables", 0
        self.to(this_process().device)
        n_known = min(len(supervised.tables), _MOST_KNOWN_TABLES)
        known = Random(self.settings.seed).sample(supervised.tables, n_known)
        known = known if self.settings.headers else [table.without_headers() for table in known]
        batches = [supervised.network.prepare(tables) for tables in in_batches(known)]

        parts = self.sample(self.n_rounds * self.steps_per_round, 0)
        n_examples = sum(len(t.types) + len(t.relations) for part in parts for t in part)
        # Each process has graphs of its own tables, and all must have equally many.
        n = from_main_process(lambda: min(n_examples // _MOST_IN_A_GRAPH + 1, len(parts)))
        self._fixed = [each for i in range(n) for each in self._propagated(parts[i::n], batches)]

    def pseudo_labelled(self, round_: int) -> list[PseudoLabelled]:
        return self._fixed

    def _propagated(self, parts: Parts, known: list[Batch]) -> list[PseudoLabelled]:
        network, improved = self.supervised.network, {}
        batches = self.first_views(parts, 0)
        predicted, vectors = self.predict(batches + known)
        points = positions(vectors, [batch.wide.bags for batch in batches + known if batch.wide])
        for name, confidences in predicted.items():
            task = network.tasks[name]
            truth = _truth(known, name, task)
            if count := len(confidences) - len(truth):
                # A pair lies where its subject and its object do.
                at = np.hstack(list(points[_example_rows(batches + known, name)]))
                neighbours = self.settings.unlabelled_neighbours
                spread = propagate(at[:count], confidences[:count], at[count:], truth, neighbours)
                improved[name] = sharpen(spread, task.multi_label)
        return self.with_thresholds(parts, batches, improved)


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


def _example_rows(batches: Sequence[Batch], name: str) -> Ints:
    """The task's examples, with rows counted through all the batches."""
    starts = offsets_of(np.array([len(batch.inputs.layout) for batch in batches]))
    pairs = zip(batches, starts, strict=False)
    return np.hstack([b.examples[name].rows + start for b, start in pairs if name in b.examples])


def _truth(batches: Sequence[Batch], name: str, task: Task) -> Floats:
    """The labelled examples' targets, as confidences."""
    found = [batch.examples[name].targets for batch in batches if name in batch.examples]
    targets = np.vstack([np.zeros((0, len(task.labels) + 1)), *found])
    totals = 1 if task.multi_label else targets.sum(axis=1, keepdims=True)
    return np.asarray(targets[:, :-1] / totals)
