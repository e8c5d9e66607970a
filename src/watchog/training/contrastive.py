"""Algorithm 1: contrastive learning from two augmented views of unlabelled tables."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from watchog.model.arrays import Ints
from watchog.table import Table
from watchog.training.augment import compose, some_neighbours
from watchog.training.loop import Objective
from watchog.training.losses import contrastive_loss, weigh_by_context
from watchog.training.networks.base import Encoder, Inputs
from watchog.training.networks.header_words import HeaderWords
from watchog.training.processes import from_all_processes, own_share
from watchog.training.restyle import restyle
from watchog.training.settings import PretrainSettings

_STEPS_PER_ROUND = 100
_YEAR = re.compile(r"(?<!\d)(1[89]|20)\d\d(?!\d)")
_GENERIC_HEADER = re.compile(r"((col|column|field|unnamed|var|attribute) ?\d*|[vx]?\d+)?")


def header_key(header: str) -> str | None:
    """What headers must share to be positives. A blank or generic one matches nothing."""
    key = re.sub(r"[\s_:.]+", " ", _YEAR.sub("<year>", header.lower())).strip()
    return None if _GENERIC_HEADER.fullmatch(key) else key


@dataclass(frozen=True)
class Views:
    inputs: Inputs
    rows: Ints
    """The row of each view of a column."""
    pages: Ints
    """For each of those, the row that encodes its table's context, where context is used."""
    keys: Ints
    """For each of those, a number for its column, and one for its header or else its column."""
    header_words: Ints
    """For each of those, the words of its header."""


class Contrastive(Objective):
    name = "pre-training"

    def __init__(
        self, encoder: Encoder, tables: Sequence[Table], settings: PretrainSettings
    ) -> None:
        super().__init__()
        self.encoder, self.tables, self.settings = encoder, tables, settings
        self.projection = nn.Sequential(nn.Linear(encoder.size, encoder.size), nn.Tanh())
        self.header_words = HeaderWords.commonest(
            encoder.size, tables if settings.header_weight else []
        )
        self.augmentations = [compose(settings.first_view), compose(settings.second_view)]
        self.steps_per_epoch = math.ceil(len(tables) / settings.batch_size)
        n_steps = self.steps_per_epoch * settings.epochs
        self.n_rounds = math.ceil(n_steps / _STEPS_PER_ROUND)
        self.steps_per_round = math.ceil(n_steps / max(self.n_rounds, 1))

    def batches(self, round_: int) -> Iterator[Views]:
        for step in range(round_ * self.steps_per_round, (round_ + 1) * self.steps_per_round):
            epoch, part = divmod(step, self.steps_per_epoch)
            order = np.random.default_rng([self.settings.seed, epoch]).permutation(len(self.tables))
            yield self._views(own_share(order[part :: self.steps_per_epoch].tolist()), step)

    def forward(self, batch: Views) -> Tensor:
        encoded = self.encoder(batch.inputs)
        rows, pages, keys = (
            torch.as_tensor(array, device=encoded.device)
            for array in (batch.rows, batch.pages, batch.keys)
        )
        vectors = encoded[rows]
        guessing = self.settings.header_weight * self.header_words(vectors, batch.header_words)
        if self.settings.context == "product":
            vectors = vectors * encoded[pages]
        vectors = from_all_processes(self.projection(vectors).float())
        columns, headers = from_all_processes(keys).T
        with torch.autocast(vectors.device.type, enabled=False):
            positives = (headers[:, None] == headers).float()
            if self.settings.context == "similarity":
                contexts = from_all_processes(encoded[pages].detach().float())
                positives = weigh_by_context(positives, columns[:, None] == columns, contexts)
            contrast = contrastive_loss(vectors, positives, self.settings.temperature)
        total: Tensor = contrast * len(vectors) + guessing
        return total

    def _views(self, indices: Sequence[int], step: int) -> Views:
        views: list[Table] = []
        entries: list[tuple[int, int, int]] = []
        keys: list[list[str]] = []
        for index in indices:
            rng = Random(f"{self.settings.seed} {step} {index}")
            table, context_view = self._keyed(index, rng), len(views)
            if self.settings.context != "none":
                views.append(Table("", [], context=self.tables[index].context))
            for augment in self.augmentations:
                view = augment(table, rng)
                entries += [(len(views), column, context_view) for column in view.types]
                keys += view.types.values()
                is_restyled = rng.random() < self.settings.restyle_share
                views.append(restyle(view, rng) if is_restyled else view)
        inputs = self.encoder.prepare(views or [Table("", [])])
        rows = np.array([inputs.layout.row(view, column) for view, column, _ in entries], np.int64)
        pages = inputs.layout.pages[[context_view for _, _, context_view in entries]]
        numbers = [crc32(key.encode(errors="replace")) for each in keys for key in each[:2]]
        words = self.header_words.targets([header for _, _, header in keys])
        return Views(inputs, rows, pages, np.array(numbers, np.int64).reshape(-1, 2), words)

    def _keyed(self, index: int, rng: Random) -> Table:
        """The table with each column's keys and header as labels, which augmentations carry along.

        The headers that make positives are hidden from the encoder.
        """
        table = some_neighbours(self.tables[index], rng)
        headers = table.headers if self.settings.header_positives else None
        keys = {}
        for column in range(len(table.columns)):
            own, header = f"COLUMN {index} {column}", headers[column] if headers else ""
            keys[column] = [own, header_key(header) or own, header]
        return Table(table.id, table.columns, types=keys)
