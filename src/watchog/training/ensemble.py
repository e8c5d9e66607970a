"""The members of a model: its main network, any further ones, and any kernel ridge regression."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from watchog.errors import WatchogError
from watchog.model.arrays import Floats
from watchog.model.folder import ModelFolder
from watchog.model.kernel_ridge import KernelRidgeHead, keys_of, likeness
from watchog.model.layout import Layout, in_batches
from watchog.model.scorer import Scorer
from watchog.model.task import Task
from watchog.table import PAGE, Table
from watchog.training.fitting import KernelRidge, fair_share
from watchog.training.networks.fast import FastEncoder
from watchog.training.networks.network import Network
from watchog.training.networks.storage import restore_header_words
from watchog.training.networks.transformer import TransformerEncoder
from watchog.training.presets import TRANSFORMER_DEFAULTS
from watchog.training.run import starting_encoder
from watchog.training.settings import TrainSettings
from watchog.training.targets import examples_of, find_tasks
from watchog.training.validation import Answers
from watchog.training.views import validation_views

logger = logging.getLogger(__name__)

_MOST_TRANSFORMER_EPOCHS = 5
_FEWEST_TRANSFORMER_EPOCHS = 3
"""With more labels than the budget covers this often, a transformer adds nothing but time."""
_MOST_RIDGE_EXAMPLES = 9000
"""Fitting takes time with the cube of this."""
_RIDGE = 0.1
_LOGIT_SCALE = 10


class Member(NamedTuple):
    prefix: str
    """What the names of its stages start with."""
    network: Network
    settings: TrainSettings
    learns_held_out: bool = True
    """Not a further transformer, for which the extra epoch would be outside its budget."""


def new_members(
    tables: Sequence[Table],
    unlabelled: Sequence[Table],
    origin: ModelFolder | None,
    settings: TrainSettings,
) -> list[Member]:
    """The main network, then those of `companions`. Trained apart, they err differently."""
    tasks, seen = find_tasks(tables, settings.multi_label), [*tables, *unlabelled]
    if not tasks:
        raise WatchogError(
            "There is nothing to train on: give record files with labels, "
            "or a CSV with the columns file, column and label."
        )
    members = [Member("", _network(tasks, seen, origin, settings), settings)]
    for number, name in enumerate(settings.companions, start=1):
        own = replace(settings, seed=settings.seed + number)
        if name == "same":
            members.append(Member(f"member {number + 1} ", _network(tasks, seen, origin, own), own))
        elif transformer := _transformer(name, tasks, tables, own):
            members.append(Member(f"member {number + 1} ", *transformer, learns_held_out=False))
    return members


def keeps_order(tasks: dict[str, Task], settings: TrainSettings) -> bool:
    return "relations" not in tasks if settings.keep_order is None else settings.keep_order


def _network(
    tasks: dict[str, Task],
    tables: Sequence[Table],
    origin: ModelFolder | None,
    settings: TrainSettings,
) -> Network:
    torch.manual_seed(settings.seed)
    encoder = starting_encoder(origin, settings)
    wide_tasks: Sequence[str] = ()
    if isinstance(encoder, FastEncoder):
        encoder.start_fine_tuning(
            tables,
            case=settings.keep_case,
            order=keeps_order(tasks, settings),
            bag_dropout=settings.bag_dropout,
        )
        wide_tasks = settings.wide_tasks
    words = restore_header_words(origin, encoder.size) if origin else None
    network = Network(encoder, tasks, words, wide_tasks, settings.wide_rows, settings.dropout)
    network.start_from_names(settings.name_weight)
    return network


def _transformer(
    name: str, tasks: dict[str, Task], tables: Sequence[Table], settings: TrainSettings
) -> tuple[Network, TrainSettings] | None:
    """It trains for as many epochs as its budget of tokens allows, on labelled tables alone."""
    encoder = TransformerEncoder.pretrained(name, settings.pooling)
    n_tokens = sum(len(window.ids) for window in encoder.serialise(tables))
    epochs = min(settings.companion_tokens // n_tokens, _MOST_TRANSFORMER_EPOCHS)
    if epochs < _FEWEST_TRANSFORMER_EPOCHS:
        logger.info(
            f"{name} is left out: to include it, set companion_tokens to "
            f"{_FEWEST_TRANSFORMER_EPOCHS * n_tokens} or more."
        )
        return None
    own = replace(
        settings, epochs=epochs, learning_rate=2e-3, unlabelled_weight=0, **TRANSFORMER_DEFAULTS
    )
    return Network(encoder, tasks, dropout=0.1), own


class RidgeMember:
    """Kernel ridge regression of types on the encoder that training started from.

    That encoder has not been drawn toward the labels, so it still tells apart what they share.
    """

    def __init__(
        self, origin: ModelFolder, tasks: dict[str, Task], settings: TrainSettings
    ) -> None:
        self._folder, self._tasks, self._settings = origin.encoder_only(), tasks, settings
        self._scorer = Scorer(self._folder)
        self._views: list[Table] = []
        self._vectors: list[Floats] = []

    def learn(self, tables: Sequence[Table]) -> None:
        """Fit again, to these tables and to those learnt before."""
        views = validation_views(tables, self._settings)
        self._views += views
        self._vectors += [self._scorer.encode(batch).vectors for batch in in_batches(views)]
        vectors, layout = np.concatenate(self._vectors), Layout.of(self._views)
        examples = examples_of(self._views, layout, self._tasks)["types"]
        kept = fair_share(examples.targets.argmax(axis=1), _MOST_RIDGE_EXAMPLES)
        targets = examples.targets[kept] / examples.targets[kept].sum(axis=1, keepdims=True)

        centre = vectors[layout.column != PAGE].mean(axis=0)
        ordered = keeps_order(self._tasks, self._settings)
        keys = keys_of(vectors - centre, layout, ordered)[examples.rows[0, kept]]
        votes = KernelRidge(likeness(keys, keys), _RIDGE).coefficients(_LOGIT_SCALE * targets)
        self._head = KernelRidgeHead(centre, np.array(ordered), keys, votes)

    def joined_to(self, answers: Answers) -> Answers:
        """The answers for types, with this member's logits after the networks'."""
        encoded = self._scorer.encode(answers.tables)
        logits = self._head.logits(encoded.vectors, encoded.layout)[answers.groups.rows[0]]
        return answers._replace(logits=[*answers.logits, logits])

    def export(self) -> ModelFolder:
        return self._folder.with_tensors(self._folder.tensors() | self._head.tensors())
