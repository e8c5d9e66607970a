"""What the model, as it stands, makes of unlabelled tables."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from watchog.model.arrays import Floats, Ints, offsets_of
from watchog.model.layout import in_batches
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.networks.network import Batch, Output
from watchog.training.supervised import Supervised
from watchog.training.unlabelled.propagation import positions, propagate, sharpen
from watchog.training.unlabelled.pseudo_labels import PseudoLabels, class_thresholds
from watchog.training.validation import answers_of, calibrated_tasks

_MOST_KNOWN_TABLES = 1000

Parts = Sequence[Sequence[Table]]
"""The tables of each step."""


class Guessed(NamedTuple):
    tables: Sequence[Table]
    labels: dict[str, PseudoLabels]
    """For each task that the tables have examples of."""


@torch.no_grad()
def guess_labels(supervised: Supervised, groups: Sequence[Parts]) -> list[Guessed]:
    """The guesses for each part of each group. Labels are propagated within a group."""
    supervised.network.eval()
    tasks = calibrated_tasks([supervised.network], answers_of([supervised.validation]))
    guessed = [each for parts in groups for each in _guess_together(supervised, tasks, parts)]
    supervised.network.train()
    return guessed


def _guess_together(supervised: Supervised, tasks: dict[str, Task], parts: Parts) -> list[Guessed]:
    network, settings = supervised.network, supervised.settings
    known = _known_tables(supervised) if settings.unlabelled_neighbours else []
    batches = [network.prepare(tables) for tables in [*parts, *in_batches(known)]]
    outputs = [network(batch) for batch in batches]
    points = _positions(batches, outputs) if known else None

    guessed = [Guessed(tables, {}) for tables in parts]
    for name, task in tasks.items():
        guesses = {
            part: task.confidences([each.cpu().numpy() for each in output.logits[name]])
            for part, output in enumerate(outputs[: len(parts)])
            if name in output.logits
        }
        if not guesses:
            continue
        together = np.concatenate(list(guesses.values()))
        if points is not None:
            # A pair lies where its subject and its object do.
            at = np.hstack(list(points[_example_rows(batches, name)]))
            truth, count = _truth(batches[len(parts) :], name, task), len(together)
            neighbours = settings.unlabelled_neighbours
            spread = propagate(at[:count], together, at[count:], truth, neighbours)
            together = sharpen(spread, task.multi_label)
        confidences = torch.tensor(together, dtype=torch.float32)
        thresholds = class_thresholds(confidences, task.multi_label, settings)
        by_part = torch.split(confidences, [len(each) for each in guesses.values()])
        for part, found in zip(guesses, by_part, strict=True):
            guessed[part].labels[name] = PseudoLabels(found, thresholds, task.multi_label)
    return guessed


def _known_tables(supervised: Supervised) -> list[Table]:
    settings, tables = supervised.settings, supervised.tables
    sample = Random(settings.seed).sample(tables, min(len(tables), _MOST_KNOWN_TABLES))
    return sample if settings.headers else [table.without_headers() for table in sample]


def _positions(batches: Sequence[Batch], outputs: Sequence[Output]) -> Floats:
    vectors = torch.cat([output.vectors for output in outputs]).float().cpu().numpy()
    return positions(vectors, [batch.wide.bags for batch in batches if batch.wide])


def _example_rows(batches: Sequence[Batch], name: str) -> Ints:
    """The task's examples, with rows counted through all the batches."""
    starts = offsets_of(np.array([len(batch.inputs.layout) for batch in batches]))
    pairs = zip(batches, starts, strict=False)
    return np.hstack([b.examples[name].rows + start for b, start in pairs if name in b.examples])


def _truth(batches: Sequence[Batch], name: str, task: Task) -> Floats:
    """The labelled examples' targets, as confidences."""
    found = [batch.examples[name].targets for batch in batches if name in batch.examples]
    targets = np.vstack([np.zeros((0, len(task.labels) + 1)), *found])
    totals = 1 if task.multi_label else targets.sum(axis=1, keepdims=True)
    return np.asarray(targets[:, :-1] / totals)
