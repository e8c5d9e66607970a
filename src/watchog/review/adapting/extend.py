"""Teaching a model a few labels, old or new, in seconds and without losing what it knows.

The encoder stays frozen. A new label starts as a blend of the labels that the model gave its
examples, less a handicap, so it competes only where those do. The logits of the taught labels then
get a correction, which unlabelled examples hold to the model's old answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from watchog.model.arrays import Floats, Ints
from watchog.model.task import Label, Task
from watchog.review.adapting.frozen import Evidence
from watchog.review.adapting.kernel import Kernel, Linear, fit_logistic
from watchog.table import OTHER
from watchog.training.fitting import fair_share

_PENALTY = 0.001
_HANDICAP = 3.0
"""In logits: how far a new label starts behind the labels that it is blended from."""
MAX_EXAMPLES = 2000
"""Fitting takes time with the cube of this."""
_REPLAY_SIZE = 1200
_REPLAY_WEIGHT = 0.1
_ALIKE = 0.35
"""The cosine to a corrected example from which an old answer is no longer trusted."""


@dataclass(frozen=True)
class Extension:
    """A task's logits after teaching: the old ones through `blend`, plus a correction."""

    task: Task
    blend: Floats
    handicaps: Floats
    taught: Ints
    """The logits that `correction` is for."""
    correction: Linear | None

    @classmethod
    def unchanged(cls, task: Task) -> Extension:
        size = len(task.labels) + 1
        blend, handicaps = np.eye(size, dtype=np.float32), np.zeros(size, np.float32)
        return cls(task, blend, handicaps, np.zeros(0, int), None)

    @property
    def names(self) -> list[str]:
        return [*self.task.names, OTHER]

    def logits(self, evidence: Evidence) -> Floats:
        logits: Floats = evidence.logits @ self.blend - self.handicaps
        if self.correction is not None:
            logits[:, self.taught] += self.correction(evidence)
        return logits

    def confidences(self, evidence: Evidence) -> Floats:
        """Each label's, and last `other`'s."""
        confidences: Floats = softmax(self.logits(evidence), axis=1)
        return confidences


def teach(
    task: Task,
    kernel: Kernel,
    examples: Evidence,
    answers: Sequence[str],
    unlabelled: Evidence | None = None,
    anchors: Evidence | None = None,
    definitions: Mapping[str, Label] | None = None,
) -> Extension:
    """Fit an answer for each example. `definitions` describes the answers that are new labels.

    The old answers are kept for `unlabelled` examples unlike any corrected one, and for `anchors`:
    pairs that share a column with an example.
    """
    old = Extension.unchanged(task)
    if not answers:
        return old
    start = _with_new_labels(old, examples, answers, definitions or {})
    classes = np.array([start.names.index(answer) for answer in answers])
    was_wrong = np.array(old.names)[old.logits(examples).argmax(axis=1)] != np.array(answers)
    kept = fair_share(classes, MAX_EXAMPLES, preferred=was_wrong)
    examples, classes, was_wrong = examples[kept], classes[kept], was_wrong[kept]
    targets = np.eye(len(start.names), dtype=np.float32)[classes]
    # Every taught label weighs the same, however few its examples.
    weights = 1 / np.bincount(classes)[classes]
    weights /= weights.mean()
    if unlabelled is not None:
        replay = _replay(kernel, examples[np.flatnonzero(was_wrong)], unlabelled)
        if anchors is not None:
            replay = replay.joined(anchors[np.arange(len(anchors))[-_REPLAY_SIZE:]])
        old_answers = np.zeros((len(replay), len(start.names)), np.float32)
        old_answers[:, [*range(len(task.labels)), -1]] = old.confidences(replay)
        examples, targets = examples.joined(replay), np.concatenate([targets, old_answers])
        weights = np.append(weights, np.full(len(replay), _REPLAY_WEIGHT))
    # A constant in the products is an intercept. A pair needs one to ask for both of its columns.
    constant = 0 if anchors is None else 1
    taught, products = np.unique(classes), kernel(examples, examples) + constant
    fit = fit_logistic(products, start.logits(examples), taught, targets, _PENALTY / weights)
    deep, wide, bias = kernel.as_linear(examples, fit)
    correction = Linear(deep, wide, bias + constant * fit.sum(axis=0))
    return replace(start, taught=taught, correction=correction)


def _with_new_labels(
    old: Extension, examples: Evidence, answers: Sequence[str], definitions: Mapping[str, Label]
) -> Extension:
    names = sorted(set(answers) - set(old.names))
    confidences = old.confidences(examples)
    parents = [confidences[np.array(answers) == name].mean(axis=0) for name in names]
    labels = [*old.task.labels, *(definitions.get(name, Label(name)) for name in names)]
    handicaps = np.zeros(len(labels) + 1, np.float32)
    handicaps[len(old.task.labels) : -1] = _HANDICAP
    blend = np.column_stack([old.blend[:, :-1], *parents, old.blend[:, -1]])
    return replace(old, task=replace(old.task, labels=labels), blend=blend, handicaps=handicaps)


def _replay(kernel: Kernel, corrected: Evidence, unlabelled: Evidence) -> Evidence:
    """The unlabelled examples whose old answers are most at risk, and still to be trusted.

    One that is much like a corrected example is probably wrong in the same way, so it is let go.
    """
    nearest = kernel.cosines(unlabelled, corrected).max(axis=1, initial=0)
    trusted = np.flatnonzero(nearest < _ALIKE)
    return unlabelled[trusted[np.argsort(-nearest[trusted], kind="stable")[:_REPLAY_SIZE]]]
