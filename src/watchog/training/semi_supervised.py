"""Algorithm 2 of the Watchog paper: fine-tuning that learns from unlabelled tables as well.

1  Initialise the model M from the encoder         ensemble.new_members
2  For each epoch,                                 SemiSupervised.batches
3      for each of a sample of unlabelled examples,
4          record what M predicts;                 SemiSupervised.predict
5      for each class,
6          find its proportion by Equation 7;      class_thresholds
7      take the loss of Equations 8, 6 and 9,      SemiSupervised.forward
       and back-propagate.                         loop.fit
8  Return M
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from watchog.model.arrays import Floats
from watchog.table import OTHER, Relation, Table
from watchog.training.augment import compose, some_neighbours
from watchog.training.loop import Objective, from_all_processes, own_share
from watchog.training.networks.network import Batch
from watchog.training.settings import TrainSettings
from watchog.training.supervised import Supervised
from watchog.training.validation import answers_of, calibrated_tasks

_MOST_PAIRS = 12

type Parts = Sequence[Sequence[Table]]
"""The unlabelled tables of each step."""


@dataclass(frozen=True)
class PseudoLabels:
    confidences: Tensor
    """What the model made of the first view, for each example and label."""
    thresholds: Tensor
    """τ · prop(c), for each label."""
    multi_label: bool


class PseudoLabelled(NamedTuple):
    tables: Sequence[Table]
    labels: dict[str, PseudoLabels]
    """For each task that the tables have examples of."""


@dataclass(frozen=True)
class MixedBatch:
    labelled: Batch
    unlabelled: Batch | None = None
    pseudo_labels: dict[str, PseudoLabels] | None = None


class SemiSupervised(Objective):
    """The model labels one view of each table, and learns on another."""

    def __init__(self, supervised: Supervised, unlabelled: Sequence[Table]) -> None:
        super().__init__()
        self.supervised, self.unlabelled = supervised, unlabelled
        self.settings = supervised.settings
        self.name, self.n_rounds = supervised.name, supervised.n_rounds
        self.steps_per_round = supervised.steps_per_round
        self.first_full_round = min(self.n_rounds // 3, self.settings.supervised_epochs)
        self._augment = compose(self.settings.unlabelled_augmentations)

    def batches(self, round_: int) -> Iterator[MixedBatch]:
        """Line 2: each labelled batch, beside second views of pseudo-labelled tables."""
        labelled = self.supervised.batches(round_)
        if round_ < self.first_full_round:
            yield from map(MixedBatch, labelled)
            return
        rng, parts = Random(f"{self.settings.seed} {round_}"), self.pseudo_labelled(round_)
        for step, batch in enumerate(labelled, start=round_ * self.steps_per_round):
            tables, labels = parts[step % len(parts)]
            views = [self._second_view(table, rng) for table in tables]
            yield MixedBatch(batch, self.supervised.network.prepare(views), labels)

    def pseudo_labelled(self, round_: int) -> list[PseudoLabelled]:
        """Lines 3 to 6. All are labelled before any is learnt from, or the model chases itself."""
        parts = self.sample(self.steps_per_round, round_)
        batches = self.first_views(parts, round_)
        return self.with_thresholds(parts, batches, self.predict(batches)[0])

    def sample(self, n_steps: int, round_: int) -> Parts:
        """Line 3: μ unlabelled tables for each labelled one, or fewer where they run out."""
        rng = Random(f"{self.settings.seed} {round_} first")
        size = self.settings.unlabelled_ratio * self.settings.batch_size
        sample = rng.sample(self.unlabelled, min(n_steps * size, len(self.unlabelled)))
        marked, n_parts = [self._marked(t, rng) for t in sample], math.ceil(len(sample) / size)
        return [own_share(marked[part::n_parts]) or [Table("", [])] for part in range(n_parts)]

    def first_views(self, parts: Parts, round_: int) -> list[Batch]:
        """The views that get the pseudo-labels."""
        if self.settings.augment_first_view:
            rng = Random(f"{self.settings.seed} {round_} first view")
            parts = [[self._augment(table, rng) for table in tables] for tables in parts]
        return [self.supervised.network.prepare(tables) for tables in parts]

    @torch.no_grad()
    def predict(self, batches: Sequence[Batch]) -> tuple[dict[str, Floats], Floats]:
        """Line 4: each task's confidences for all its examples; and the rows' vectors."""
        network = self.supervised.network.eval()
        tasks = calibrated_tasks([network], answers_of([self.supervised.validation]))
        outputs = [network(batch) for batch in batches]
        network.train()
        confidences = {}
        for name, task in tasks.items():
            if by_batch := [output.logits[name] for output in outputs if name in output.logits]:
                logits = [torch.cat(each).cpu().numpy() for each in zip(*by_batch, strict=True)]
                confidences[name] = task.confidences(logits)
        return confidences, torch.cat([output.vectors for output in outputs]).float().cpu().numpy()

    def with_thresholds(
        self, parts: Parts, batches: Sequence[Batch], predicted: dict[str, Floats]
    ) -> list[PseudoLabelled]:
        """Lines 5 and 6: thresholds from all the predictions, which go back to their parts."""
        labelled = [PseudoLabelled(tables, {}) for tables in parts]
        for name, task in self.supervised.network.tasks.items():
            # A process with no examples of a task must still take part in the exchange.
            each = predicted.get(name, np.zeros((0, len(task.labels))))
            confidences = torch.tensor(each, dtype=torch.float32)
            everyones = from_all_processes(confidences)
            thresholds = class_thresholds(everyones, task.multi_label, self.settings)
            sizes = [len(x.examples[name].targets) if name in x.examples else 0 for x in batches]
            for part, own in zip(labelled, torch.split(confidences, sizes), strict=True):
                if len(own):
                    part.labels[name] = PseudoLabels(own, thresholds, task.multi_label)
        return labelled

    def forward(self, batch: MixedBatch) -> Tensor:
        """Line 7, Equation 9: the labelled loss, plus λ times the unlabelled one.

        Only the deep part learns from pseudo-labels: the wide part would memorise their mistakes.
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
            name=table.name,
        )

    def _second_view(self, table: Table, rng: Random) -> Table:
        view = self._augment(table, rng)
        return view.without_headers() if rng.random() < self.settings.hidden_header_share else view


