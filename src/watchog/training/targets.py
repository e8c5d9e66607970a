"""From the labels of tables to tasks, and to the targets that the losses take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Ints
from watchog.model.layout import Layout
from watchog.model.task import Label, Task
from watchog.table import OTHER, TASKS, Table

_UNPROVEN_LABEL_WEIGHT = 0.3
"""Where a partial label allows `other`, what each other label in it counts for.

Below 1, a column that no source ever names is learnt as `other`, not as an arbitrary type.
"""


@dataclass(frozen=True)
class Examples:
    rows: Ints
    """One array of rows for types; one of subjects and one of objects for relations."""
    targets: NDArray[np.float32]
    """For each example, how well each label fits. The last column is for `other`."""


def find_tasks(tables: Sequence[Table], multi_label: bool | None = None) -> dict[str, Task]:
    """The tasks that these tables have labels for."""
    tasks = {}
    for task in TASKS:
        label_sets = [set(labels) for table in tables for labels in table.labels(task).values()]
        if names := sorted(set().union(*label_sets) - {OTHER}):
            has_several = any(len(labels) > 1 for labels in label_sets)
            is_multi_label = has_several if multi_label is None else multi_label
            tasks[task] = Task([Label(name) for name in names], is_multi_label)
    return tasks


def examples_of(
    tables: Sequence[Table], layout: Layout, tasks: Mapping[str, Task]
) -> dict[str, Examples]:
    """Each task's examples, if it has any. A label that the task lacks counts as `other`."""
    found = {}
    for name, task in tasks.items():
        other, index = len(task.labels), {label: i for i, label in enumerate(task.names)}
        rows, fits = [], []
        for position, table in enumerate(tables):
            for columns, labels in _supervision(table, name, task):
                rows.append([layout.row(position, column) for column in columns])
                fits.append([index.get(label, other) for label in labels])
        targets = np.zeros((len(rows), other + 1), np.float32)
        for target, fitting in zip(targets, fits, strict=True):
            target[fitting] = 1
        if not task.multi_label:
            targets[targets[:, -1] > 0, :-1] *= _UNPROVEN_LABEL_WEIGHT
        if rows:
            found[name] = Examples(np.array(rows).T, targets)
    return found


def _supervision(
    table: Table, name: str, task: Task
) -> Iterator[tuple[tuple[int, ...], list[str]]]:
    known = table.labels(name)
    yield from known.items()
    if name == "relations":
        for a, b in table.unrelated:
            yield from ((pair, [OTHER]) for pair in ((a, b), (b, a)) if pair not in known)
    elif not task.multi_label:
        yield from (((column,), labels) for column, labels in table.possible_types.items())
