"""The networks that a run of `train` starts with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from watchog.errors import WatchogError
from watchog.learn.encoders.fast import FastEncoder
from watchog.learn.encoders.transformer import TransformerEncoder
from watchog.learn.network import Network
from watchog.learn.presets import TRANSFORMER_DEFAULTS
from watchog.learn.settings import TrainSettings
from watchog.learn.start import starting_encoder
from watchog.learn.storage import restore_header_words
from watchog.learn.targets import find_tasks
from watchog.model.folder import ModelFolder
from watchog.model.task import Task
from watchog.table import Table

_MOST_COMPANION_EPOCHS = 5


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
            network = _network(tasks, origin, own)
        else:
            network, own = _transformer(name, tasks, tables, own)
        members.append(Member(f"companion {number} ", network, own, name == "same"))
    return members


def _network(
    tasks: dict[str, Task], origin: ModelFolder | None, settings: TrainSettings
) -> Network:
    torch.manual_seed(settings.seed)
    encoder = starting_encoder(origin, settings)
    wide_tasks: Sequence[str] = ()
    if isinstance(encoder, FastEncoder):
        order = "relations" not in tasks if settings.keep_order is None else settings.keep_order
        encoder.start_fine_tuning(case=settings.keep_case, order=order)
        wide_tasks = settings.wide_tasks
    words = restore_header_words(origin, encoder.size) if origin else None
    network = Network(encoder, tasks, words, wide_tasks, settings.wide_rows, settings.dropout)
    network.start_from_names(settings.name_weight)
    return network


def _transformer(
    name: str, tasks: dict[str, Task], tables: Sequence[Table], settings: TrainSettings
) -> tuple[Network, TrainSettings]:
    """It trains for as many epochs as its budget of tokens allows, on labelled tables alone."""
    encoder = TransformerEncoder.pretrained(name, settings.pooling)
    n_tokens = sum(len(window.ids) for window in encoder.serialise(tables))
    epochs = min(max(settings.companion_tokens // n_tokens, 1), _MOST_COMPANION_EPOCHS)
    own = replace(
        settings, epochs=epochs, learning_rate=2e-3, unlabelled_weight=0, **TRANSFORMER_DEFAULTS
    )
    return Network(encoder, tasks, dropout=0.1), own
