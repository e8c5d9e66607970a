"""An adapter: a few labels, old or new, learnt on top of a frozen model.

A new label starts as a blend of the labels that the model gave its examples, less a handicap, so
it competes only where those do. The logits of the taught labels then get a linear correction, by
kernel logistic regression. Unlabelled examples are *replayed* in that fit with the model's old
answers as their targets, so that it forgets nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from watchog.model.arrays import Floats, Ints
from watchog.model.hierarchy import NO_TYPE
from watchog.model.task import Label, Task
from watchog.table import OTHER
from watchog.training.adaptation.frozen import Features, Linear, LinearKernel
from watchog.training.fitting import fair_share, fit_kernel_logistic

_NEW_PENALTY, _OLD_PENALTY, _REPLAY_PENALTY = 0.001, 0.03, 0.05
"""A smaller one weighs an example more. Old labels were learnt from many more."""
_HANDICAP, _FIRST_HANDICAP = 6.0, 3.0
"""In logits: how far a new label starts behind the labels that it is blended from. It is less
where the model has no labels to lose."""
_NEVER = 30.0
"""The handicap of a label with no example, which is there as another's parent, or for its name."""
MAX_EXAMPLES = 2000
"""Fitting takes time with the cube of this."""
_REPLAY_SIZE = 1200
_NEW_ALIKE, _OLD_ALIKE = 0.2, 0.4
"""The cosine to a corrected example, of a new label or an old one, from which an old answer is no
longer trusted."""


@dataclass(frozen=True)
class Adapter:
    """A task's logits after teaching: the old ones through `blend`, plus a correction."""

    task: Task
    blend: Floats
    handicaps: Floats
    taught: Ints
    """The logits that `correction` is for."""
    correction: Linear | None

    @classmethod
    def identity(cls, task: Task) -> Self:
        size = len(task.labels) + 1
        blend, handicaps = np.eye(size, dtype=np.float32), np.zeros(size, np.float32)
        return cls(task, blend, handicaps, np.zeros(0, int), None)

    @property
    def names(self) -> list[str]:
        return [*self.task.names, OTHER]

    def logits(self, features: Features) -> Floats:
        logits: Floats = features.logits @ self.blend - self.handicaps
        if self.correction is not None:
            logits[:, self.taught] += self.correction(features)
        return logits

    def predict(self, features: Features) -> Predictions:
        task, own = self.task, softmax(self.logits(features), axis=1)
        if not task.labels:
            return Predictions(own, own, np.full(len(own), NO_TYPE))
        without_values = task.header_only.threshold if task.header_only else np.inf
        threshold = np.where(features.has_values, task.calibration.threshold, without_values)
        totals = task.hierarchy.totals(own[:, :-1])
        chosen = task.hierarchy.choose(own[:, :-1], totals, threshold)
        return Predictions(own, np.column_stack([totals, own[:, -1]]), chosen)


@dataclass(frozen=True)
class Predictions:
    """A row for each example, and a column for each of an adapter's `names`."""

    own: Floats
    """Each label's probability without those of its narrower types. A row sums to 1."""
    totals: Floats
    """With them: the confidences that `annotate` gives."""
    chosen: Ints
    """The label that `annotate` would answer with. For none it is -1, which is `other`'s place."""


def fit_adapter(
    task: Task,
    kernel: LinearKernel,
    examples: Features,
    answers: Sequence[str],
    *,
    unlabelled: Features | None = None,
    anchors: Features | None = None,
    definitions: Mapping[str, Label] | None = None,
    intercept: bool = False,
) -> Adapter:
    """Fit an answer for each example. `definitions` describes the labels that are new.

    The old answers are kept for `anchors`, and for `unlabelled` examples unlike any corrected one.
    """
    old = Adapter.identity(task)
    before = old.predict(examples).own
    start = _with_new_labels(old, before, answers, definitions or {})
    numbers = {name: number for number, name in enumerate(start.names)}
    classes = np.array([numbers[answer] for answer in answers])
    was_wrong = np.array(old.names)[before.argmax(axis=1)] != np.array(answers)
    kept = fair_share(classes, MAX_EXAMPLES, preferred=was_wrong)
    examples, classes, was_wrong = examples[kept], classes[kept], was_wrong[kept]
    targets = np.eye(len(start.names), dtype=np.float32)[classes]
    # Every taught label weighs the same, however few its examples.
    weights = 1 / np.bincount(classes)[classes]
    is_new = (classes >= len(task.labels)) & (classes < len(start.task.labels))
    penalties = np.where(is_new, _NEW_PENALTY, _OLD_PENALTY) * weights.mean() / weights

    replays = [] if anchors is None else [anchors[np.arange(len(anchors))[-_REPLAY_SIZE:]]]
    if unlabelled is not None:
        alike = np.where(is_new, _NEW_ALIKE, _OLD_ALIKE)[was_wrong]
        replays.append(_at_risk(kernel, examples[np.flatnonzero(was_wrong)], alike, unlabelled))
    for replay in replays:
        old_answers = np.zeros((len(replay), len(start.names)), np.float32)
        old_answers[:, [*range(len(task.labels)), -1]] = softmax(replay.logits, axis=1)
        examples, targets = Features.joined(examples, replay), np.vstack([targets, old_answers])
        penalties = np.append(penalties, np.full(len(replay), _REPLAY_PENALTY))

    # A constant in the products is an intercept.
    taught, products = np.unique(classes), kernel(examples, examples) + int(intercept)
    penalties = penalties.astype(np.float32)
    fit = fit_kernel_logistic(products, start.logits(examples), taught, targets, penalties)
    deep, wide, bias = kernel.as_linear(examples, fit)
    correction = Linear(deep, wide, bias + intercept * fit.sum(axis=0))
    return replace(start, taught=taught, correction=correction)


def _with_new_labels(
    old: Adapter, probabilities: Floats, answers: Sequence[str], definitions: Mapping[str, Label]
) -> Adapter:
    names = sorted({*answers, *definitions} - set(old.names))
    is_example = np.array(answers) == np.array(names, str)[:, None]
    has_examples = is_example.any(axis=1)
    blends = [
        probabilities[its].mean(axis=0) if its.any() else old.blend[:, -1] for its in is_example
    ]
    labels = [*old.task.labels, *(definitions.get(name, Label(name)) for name in names)]
    handicaps = np.zeros(len(labels) + 1, np.float32)
    handicap = _HANDICAP if old.task.labels else _FIRST_HANDICAP
    handicaps[len(old.task.labels) : -1] = np.where(has_examples, handicap, _NEVER)
    blend = np.column_stack([old.blend[:, :-1], *blends, old.blend[:, -1]])
    return replace(old, task=replace(old.task, labels=labels), blend=blend, handicaps=handicaps)


def _at_risk(
    kernel: LinearKernel, corrected: Features, alike: Floats, unlabelled: Features
) -> Features:
    """The unlabelled examples whose old answers are most at risk, and still to be trusted.

    One that is much like a corrected example is probably wrong in the same way, so it is let go.
    """
    nearest = (kernel.cosines(unlabelled, corrected) / alike).max(axis=1, initial=0)
    trusted = np.flatnonzero(nearest < 1)
    return unlabelled[trusted[np.argsort(-nearest[trusted], kind="stable")[:_REPLAY_SIZE]]]
