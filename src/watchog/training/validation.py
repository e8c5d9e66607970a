"""What networks say about the validation tables, and their tasks calibrated on that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch

from watchog.model.arrays import Floats
from watchog.model.layout import in_batches
from watchog.model.rescoring import Groups
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.calibrate import calibrate, uncalibrated
from watchog.training.networks.network import Batch, Network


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
        else uncalibrated(task, sum(1 + (name in network.wide) for network in networks))
        for name, task in networks[0].tasks.items()
    }
