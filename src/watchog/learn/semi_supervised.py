"""Algorithm 2: fine-tuning that also learns from unlabelled tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from random import Random

import torch
from torch import Tensor

from watchog.errors import UsageError
from watchog.learn import losses
from watchog.learn.augment import compose, some_neighbours
from watchog.learn.calibrate import calibrate, uncalibrated
from watchog.learn.loop import Objective
from watchog.learn.network import Batch
from watchog.learn.processes import own_share
from watchog.learn.supervised import Supervised
from watchog.model.task import Task
from watchog.table import OTHER, Relation, Table

_SUPERVISED_SHARE = 0.25
"""The share of epochs that come before pseudo-labels, which would be noise at first."""
_MOST_PAIRS = 12


@dataclass(frozen=True)
class MixedBatch:
    labelled: Batch
    views: tuple[Batch, Batch] | None


class SemiSupervised(Objective):
    def __init__(self, supervised: Supervised, unlabelled: Sequence[Table]) -> None:
        super().__init__()
        self.supervised, self.unlabelled = supervised, unlabelled
        self.settings = supervised.settings
        self.name, self.n_rounds = supervised.name, supervised.n_rounds
        self.steps_per_round = supervised.steps_per_round
        names = self.settings.unlabelled_augmentations
        if {"drop_col", "drop_num_col"} & set(names):
            raise UsageError("The two views of an unlabelled table must keep all its columns.")
        self._augment = compose(names)
        self._teachers: dict[str, Task] = {}
        self._counts: dict[str, Tensor] = {}

    def batches(self, round_: int) -> Iterator[MixedBatch]:
        is_due = round_ >= int(self.n_rounds * _SUPERVISED_SHARE)
        if is_due:
            self._start_round()
        size = self.settings.unlabelled_ratio * self.settings.batch_size
        for step, labelled in enumerate(self.supervised.batches(round_)):
            rng = Random(f"{self.settings.seed} {round_} {step}")
            tables = own_share(rng.sample(self.unlabelled, min(size, len(self.unlabelled))))
            yield MixedBatch(labelled, self._views(tables, rng) if is_due and tables else None)

    def forward(self, batch: MixedBatch) -> Tensor:
        """Equation 9. The members' calibrated consensus on one view teaches each on the other."""
        total: Tensor = self.supervised(batch.labelled)
        if batch.views is None:
            return total
        network = self.supervised.network
        with torch.no_grad():
            first = network.eval()(batch.views[0])
        second = network.train()(batch.views[1])
        for name in batch.views[0].examples.keys() & batch.labelled.examples.keys():
            teacher = self._teachers[name]
            confidences = teacher.confidences([member.cpu().numpy() for member in first[name]])
            loss = self._unlabelled_loss(name, torch.tensor(confidences).to(total), second[name])
            # The labelled loss is a sum over its examples, so this mean is scaled to match.
            n_labelled = len(batch.labelled.examples[name].targets)
            total = total + self.settings.unlabelled_weight * n_labelled * loss / len(confidences)
        return total

    def validation_loss(self) -> float | None:
        return self.supervised.validation_loss()

    def _unlabelled_loss(self, name: str, confidences: Tensor, members: list[Tensor]) -> Tensor:
        is_multi_label, threshold = (
            self._teachers[name].multi_label,
            self.settings.unlabelled_threshold,
        )
        if is_multi_label:
            # Each label is a choice of its own between that label and `other`.
            first = torch.stack([confidences, 1 - confidences], dim=2).flatten(0, 1)
            members = [
                torch.stack([z[:, :-1], z[:, -1:].expand_as(confidences)], dim=2).flatten(0, 1)
                for z in members
            ]
            predicted = confidences > 0.5
        else:
            first = torch.cat([confidences, (1 - confidences.sum(1, keepdim=True)).relu()], dim=1)
            predicted = (first == first.max(dim=1, keepdim=True).values)[:, :-1]
        self._counts[name] = self._counts.get(name, 0) + predicted.sum(dim=0)
        # `other` is no class to even out, so it keeps the full threshold.
        proportions = losses.class_proportions(self._counts[name])
        if is_multi_label:
            proportions = proportions.repeat(len(confidences))[:, None]
        thresholds = threshold * torch.nn.functional.pad(proportions, (0, 1), value=1)

        def loss(logits: Tensor) -> Tensor:
            match self.settings.unlabelled_method:
                case "consistency":
                    return losses.consistency_loss(first, logits.softmax(dim=1))
                case "fixed":
                    return losses.hard_pseudo_label_loss(first, logits, threshold)
                case "balanced":
                    return losses.soft_pseudo_label_loss(first, logits, thresholds)

        return torch.stack([loss(member).sum() for member in members]).sum()

    def _start_round(self) -> None:
        network = self.supervised.network.eval()
        validation = self.supervised.validation_logits()
        network.train()
        self._counts = {}
        self._teachers = {
            name: calibrate(task, *validation[name])[0]
            if name in validation
            else uncalibrated(task, 1 + (name in network.wide))
            for name, task in network.tasks.items()
        }

    def _views(self, tables: Sequence[Table], rng: Random) -> tuple[Batch, Batch]:
        """The same columns and pairs as they are, and augmented."""
        first, second = [], []
        for table in tables:
            table = _with_questions(table, rng)
            first.append(table if self.settings.headers else table.without_headers())
            view = self._augment(first[-1], rng)
            hides_headers = rng.random() < self.settings.hidden_header_share
            second.append(view.without_headers() if hides_headers else view)
        prepare = self.supervised.network.prepare
        return prepare(first), prepare(second)


def _with_questions(table: Table, rng: Random) -> Table:
    """Mark the columns and pairs to ask about, in place of any labels that the table has."""
    table = some_neighbours(table, rng)
    pairs = list(permutations(range(len(table.columns)), 2))
    return replace(
        table,
        types={column: [OTHER] for column in range(len(table.columns))},
        relations=[
            Relation(*pair, OTHER) for pair in rng.sample(pairs, min(len(pairs), _MOST_PAIRS))
        ],
        possible_types={},
        unrelated=[],
        evidence=[],
    )
