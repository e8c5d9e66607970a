"""The networks that a run of `train` starts with."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from watchog.errors import WatchogError
from watchog.model.folder import ModelFolder
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.networks.fast import FastEncoder
from watchog.training.networks.network import Network
from watchog.training.networks.storage import restore_header_words
from watchog.training.networks.transformer import TransformerEncoder
from watchog.training.presets import TRANSFORMER_DEFAULTS
from watchog.training.settings import TrainSettings
from watchog.training.start import starting_encoder
from watchog.training.targets import find_tasks

logger = logging.getLogger(__name__)

_MOST_COMPANION_EPOCHS = 5
_FEWEST_COMPANION_EPOCHS = 3
"""With more labels than the budget covers this often, a transformer adds nothing but time."""


class Member(NamedTuple):
    prefix: str
    """What the names of its stages start with."""
    network: Network
    settings: TrainSettings
    learns_held_out: bool = True
    """Not a transformer companion, for which the extra epoch would be outside its budget."""


def new_members(
    tables: Sequence[Table], origin: ModelFolder | None, settings: TrainSettings
) -> list[Member]:
    """The main network, then its companions. Trained apart, they err differently."""
    tasks = find_tasks(tables, settings.multi_label)
    if not tasks:
        raise WatchogError(
            "There is nothing to train on: give record files with labels, "
            "or a CSV with the columns file, column and label."
        )
    members = [Member("", _network(tasks, origin, settings), settings)]
    for number, name in enumerate(settings.companions, start=1):
        own = replace(settings, seed=settings.seed + number)
        if name == "same":
            members.append(Member(f"companion {number} ", _network(tasks, origin, own), own))
        elif transformer := _transformer(name, tasks, tables, own):
            members.append(Member(f"companion {number} ", *transformer, learns_held_out=False))
    return members


def keeps_order(tasks: dict[str, Task], settings: TrainSettings) -> bool:
    return "relations" not in tasks if settings.keep_order is None else settings.keep_order


def _network(
    tasks: dict[str, Task], origin: ModelFolder | None, settings: TrainSettings
) -> Network:
    torch.manual_seed(settings.seed)
    encoder = starting_encoder(origin, settings)
    wide_tasks: Sequence[str] = ()
    if isinstance(encoder, FastEncoder):
        encoder.start_fine_tuning(case=settings.keep_case, order=keeps_order(tasks, settings))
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
    epochs = min(settings.companion_tokens // n_tokens, _MOST_COMPANION_EPOCHS)
    if epochs < _FEWEST_COMPANION_EPOCHS:
        logger.info(
            f"{name} is left out: to include it, set companion_tokens to "
            f"{_FEWEST_COMPANION_EPOCHS * n_tokens} or more."
        )
        return None
    own = replace(
        settings, epochs=epochs, learning_rate=2e-3, unlabelled_weight=0, **TRANSFORMER_DEFAULTS
    )
    return Network(encoder, tasks, dropout=0.1), own
