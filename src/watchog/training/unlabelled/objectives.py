"""Fine-tuning that also learns from unlabelled tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from random import Random

from torch import Tensor

from watchog.table import OTHER, Relation, Table
from watchog.training.augment import compose, some_neighbours
from watchog.training.loop import Objective
from watchog.training.networks.network import Batch
from watchog.training.processes import own_share, this_process
from watchog.training.supervised import Supervised
from watchog.training.unlabelled.pseudo_labels import PseudoLabels, unlabelled_loss
from watchog.training.unlabelled.teacher import Guessed, guess_labels

_MOST_SUPERVISED_ROUNDS = 4
"""The epochs that come before pseudo-labels, which would be noise at first."""
_MOST_PAIRS = 12
_MOST_IN_A_GRAPH = 12_000
"""Labels are propagated among this many examples at a time, so that cost stays linear."""


@dataclass(frozen=True)
class MixedBatch:
    labelled: Batch
    unlabelled: Batch | None = None
    pseudo_labels: dict[str, PseudoLabels] | None = None


class SemiSupervised(Objective):
    """Algorithm 2: the model labels one view of each table, and learns on another."""

    def __init__(self, supervised: Supervised, unlabelled: Sequence[Table]) -> None:
        super().__init__()
        self.supervised, self.unlabelled = supervised, unlabelled
        self.settings = supervised.settings
        self.name, self.n_rounds = supervised.name, supervised.n_rounds
        self.steps_per_round = supervised.steps_per_round
        self.first_full_round = min(self.n_rounds // 3, _MOST_SUPERVISED_ROUNDS)
        self._augment = compose(self.settings.unlabelled_augmentations)

    def batches(self, round_: int) -> Iterator[MixedBatch]:
        labelled = self.supervised.batches(round_)
        if round_ < self.first_full_round:
            yield from map(MixedBatch, labelled)
            return
        rng, guessed = Random(f"{self.settings.seed} {round_}"), self._guesses(round_)
        for step, batch in enumerate(labelled, start=round_ * self.steps_per_round):
            tables, labels = guessed[step % len(guessed)]
            views = [self._second_view(table, rng) for table in tables]
            yield MixedBatch(batch, self.supervised.network.prepare(views), labels)

    def forward(self, batch: MixedBatch) -> Tensor:
        """Equation 9. Only the deep part learns from pseudo-labels.

        The wide part would memorise them, mistakes included.
        """
        total: Tensor = self.supervised(batch.labelled)
        if not batch.pseudo_labels:
            return total
        logits = self.supervised.network(batch.unlabelled).logits
        for name, labels in batch.pseudo_labels.items():
            if examples := batch.labelled.examples.get(name):
                # The labelled loss is a sum over its examples, so this mean is scaled to match.
                weight = self.settings.unlabelled_weight * len(examples.targets)
                total = total + weight * unlabelled_loss(labels, logits[name][0], self.settings)
        return total

    def validation_loss(self) -> float | None:
        return self.supervised.validation_loss()

    def _guesses(self, round_: int) -> list[Guessed]:
        """The model labels an epoch's tables before it learns from any, or it chases itself."""
        return guess_labels(self.supervised, [self._first_views(self.steps_per_round, round_)])

    def _first_views(self, n_steps: int, round_: int) -> list[Sequence[Table]]:
        """A part for each step, or fewer where the tables run out."""
        rng = Random(f"{self.settings.seed} {round_} first")
        size = self.settings.unlabelled_ratio * self.settings.batch_size
        sample = rng.sample(self.unlabelled, min(n_steps * size, len(self.unlabelled)))
        marked, n_parts = [self._marked(t, rng) for t in sample], math.ceil(len(sample) / size)
        return [own_share(marked[part::n_parts]) or [Table("", [])] for part in range(n_parts)]

    def _marked(self, table: Table, rng: Random) -> Table:
        """The table with a mark on each column and pair to ask about, in place of any labels."""
        table, tasks = some_neighbours(table, rng), self.supervised.network.tasks
        columns = range(len(table.columns))
        pairs = list(permutations(columns, 2)) if "relations" in tasks else []
        pairs = rng.sample(pairs, min(len(pairs), _MOST_PAIRS))
        return Table(
            table.id,
            table.columns,
            table.headers if self.settings.headers else None,
            types={column: [OTHER] for column in columns} if "types" in tasks else {},
            relations=[Relation(*pair, OTHER) for pair in pairs],
            context=table.context,
        )

    def _second_view(self, table: Table, rng: Random) -> Table:
        view = self._augment(table, rng)
        return view.without_headers() if rng.random() < self.settings.hidden_header_share else view


class Student(SemiSupervised):
    """A trained model learns on from its own guesses, as label propagation has improved them.

    They are made once: propagating them anew each epoch gains nothing.
    """

    starts_trained = True

    def __init__(self, supervised: Supervised, unlabelled: Sequence[Table]) -> None:
        super().__init__(supervised, unlabelled)
        self.name, self.first_full_round = f"{supervised.name} on unlabelled tables", 0
        self.to(this_process().device)
        parts = self._first_views(self.n_rounds * self.steps_per_round, 0)
        n_examples = sum(len(t.types) + len(t.relations) for part in parts for t in part)
        n_graphs = min(n_examples // _MOST_IN_A_GRAPH + 1, len(parts))
        self._fixed = guess_labels(supervised, [parts[i::n_graphs] for i in range(n_graphs)])

    def _guesses(self, round_: int) -> list[Guessed]:
        return self._fixed
