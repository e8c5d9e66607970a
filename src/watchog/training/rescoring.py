"""Fitting the rescoring: which labels go together in training, and a few weights on validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from watchog.model.rescoring import Rescoring
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.calibrate import best_threshold
from watchog.training.fitting import fit_logistic
from watchog.training.validation import Answers

_PRIOR_STRENGTH = 2.0
"""In examples' worth of loss. With little validation, the first answers stand."""


def with_rescoring(
    name: str, task: Task, answers: Sequence[Answers], training: Sequence[Table]
) -> Task:
    """The calibrated task with a rescoring, and with the threshold that suits that.

    No label gets a bias of its own: validation may lack labels that the model must still name.
    """
    start = [*task.calibration.weights, 0, 0]
    rescoring = Rescoring(count_together(training, name, task), [0.0] * len(task.labels), start)
    by_batch = [
        rescoring.clues(x.labelled_logits(), x.groups.others(task.confidences(x.logits)))
        for x in answers
    ]
    fits = np.concatenate([each.targets for each in answers]) > 0
    has_label = ~fits[:, -1]
    clues = np.concatenate([np.stack(each, axis=-1) for each in by_batch])[has_label]
    features = clues.reshape(-1, len(start))
    fit = fit_logistic(features, fits[has_label, :-1], np.array(start), _PRIOR_STRENGTH, least=0)

    task = replace(task, rescoring=replace(rescoring, weights=fit.weights.tolist()))
    final = np.concatenate([task.final_confidences(each.logits, each.groups) for each in answers])
    threshold = best_threshold(final, fits, multi_label=False)
    return replace(task, calibration=replace(task.calibration, threshold=threshold))


def count_together(tables: Sequence[Table], name: str, task: Task) -> list[list[int]]:
    numbers = {label: number for number, label in enumerate(task.names)}
    counts = Counter[tuple[int, int]]()
    for table in tables:
        # A table's columns are one group, and so are its pairs that share a subject.
        groups: dict[tuple[int, ...], Counter[int]] = {}
        for columns, labels in table.labels(name).items():
            known = (numbers[label] for label in labels if label in numbers)
            groups.setdefault(columns[:-1], Counter()).update(known)
        pairs = {pair for found in groups.values() for pair in combinations(sorted(found), 2)}
        repeats = {(x, x) for found in groups.values() for x, n in found.items() if n > 1}
        counts.update(pairs | repeats)
    return [[*pair, n_tables] for pair, n_tables in sorted(counts.items())]
