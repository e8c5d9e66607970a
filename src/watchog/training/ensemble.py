"""The members of a model: its main network, any further ones, and any that stay frozen."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from watchog.errors import WatchogError
from watchog.headers import header_words
from watchog.model.folder import ModelFolder
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.networks import Encoder
from watchog.training.networks.fast import FastEncoder
from watchog.training.networks.network import Network
from watchog.training.networks.storage import restore_encoder, restore_header_words
from watchog.training.networks.transformer import TransformerEncoder
from watchog.training.presets import TRANSFORMER_DEFAULTS
from watchog.training.run import starting_encoder
from watchog.training.settings import TrainSettings
from watchog.training.targets import find_tasks

logger = logging.getLogger(__name__)

_MOST_TRANSFORMER_EPOCHS = 5
_FEWEST_TRANSFORMER_EPOCHS = 3
"""With more labels than the budget covers this often, a transformer adds nothing but time."""
_FROZEN = "frozen:"
_SENTENCE_TOKENS = 48
_SENTENCE_WEIGHT, _HEADER_WORDS_WEIGHT = 6, 0.4
"""Calibration starts from equal weights, so these scale a frozen member to about its due."""


class Member(NamedTuple):
    prefix: str
    """What the names of its stages start with."""
    network: Network
    settings: TrainSettings
    learns_held_out: bool = True
    """Not a further transformer, for which the extra epoch would be outside its budget."""
    is_frozen: bool = False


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
        elif name.startswith(_FROZEN):
            if network := _frozen(name.removeprefix(_FROZEN), tasks, origin):
                members.append(Member("", network, own, learns_held_out=False, is_frozen=True))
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
    if words:
        network.favour(words.directions, settings.name_weight)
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


@torch.no_grad()
def _frozen(name: str, tasks: dict[str, Task], origin: ModelFolder | None) -> Network | None:
    """It scores a column by how well each label's name suits it, and is never trained.

    Having seen no labels, it is weak alone, but it does not share the others' overfitting.
    """
    encoder: Encoder
    directions_of: Callable[[list[str]], Tensor]
    weight: float
    if name != "start":
        encoder = TransformerEncoder.pretrained(name, "mean")
        encoder.serialise = replace(encoder.serialise, window=1, max_tokens=_SENTENCE_TOKENS)
        directions_of, weight = partial(_sentence_directions, encoder), _SENTENCE_WEIGHT
    elif origin:
        encoder = restore_encoder(origin, 0)
        if (words := restore_header_words(origin, encoder.size)) is None:
            return None
        directions_of, weight = words.directions, _HEADER_WORDS_WEIGHT
    else:
        return None
    network = Network(encoder, tasks).eval()
    for parameter in network.heads.parameters():
        parameter.zero_()
    network.favour(directions_of, weight)
    return network


def _sentence_directions(encoder: Encoder, names: list[str]) -> Tensor:
    table = Table("", [[" ".join(header_words(name))] for name in names])
    vectors = encoder(encoder.prepare([table]))[1:]
    return functional.normalize(vectors - vectors.mean(dim=0))
