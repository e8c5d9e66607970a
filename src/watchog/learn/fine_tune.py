"""From labelled tables to a calibrated model, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from watchog.errors import WatchogError
from watchog.learn.calibrate import calibrate, uncalibrated
from watchog.learn.checkpoint import Checkpoint
from watchog.learn.encoders.fast import FastEncoder
from watchog.learn.loop import fit
from watchog.learn.network import Network
from watchog.learn.run import run_facts
from watchog.learn.semi_supervised import SemiSupervised
from watchog.learn.settings import TrainSettings
from watchog.learn.split import hold_out
from watchog.learn.start import starting_encoder
from watchog.learn.storage import export
from watchog.learn.supervised import Supervised
from watchog.learn.targets import find_tasks
from watchog.model.folder import ModelFolder
from watchog.table import Table


@dataclass(frozen=True)
class TrainingData:
    labelled: Sequence[Table]
    validation: Sequence[Table] | None = None
    """By default, some of the labelled tables are held out."""
    unlabelled: Sequence[Table] = ()


def fine_tune(
    data: TrainingData,
    origin: ModelFolder | None,
    settings: TrainSettings,
    checkpoint: Checkpoint | None = None,
) -> ModelFolder:
    tables = [t for t in data.labelled if t.types or t.possible_types or t.relations or t.unrelated]
    network = _new_network(tables, origin, settings)
    training: list[Table] = tables
    held_out: list[Table] = []
    if data.validation is None:
        training, held_out = hold_out(tables, settings.validation_share, settings.seed)

    objective = Supervised("training", network, training, data.validation or held_out, settings)
    if unlabelled := [table for table in data.unlabelled if table.columns]:
        fit(SemiSupervised(objective, unlabelled), settings, checkpoint)
    else:
        fit(objective, settings, checkpoint)
    facts = run_facts("train", len(tables), origin, settings)
    facts["validation"] = _calibrate(network, objective)

    if held_out:
        # Labels are scarce, so the held-out ones are learnt too once they have served.
        gentle = replace(
            settings,
            epochs=max(1, settings.epochs // 6),
            learning_rate=settings.learning_rate * 0.3,
            wide_rate=settings.wide_rate * 0.6,
        )
        fit(Supervised("finishing", network, tables + held_out * 2, [], gentle), gentle, checkpoint)
    return export(network, facts)


def _new_network(
    tables: Sequence[Table], origin: ModelFolder | None, settings: TrainSettings
) -> Network:
    tasks = find_tasks(tables, settings.multi_label)
    if not tasks:
        raise WatchogError(
            "There is nothing to train on: give record files with labels, "
            "or a CSV with the columns file, column and label."
        )
    torch.manual_seed(settings.seed)
    encoder = starting_encoder(origin, settings)
    if not isinstance(encoder, FastEncoder):
        return Network(encoder, tasks, dropout=settings.dropout)
    keep_order = "relations" not in tasks if settings.keep_order is None else settings.keep_order
    encoder.start_fine_tuning(case=settings.keep_case, order=keep_order)
    return Network(encoder, tasks, settings.wide_tasks, settings.wide_rows, settings.dropout)


def _calibrate(network: Network, objective: Supervised) -> dict[str, dict[str, float]]:
    """Calibrate each of the network's tasks, and say how it did on validation."""
    validation, facts = objective.validation_logits(), {}
    for name, task in network.tasks.items():
        if name not in validation:
            network.tasks[name] = uncalibrated(task, 1 + (name in network.wide))
            continue
        logits, targets = validation[name]
        network.tasks[name] = task = calibrate(task, logits, targets)[0]
        best = task.confidences(logits).argmax(axis=1)
        is_right = (targets[np.arange(len(best)), best] > 0)[targets[:, -1] == 0]
        facts[name] = {"examples": len(is_right), "accuracy": is_right.sum() / (len(is_right) or 1)}
    return facts
