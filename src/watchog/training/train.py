"""`watchog train`: from labelled tables to a calibrated model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from watchog.errors import UsageError
from watchog.io import Source, read_tables
from watchog.labels.files import read_labelled
from watchog.model.annotator import Annotator
from watchog.model.folder import ModelFolder
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.adaptation.extend import extend_model
from watchog.training.checkpoint import Checkpoint
from watchog.training.ensemble import Member, new_members
from watchog.training.kernel_ridge import fit_kernel_ridge
from watchog.training.loop import fit
from watchog.training.mining import mined_examples
from watchog.training.networks import Encoder
from watchog.training.networks.storage import export
from watchog.training.networks.transformer import TransformerEncoder
from watchog.training.presets import ACCURATE, choose_settings, with_epochs_for
from watchog.training.propagation import LabelPropagation
from watchog.training.rescoring import with_rescoring
from watchog.training.run import check_out, run_facts, save_run
from watchog.training.semi_supervised import SemiSupervised
from watchog.training.settings import TrainKeywords, TrainSettings
from watchog.training.split import hold_out
from watchog.training.supervised import Supervised
from watchog.training.validation import (
    Answers,
    Validation,
    answers_of,
    calibrated,
    calibrated_tasks,
    has_collapsed,
)
from watchog.training.views import header_only_views, validation_views

logger = logging.getLogger(__name__)


def train(
    labelled: Source,
    out: str | Path,
    *,
    valid: Source | None = None,
    unlabelled: Source | None = None,
    start: str | Path | None = None,
    preset: str | None = None,
    extend: bool = False,
    overwrite: bool = False,
    **settings: Unpack[TrainKeywords],
) -> Annotator:
    """Train on labelled tables, write the model to the folder `out`, and return it.

    `valid` is for early stopping and calibration; without it, some labelled tables are held out.
    `unlabelled` tables are learnt from by pseudo-labels. `start` is a model folder, or "none" for
    a new encoder; by default it is the built-in encoder, unless a baseline's `preset` or another
    `encoder` is named. `settings` are the fields of `TrainSettings`. `overwrite` replaces a model
    at `out`, and leaves any other file there.

    With `extend`, the starting model keeps all that it knows, and gains these labels. That takes
    seconds, and no `valid`, `preset` or `settings`.
    """
    out = Path(out)
    check_out(out, overwrite, start, labelled, valid, unlabelled)
    if extend:
        if valid is not None or preset or settings or start == "none":
            raise UsageError(
                "--extend takes only a model to start --from, and --unlabelled tables."
            )
        extended = extend_model(ModelFolder.read(start), labelled, unlabelled)
        extended.write(out, overwrite=overwrite)
        return Annotator(extended)
    wants_new = preset not in (None, ACCURATE) or settings.get("encoder", "fast") != "fast"
    origin = None if start == "none" or (start is None and wants_new) else ModelFolder.read(start)
    chosen = choose_settings(TrainSettings, preset, settings, origin)
    tables = [
        t
        for t in read_labelled(labelled)
        if t.types or t.possible_types or t.relations or t.unrelated
    ]
    if origin and preset in (None, ACCURATE) and "epochs" not in settings:
        chosen = with_epochs_for(tables, chosen)
    if valid is None:
        training, held_out = hold_out(tables, chosen.validation_share, chosen.seed)
    else:
        training, held_out = tables, []
    validation = held_out if valid is None else list(read_labelled(valid))
    pool = [] if unlabelled is None else [t for t in read_tables(unlabelled) if t.columns]
    mined = mined_examples(training, validation, pool, chosen)
    data = TrainingData(training + mined, held_out, validation, pool)
    checkpoint = Checkpoint.beside(out, chain(*data), chosen, origin)
    folder = fine_tune(data, origin, chosen, checkpoint)
    save_run(folder, out, overwrite, checkpoint)
    return Annotator(folder)


class TrainingData(NamedTuple):
    training: list[Table]
    held_out: list[Table]
    """Labels are scarce, so these are learnt too once they have served for validation."""
    validation: list[Table]
    unlabelled: list[Table]


def fine_tune(
    data: TrainingData, origin: ModelFolder | None, settings: TrainSettings, checkpoint: Checkpoint
) -> ModelFolder:
    """Train each member, calibrate them together, then let them learn the held-out tables."""
    labelled = data.training + data.held_out
    members = new_members(labelled, data.unlabelled, origin, settings)
    networks = [member.network for member in members]
    # Every member is calibrated on the same views, negatives included.
    views = validation_views(data.validation, settings)
    validations = [_train(member, data, views, checkpoint) for member in members]
    main = networks[0]
    if settings.precedents and "types" in main.tasks:
        main.ridge = fit_kernel_ridge(main, data.training, settings)
    answers = answers_of(validations, grouped=settings.second_look)

    tasks = calibrated_tasks(networks, answers)
    for name, each in answers.items():
        if has_collapsed(tasks[name], each):
            _warn_of_collapse(name, main.encoder)
        if settings.second_look and not tasks[name].multi_label:
            tasks[name] = with_rescoring(name, tasks[name], each, data.training)
    if settings.emptied_share and settings.headers and "types" in tasks:
        emptied = header_only_views(data.validation, settings)
        if found := answers_of([Validation.of(network, emptied) for network in networks]):
            header_only = calibrated(main.tasks["types"], found["types"])[0].calibration
            tasks["types"] = replace(tasks["types"], header_only=header_only)
    accuracies = {name: _accuracy(tasks[name], each) for name, each in answers.items()}

    if data.held_out:
        had_ridge, main.ridge = main.ridge is not None, None
        for member in members:
            if member.learns_held_out:
                _finish(member, labelled + data.held_out * 2, checkpoint)
        if had_ridge:
            main.ridge = fit_kernel_ridge(main, labelled, settings)

    facts = run_facts("train", len(labelled), origin, settings) | {"validation": accuracies}
    folder, *further = (export(network, facts) for network in networks)
    return replace(folder.with_members(further), tasks=tasks)


def _train(
    member: Member, data: TrainingData, views: Sequence[Table], checkpoint: Checkpoint
) -> Validation:
    if member.is_frozen:
        return Validation.of(member.network, views)
    settings, name = member.settings, f"{member.prefix}training"
    unlabelled = data.unlabelled if settings.unlabelled_weight else []
    objective = Supervised(name, member.network, data.training, views, settings)
    if unlabelled and not settings.unlabelled_neighbours:
        fit(SemiSupervised(objective, unlabelled), settings, checkpoint)
    else:
        fit(objective, settings, checkpoint)
        if unlabelled:
            fit(LabelPropagation(objective, unlabelled), settings, checkpoint)
    return objective.validation


def _finish(member: Member, tables: Sequence[Table], checkpoint: Checkpoint) -> None:
    gentle = replace(
        member.settings,
        epochs=max(1, member.settings.epochs // 6),
        learning_rate=member.settings.learning_rate * 0.3,
        transformer_rate=member.settings.transformer_rate * 0.3,
        wide_rate=member.settings.wide_rate * 0.6,
    )
    objective = Supervised(f"{member.prefix}finishing", member.network, tables, [], gentle)
    fit(objective, gentle, checkpoint)


def _warn_of_collapse(task: str, encoder: Encoder) -> None:
    advice = "Check the labels, or train for more epochs."
    if isinstance(encoder, TransformerEncoder) and encoder.serialise.pooling == "marker":
        advice = "Its encoder reads a column at the marker: make it anew with pooling=mean."
    logger.warning(
        f"The model has collapsed: on validation, it gives one answer where the {task} differ. "
        + advice
    )


def _accuracy(task: Task, answers: Sequence[Answers]) -> dict[str, float]:
    best = np.concatenate([task.final_confidences(x.logits, x.groups) for x in answers]).argmax(
        axis=1
    )
    targets = np.concatenate([each.targets for each in answers])
    is_right = (targets[np.arange(len(best)), best] > 0)[targets[:, -1] == 0]
    return {"examples": len(is_right), "accuracy": is_right.sum() / (len(is_right) or 1)}
