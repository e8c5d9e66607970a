"""Fitting the second look: label counts from training, and a few weights on validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from watchog.model.arrays import Bools, Floats
from watchog.model.second_look import SecondLook
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.calibrate import best_threshold
from watchog.training.fitting import fit_logistic
from watchog.training.validation import Answers

_PRIOR_STRENGTH = 2.0
"""In examples' worth of loss. With little validation, the first answers stand."""


def with_second_look(
    name: str,
    task: Task,
    answers: Sequence[Answers],
    training: Sequence[Table],
) -> Task:
    """The calibrated task with a second look, and with the threshold that suits that."""
    start = [*task.calibration.weights, 0, 0]
    look = SecondLook(count_together(training, name, task), [0.0] * len(task.labels), start)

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
    features = np.stack(clues, axis=-1, dtype=np.float64).reshape(fits.size, len(clues))
    fit = fit_logistic(features, fits, np.array(look.weights), _PRIOR_STRENGTH, least=0)
    return replace(look, weights=fit.weights.tolist())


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
