"""Fine-tuning on labelled tables: Equation 8 of the Watchog paper."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from watchog.table import Table
from watchog.training.evaluation import score
from watchog.training.loop import Objective, own_share
from watchog.training.networks.network import Batch, Network
from watchog.training.settings import TrainSettings
from watchog.training.split import label_counts
from watchog.training.validation import Validation, answers_of, calibrated, outcomes_of
from watchog.training.views import View, training_views

# An epoch goes over a small data set as often as it takes to make this many steps of this size.
_FEWEST_STEPS = 16
_SMALLEST_BATCH = 4
_MOST_CACHED_COLUMNS = 250_000


class Supervised(Objective):
    def __init__(
        self,
        name: str,
        network: Network,
        tables: Sequence[Table],
        validation: Sequence[Table],
        settings: TrainSettings,
    ) -> None:
        super().__init__()
        self.name, self.network, self.tables, self.settings = name, network, tables, settings
        self.n_rounds = settings.epochs
        self.steps_per_round = max(math.ceil(len(tables) / settings.batch_size), _FEWEST_STEPS)
        self.log_priors = _log_priors(tables, network)
        self.validation = Validation.of(network, validation)
        n_columns = sum(len(table.columns) for table in tables)
        self._reuses_views = 0 < n_columns * settings.views <= _MOST_CACHED_COLUMNS
        self._cache: dict[tuple[int, int], Batch] = {}

    def batches(self, round_: int) -> Iterator[Batch]:
        view = round_ % self.settings.views if self._reuses_views else round_
        seed = self.settings.seed
        parts = self._partition(Random(f"{seed} {view}"))
        for part in Random(round_).sample(range(len(parts)), len(parts)):
            batch = self._cache.get((view, part))
            if batch is None:
                views = [
                    each
                    for index, table in own_share(list(enumerate(parts[part])))
                    for each in training_views(
                        table, self.tables, self.settings, Random(f"{seed} {view} {part} {index}")
                    )
                ]
                batch = self._prepare(views or [View(Table("", []))])
            if self._reuses_views:
                self._cache[view, part] = batch
            yield batch

    def forward(self, batch: Batch) -> Tensor:
        """The deep and wide parts have a loss each: trained apart, they err differently."""
        logits, vectors = self.network(batch)
        # A process with no examples must still take part in the exchange of gradients.
        total = next(self.network.heads.parameters()).sum() * 0
        for name, examples in batch.examples.items():
            targets = torch.as_tensor(examples.targets, device=logits[name][0].device)
            loss = partial_label_loss
            if self.network.tasks[name].multi_label:
                loss = ranking_loss if self.settings.multi_label_loss == "ranking" else binary_loss
            adjustment = self.settings.balance * self.log_priors[name].to(targets)
            for member in logits[name]:
                total = total + loss(member + adjustment, targets).sum()
            if name == "relations":
                subjects, objects = logits["subjects"][0][:, targets[:, -1] == 0]
                total = total + functional.softplus(objects - subjects).sum() / 4
        if self.network.header_words is not None and batch.header_words is not None:
            guessing = self.network.header_words(vectors, batch.header_words)
            total = total + self.settings.header_weight * guessing
        return total

    def validation_loss(self) -> float | None:
        losses = []
        for name, answers in answers_of([self.validation]).items():
            task, loss = calibrated(self.network.tasks[name], answers)
            if self.settings.best_epoch == "f1":
                scores = score(outcomes_of(task, answers), task.multi_label)
                loss = 1 - (scores.micro_f1 + scores.macro_f1) / 2
            losses.append(loss)
        return sum(losses) if losses else None

    def _prepare(self, views: Sequence[View]) -> Batch:
        batch = self.network.prepare([view.table for view in views])
        words = self.network.header_words
        if words is None or not self.settings.header_weight:
            return batch
        by_table = (["", *(hidden or [""] * len(table.columns))] for table, hidden in views)
        return replace(batch, header_words=words.targets([x for each in by_table for x in each]))

    def _partition(self, rng: Random) -> list[list[Table]]:
        n_steps, n_tables = self.steps_per_round, len(self.tables)
        n_passes = math.ceil(n_steps * min(_SMALLEST_BATCH, self.settings.batch_size) / n_tables)
        order = [table for _ in range(n_passes) for table in rng.sample(self.tables, n_tables)]
        return [order[part::n_steps] for part in range(n_steps)]


def partial_label_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Minus the log of the probability of the labels that fit, for each example.

    With one label that fits, this is the cross-entropy of Equation 8.
    """
    return -(logits.log_softmax(dim=1) + targets.log()).logsumexp(dim=1)


def binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Section 5.2.1: the binary cross-entropies of each label against `other`, for each example."""
    margins = logits[:, :-1] - logits[:, -1:]
    each = functional.binary_cross_entropy_with_logits(margins, targets[:, :-1], reduction="none")
    return each.sum(dim=1)


def ranking_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Rank every true label above `other`, and `other` above the rest, for each example.

    Unlike a sum of binary cross-entropies, many absent labels do not outweigh a few true ones.
    """
    margins, is_true = logits[:, :-1] - logits[:, -1:], targets[:, :-1] > 0
    too_low = (-margins).masked_fill(~is_true, -1e4).logsumexp(dim=1)
    too_high = margins.masked_fill(is_true, -1e4).logsumexp(dim=1)
    return functional.softplus(too_low) + functional.softplus(too_high)


def _log_priors(tables: Sequence[Table], network: Network) -> dict[str, Tensor]:
    """Each label's log frequency relative to the average, and 0 for `other`.

    Added to the logits in training alone, they make the model favour rare labels afterwards.
    """
    counts = label_counts(tables)
    priors = {}
    for name, task in network.tasks.items():
        frequency = torch.tensor([counts[name, label] + 1.0 for label in task.names])
        priors[name] = functional.pad((frequency / frequency.mean()).log(), (0, 1))
    return priors
