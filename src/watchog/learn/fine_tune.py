"""From labelled tables to a calibrated model, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from watchog.learn.checkpoint import Checkpoint
from watchog.learn.loop import fit
from watchog.learn.members import Member, new_members
from watchog.learn.run import run_facts
from watchog.learn.second_look import with_second_look
from watchog.learn.settings import TrainSettings
from watchog.learn.split import hold_out
from watchog.learn.storage import export
from watchog.learn.supervised import Supervised
from watchog.learn.unlabelled.objectives import SemiSupervised, Student
from watchog.learn.validation import Answers, answers_of, calibrated_tasks
from watchog.learn.views import validation_views
from watchog.model.folder import ModelFolder
from watchog.model.task import Task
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
    members = new_members(tables, origin, settings)
    training: list[Table] = tables
    held_out: list[Table] = []
    if data.validation is None:
        training, held_out = hold_out(tables, settings.validation_share, settings.seed)

    # Every member is calibrated on the same views, negatives included.
    checking = data.validation or held_out
    views = validation_views(checking, settings)
    unlabelled = [table for table in data.unlabelled if table.columns]
    validations = []
    for prefix, network, own, _ in members:
        objective = Supervised(f"{prefix}training", network, training, views, own)
        _train(objective, unlabelled if own.unlabelled_weight else [], checkpoint)
        validations.append(objective.validation)
        objective.forget_batches()
    answers = answers_of(validations)
    tasks = calibrated_tasks([member.network for member in members], answers)
    for name, each in answers.items():
        if settings.second_look and not tasks[name].multi_label:
            tasks[name] = with_second_look(name, tasks[name], each, training, checking)
    accuracies = {name: _accuracy(tasks[name], each) for name, each in answers.items()}

    # Labels are scarce, so the held-out ones are learnt too once they have served.
    for member in members:
        if held_out and member.learns_held_out:
            _finish(member, tables + held_out * 2, checkpoint)
    facts = run_facts("train", len(tables), origin, settings) | {"validation": accuracies}
    folder, *companions = (export(member.network, facts) for member in members)
    return replace(folder.with_companions(companions), tasks=tasks)


def _train(
    objective: Supervised, unlabelled: Sequence[Table], checkpoint: Checkpoint | None
) -> None:
    settings = objective.settings
    if unlabelled and not settings.unlabelled_neighbours:
        fit(SemiSupervised(objective, unlabelled), settings, checkpoint)
        return
    fit(objective, settings, checkpoint)
    if unlabelled:
        fit(Student(objective, unlabelled), settings, checkpoint)


def _finish(member: Member, tables: Sequence[Table], checkpoint: Checkpoint | None) -> None:
    gentle = replace(
        member.settings,
        epochs=max(1, member.settings.epochs // 6),
        learning_rate=member.settings.learning_rate * 0.3,
        transformer_rate=member.settings.transformer_rate * 0.3,
        wide_rate=member.settings.wide_rate * 0.6,
    )
    objective = Supervised(f"{member.prefix}finishing", member.network, tables, [], gentle)
    fit(objective, gentle, checkpoint)


def _accuracy(task: Task, answers: Sequence[Answers]) -> dict[str, float]:
    best = np.concatenate([task.revised(x.logits, x.mates) for x in answers]).argmax(axis=1)
    targets = np.concatenate([each.targets for each in answers])
    is_right = (targets[np.arange(len(best)), best] > 0)[targets[:, -1] == 0]
    return {"examples": len(is_right), "accuracy": is_right.sum() / (len(is_right) or 1)}
