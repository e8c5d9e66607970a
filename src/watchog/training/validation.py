"""What networks say about the validation tables, and their tasks calibrated on that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import torch

from watchog.model.arrays import Floats
from watchog.model.layout import Layout, in_batches
from watchog.model.rescoring import Groups
from watchog.model.task import Task
from watchog.table import OTHER, Table
from watchog.training.calibrate import calibrate, uncalibrated
from watchog.training.evaluation import Outcome
from watchog.training.networks.network import Batch, Network

_FEWEST_PAIRS = 8
_COLLAPSED_SHARE = 0.8


class Answers(NamedTuple):
    """For one task and one batch."""

    logits: list[Floats]
    """Each member's, for all of `groups`."""
    targets: Floats
    """For the labelled examples, which `groups` has as those asked about."""
    groups: Groups
    tables: list[Table]

    def labelled_logits(self) -> list[Floats]:
        return [each[self.groups.asked] for each in self.logits]


class Validation(NamedTuple):
    network: Network
    parts: list[list[Table]]
    batches: list[Batch]

    @classmethod
    def of(cls, network: Network, views: Sequence[Table]) -> Self:
        parts = list(in_batches(views))
        return cls(network, parts, [network.prepare(tables) for tables in parts])


@torch.no_grad()
def answers_of(
    validations: Sequence[Validation], *, grouped: bool = False
) -> dict[str, list[Answers]]:
    """For each task with validation examples. The networks are validated on the same views.

    With `grouped`, the rest of each example's table is scored too, as rescoring needs.
    """
    found = defaultdict(list)
    for number, tables in enumerate(validations[0].parts):
        batches = [validation.batches[number] for validation in validations]
        layout, labelled = batches[0].inputs.layout, batches[0].examples
        groups = {
            name: Groups.of(layout, each.rows) if grouped else Groups.alone(each.rows)
            for name, each in labelled.items()
        }
        examples = {name: replace(each, rows=groups[name].rows) for name, each in labelled.items()}
        outputs = [
            validation.network(replace(batch, examples=examples)).logits
            for validation, batch in zip(validations, batches, strict=True)
        ]
        for name, each in labelled.items():
            logits = [member.cpu().numpy() for output in outputs for member in output[name]]
            found[name].append(Answers(logits, each.targets, groups[name], tables))
    return dict(found)


def calibrated(task: Task, answers: Sequence[Answers]) -> tuple[Task, float]:
    """The task with the calibration that fits best, and its mean loss there."""
    by_member = zip(*(each.labelled_logits() for each in answers), strict=True)
    targets = np.concatenate([each.targets for each in answers])
    return calibrate(task, [np.concatenate(logits) for logits in by_member], targets)


def calibrated_tasks(
    networks: Sequence[Network], answers: dict[str, list[Answers]]
) -> dict[str, Task]:
    """Each task, with one calibration over all the networks if it has validation examples."""
    return {
        name: calibrated(task, answers[name])[0]
        if name in answers
        else uncalibrated(task, sum(network.n_parts(name) for network in networks))
        for name, task in networks[0].tasks.items()
    }


def outcomes_of(task: Task, answers: Sequence[Answers]) -> list[Outcome]:
    """What the calibrated task says of each labelled example, as `evaluation.score` takes it."""
    names, threshold = np.array([*task.names, OTHER]), task.calibration.threshold
    return [
        Outcome(
            names[target > 0].tolist(),
            str(names[row.argmax()]),
            float(row.max()),
            names[:-1][row >= threshold].tolist(),
        )
        for each in answers
        for row, target in zip(
            task.final_confidences(each.logits, each.groups), each.targets, strict=True
        )
    ]


def has_collapsed(task: Task, answers: Sequence[Answers]) -> bool:
    """Whether neighbouring examples with different labels nearly always get the same answer.

    They are neighbours in one table, or across tables where too few tables have several labels.
    """
    tables = [
        (number, table)
        for number, each in enumerate(answers)
        for table in Layout.of(each.tables).table[each.groups.rows[0, each.groups.asked]]
    ]
    labelled = [
        (table, outcome)
        for table, outcome in zip(tables, outcomes_of(task, answers), strict=True)
        if OTHER not in outcome.truth
    ]
    pairs = [
        (table == next_table, first.best == second.best)
        for (table, first), (next_table, second) in pairwise(labelled)
        if set(first.truth).isdisjoint(second.truth)
    ]
    for are_alike in ([same for is_within, same in pairs if is_within], [x for _, x in pairs]):
        if len(are_alike) >= _FEWEST_PAIRS:
            return fmean(are_alike) >= _COLLAPSED_SHARE
    return False
