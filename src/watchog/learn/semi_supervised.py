"""Algorithm 2: fine-tuning that also learns from unlabelled tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from random import Random

import torch
from torch import Tensor

from watchog.errors import UsageError
from watchog.learn.augment import compose, some_neighbours
from watchog.learn.calibrate import calibrate, uncalibrated
from watchog.learn.loop import Objective
from watchog.learn.network import Batch
from watchog.learn.processes import own_share
from watchog.learn.pseudo_labels import PseudoLabels, class_thresholds, unlabelled_loss
from watchog.learn.supervised import Supervised
from watchog.model.task import Task
from watchog.table import OTHER, Relation, Table

_MOST_SUPERVISED_ROUNDS = 4
"""The epochs that come before pseudo-labels, which would be noise at first."""
_MOST_PAIRS = 12


@dataclass(frozen=True)
class MixedBatch:
    labelled: Batch
    unlabelled: Batch | None = None
    pseudo_labels: dict[str, PseudoLabels] | None = None


class SemiSupervised(Objective):
    def __init__(self, supervised: Supervised, unlabelled: Sequence[Table]) -> None:
        super().__init__()
        self.supervised, self.unlabelled = supervised, unlabelled
        self.settings = supervised.settings
        self.name, self.n_rounds = supervised.name, supervised.n_rounds
        self.steps_per_round = supervised.steps_per_round
        self.first_full_round = min(self.n_rounds // 3, _MOST_SUPERVISED_ROUNDS)
        if {"drop_col", "drop_num_col"} & set(self.settings.unlabelled_augmentations):
            raise UsageError("The two views of an unlabelled table must keep all its columns.")
        self._augment = compose(self.settings.unlabelled_augmentations)

    def batches(self, round_: int) -> Iterator[MixedBatch]:
        """The model labels an epoch's tables before it learns from any, or it chases itself."""
        labelled = self.supervised.batches(round_)
        if round_ < self.first_full_round:
            yield from map(MixedBatch, labelled)
            return
        rng = Random(f"{self.settings.seed} {round_}")
        size = min(self.settings.unlabelled_ratio * self.settings.batch_size, len(self.unlabelled))
        parts = [
            own_share([self._first_view(table, rng) for table in rng.sample(self.unlabelled, size)])
            or [Table("", [])]
            for _ in range(self.steps_per_round)
        ]
        for batch, tables, labels in zip(labelled, parts, self._pseudo_labels(parts), strict=True):
            views = [self._second_view(table, rng) for table in tables]
            yield MixedBatch(batch, self.supervised.network.prepare(views), labels)

    def forward(self, batch: MixedBatch) -> Tensor:
        """Equation 9. Both parts together label one view, and the deep part learns on the other.

        The wide part would only memorise the pseudo-labels, mistakes included.
        """
        total: Tensor = self.supervised(batch.labelled)
        if not batch.pseudo_labels:
            return total
        logits = self.supervised.network(batch.unlabelled)
        for name, labels in batch.pseudo_labels.items():
            if examples := batch.labelled.examples.get(name):
                # The labelled loss is a sum over its examples, so this mean is scaled to match.
                weight = self.settings.unlabelled_weight * len(examples.targets)
                total = total + weight * unlabelled_loss(labels, logits[name][0], self.settings)
        return total

    def validation_loss(self) -> float | None:
        return self.supervised.validation_loss()

    @torch.no_grad()
    def _pseudo_labels(self, parts: list[Sequence[Table]]) -> list[dict[str, PseudoLabels]]:
        network = self.supervised.network.eval()
        teachers = self._calibrated_tasks()
        outputs = [network(network.prepare(tables)) for tables in parts]
        network.train()
        labels: list[dict[str, PseudoLabels]] = [{} for _ in parts]
        for name, task in teachers.items():
            confidences = {
                part: torch.tensor(
                    task.confidences([z.cpu().numpy() for z in logits[name]])
                ).float()
                for part, logits in enumerate(outputs)
                if name in logits
            }
            if confidences:
                thresholds = class_thresholds(
                    torch.cat(list(confidences.values())), task.multi_label, self.settings
                )
                for part, found in confidences.items():
                    labels[part][name] = PseudoLabels(found, thresholds, task.multi_label)
        return labels

    def _calibrated_tasks(self) -> dict[str, Task]:
        network, validation = self.supervised.network, self.supervised.validation_logits()
        return {
            name: calibrate(task, *validation[name])[0]
            if name in validation
            else uncalibrated(task, 1 + (name in network.wide))
            for name, task in network.tasks.items()
        }

    def _first_view(self, table: Table, rng: Random) -> Table:
        """The table with a mark on each column and pair to ask about, in place of any labels."""
        table = some_neighbours(table, rng)
        pairs = list(permutations(range(len(table.columns)), 2))
        pairs = rng.sample(pairs, min(len(pairs), _MOST_PAIRS))
        return replace(
            table,
            headers=table.headers if self.settings.headers else None,
            types={column: [OTHER] for column in range(len(table.columns))},
            relations=[Relation(*pair, OTHER) for pair in pairs],
            possible_types={},
            unrelated=[],
            evidence=[],
        )

    def _second_view(self, table: Table, rng: Random) -> Table:
        view = self._augment(table, rng)
        return view.without_headers() if rng.random() < self.settings.hidden_header_share else view
