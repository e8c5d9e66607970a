"""Fitting the second look: label counts from training, and a few weights on validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import minimize

from watchog.model.arrays import Bools, Floats
from watchog.model.second_look import SecondLook
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.calibrate import best_threshold
from watchog.training.split import label_counts
from watchog.training.validation import Answers

_PRIOR_STRENGTH = 2.0
"""In examples' worth of loss. With little validation, the first answers stand."""
_MOST_SHIFT_VARIANCE = 0.5


def with_second_look(
    name: str,
    task: Task,
    answers: Sequence[Answers],
    training: Sequence[Table],
    validation: Sequence[Table],
) -> Task:
    """The calibrated task with a second look, and with the threshold that suits that."""
    counts = (label_counts(tables) for tables in (training, validation))
    biases = prior_shift(*(np.array([n[name, label] for label in task.names]) for n in counts))
    start = [*task.calibration.weights, 0, 0]
    look = SecondLook(count_together(training, name, task), biases.tolist(), start)

    fits = np.concatenate([each.targets for each in answers]) > 0
    by_batch = [
        look.clues(each.labelled_logits(), each.mates.others(task.confidences(each.logits)))
        for each in answers
    ]
    has_label = ~fits[:, -1]
    clues = [np.concatenate(parts)[has_label] for parts in zip(*by_batch, strict=True)]
    task = replace(task, second_look=_fitted(look, clues, fits[has_label, :-1]))
    revised = np.concatenate([task.revised(each.logits, each.mates) for each in answers])
    threshold = best_threshold(revised, fits, multi_label=False)
    return replace(task, calibration=replace(task.calibration, threshold=threshold))


def _fitted(look: SecondLook, clues: list[Floats], fits: Bools) -> SecondLook:
    start = np.array(look.weights)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        shares = replace(look, weights=weights.tolist()).shares(clues)
        right = (shares * fits).sum(axis=1, keepdims=True)
        # No single example can cost without limit.
        likelihoods = right + 1e-6
        slopes = shares * (right - fits) / likelihoods
        gradient = np.array([np.einsum("ij,ij", slopes, clue) for clue in clues])
        loss = _PRIOR_STRENGTH * np.square(weights - start).sum() - np.log(likelihoods).sum()
        return loss, gradient + _PRIOR_STRENGTH * 2 * (weights - start)

    best = minimize(loss_and_gradient, start, jac=True, bounds=[(0, None)] * len(start), tol=1e-5)
    return replace(look, weights=best.x.tolist())


def count_together(tables: Sequence[Table], name: str, task: Task) -> list[list[int]]:
    numbers = {label: number for number, label in enumerate(task.names)}
    counts = Counter[tuple[int, int]]()
    for table in tables:
        # Columns are each other's mates, and pairs are where they share a subject.
        groups: dict[tuple[int, ...], Counter[int]] = {}
        for columns, labels in table.labels(name).items():
            known = (numbers[label] for label in labels if label in numbers)
            groups.setdefault(columns[:-1], Counter()).update(known)
        pairs = {pair for found in groups.values() for pair in combinations(sorted(found), 2)}
        repeats = {(x, x) for found in groups.values() for x, n in found.items() if n > 1}
        counts.update(pairs | repeats)
    return [[*pair, n_tables] for pair, n_tables in sorted(counts.items())]


def prior_shift(trained: Floats, seen: Floats) -> Floats:
    """The log of each label's share in validation over that in training, shrunk toward 0.

    People collect as many examples of a rare label as of a common one, and tables are not like
    that. Where the two sets of counts differ by no more than chance, nothing shifts.
    """
    scale = seen.sum() / max(trained.sum(), 1)
    expected = trained * scale
    excess = np.square(seen - expected).sum() - expected.sum() * (1 + scale)
    variance = np.clip(excess / max(np.square(expected).sum(), 1), 0, _MOST_SHIFT_VARIANCE)
    shifts: Floats = np.log((1 + variance * seen) / (1 + variance * expected))
    return shifts
