"""From labelled tables to a calibrated model, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from watchog.model.folder import ModelFolder
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.checkpoint import Checkpoint
from watchog.training.loop import fit
from watchog.training.members import Member, new_members
from watchog.training.networks.storage import export
from watchog.training.precedents import joined_by, precedents_companion
from watchog.training.run import run_facts
from watchog.training.second_look import with_second_look
from watchog.training.settings import TrainSettings
from watchog.training.split import hold_out
from watchog.training.supervised import Supervised
from watchog.training.unlabelled.objectives import SemiSupervised, Student
from watchog.training.validation import Answers, Validation, answers_of, calibrated_tasks
from watchog.training.views import validation_views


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
    answers = answers_of([_train(x, training, views, unlabelled, checkpoint) for x in members])
    networks = [member.network for member in members]
    precedents = None
    if settings.precedents and origin and "types" in answers:
        precedents = precedents_companion(origin, networks[0].tasks, training, settings)
        answers["types"] = joined_by(precedents, answers["types"])

    tasks = calibrated_tasks(networks, answers)
    for name, each in answers.items():
        if settings.second_look and not tasks[name].multi_label:
            tasks[name] = with_second_look(name, tasks[name], each, training)
    accuracies = {name: _accuracy(tasks[name], each) for name, each in answers.items()}

    # Labels are scarce, so the held-out ones are learnt too once they have served.
    for member in members:
        if held_out and member.learns_held_out:
            _finish(member, tables + held_out * 2, checkpoint)
    if held_out and origin and precedents:
        precedents = precedents_companion(origin, tasks, tables, settings)

    facts = run_facts("train", len(tables), origin, settings) | {"validation": accuracies}
    folder, *companions = (export(network, facts) for network in networks)
    companions += [precedents] if precedents else []
    return replace(folder.with_companions(companions), tasks=tasks)


def _train(
    member: Member,
    tables: Sequence[Table],
    views: Sequence[Table],
    unlabelled: Sequence[Table],
    checkpoint: Checkpoint | None,
) -> Validation:
    settings = member.settings
    unlabelled = unlabelled if settings.unlabelled_weight else []
    objective = Supervised(f"{member.prefix}training", member.network, tables, views, settings)
    if unlabelled and not settings.unlabelled_neighbours:
        fit(SemiSupervised(objective, unlabelled), settings, checkpoint)
    else:
        fit(objective, settings, checkpoint)
        if unlabelled:
            fit(Student(objective, unlabelled), settings, checkpoint)
    return objective.validation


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