def class_thresholds(confidences: Tensor, multi_label: bool, settings: TrainSettings) -> Tensor:
    """τ · prop(c) for each label, so that a rarely predicted one needs less confidence."""
    if multi_label:
        counts = (confidences > 0.5).sum(dim=0)
    else:
        counts = (
            _with_other(confidences).argmax(dim=1).bincount(minlength=confidences.shape[1] + 1)[:-1]
        )
    return settings.unlabelled_threshold * class_proportions(counts)


def class_proportions(counts: Tensor) -> Tensor:
    """Equation 7: how often each class is predicted, relative to the commonest."""
    return counts / counts.max().clamp(min=1)


def unlabelled_loss(labels: PseudoLabels, logits: Tensor, settings: TrainSettings) -> Tensor:
    """The mean loss of the second view's logits, by Equation 4, 5 or 6."""
    confidences, thresholds = labels.confidences.to(logits), labels.thresholds.to(logits)
    n_examples, full = len(confidences), settings.unlabelled_threshold
    if labels.multi_label:
        # Each label is a choice of its own, between that label and `other`.
        own, other = logits[:, :-1], logits[:, -1:]
        logits = torch.stack([own, other.expand_as(own)], dim=2).reshape(-1, 2)
        confidences, thresholds = confidences.reshape(-1, 1), thresholds.repeat(n_examples)[:, None]
    first = _with_other(confidences)
    match settings.unlabelled_method:
        case "consistency":
            each = consistency_loss(first, logits.softmax(dim=1))
        case "fixed":
            each = hard_pseudo_label_loss(first, logits, full)
        case "balanced":
            # `other` is no class to even out, so it keeps the full threshold.
            thresholds = functional.pad(thresholds, (0, 1), value=full)
            each = soft_pseudo_label_loss(first, logits, thresholds)
    return each.sum() / n_examples


def consistency_loss(first: Tensor, second: Tensor) -> Tensor:
    """Equation 4: the squared distance between two views' distributions, for each example."""
    return (first - second).square().sum(dim=1)


def hard_pseudo_label_loss(first: Tensor, second_logits: Tensor, threshold: float) -> Tensor:
    """Equation 5: where the first view is sure enough, its best class is the second's label."""
    confidence, label = first.max(dim=1)
    losses = functional.cross_entropy(second_logits, label, reduction="none")
    return (confidence >= threshold) * losses


def soft_pseudo_label_loss(first: Tensor, second_logits: Tensor, thresholds: Tensor) -> Tensor:
    """Equation 6: the first view's distribution is the label, if it passes its class's threshold.

    `thresholds` holds τ · prop(c) for each class, in one row or in a row for each example.
    """
    confidence, label = first.max(dim=1)
    threshold = thresholds.expand_as(first).gather(1, label[:, None])[:, 0]
    losses = functional.cross_entropy(second_logits, first, reduction="none")
    return (confidence >= threshold) * losses


def _with_other(confidences: Tensor) -> Tensor:
    return torch.cat([confidences, (1 - confidences.sum(dim=1, keepdim=True)).relu()], dim=1)
