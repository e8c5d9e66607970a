"""Algorithm 1 of the Watchog paper: contrastive pre-training on unlabelled tables.

1  Initialise the encoder M                        pretrain
2  For each epoch,                                 Contrastive.batches
3      split the tables into random batches;
4      for each batch,
5          augment it into two views,              Contrastive.augment
6          encode the columns of both,             Contrastive.forward
7          take the loss of Equations 1 to 3,      contrastive_loss
8          and back-propagate.                     loop.fit
9  Return M                                        pretrain
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Unpack
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from watchog.errors import WatchogError
from watchog.headers import header_key
from watchog.io import Source, read_tables
from watchog.model.arrays import Ints
from watchog.model.folder import ModelFolder
from watchog.table import Table
from watchog.training.augment import compose, some_neighbours
from watchog.training.checkpoint import Checkpoint
from watchog.training.loop import Objective, fit, from_all_processes, own_share
from watchog.training.networks import Encoder, Inputs
from watchog.training.networks.header_words import HeaderWords
from watchog.training.networks.network import Network
from watchog.training.networks.storage import export
from watchog.training.presets import choose_settings
from watchog.training.restyle import restyle
from watchog.training.run import check_out, run_facts, save_run, starting_encoder
from watchog.training.settings import PretrainKeywords, PretrainSettings

_STEPS_PER_ROUND = 100
_YEAR = re.compile(r"(?<!\d)(1[89]|20)\d\d(?!\d)")


def pretrain(
    tables: Source,
    out: str | Path,
    *,
    start: str | Path | None = None,
    preset: str | None = None,
    overwrite: bool = False,
    **settings: Unpack[PretrainKeywords],
) -> None:
    """Pre-train an encoder on unlabelled tables, and write it to the folder `out`.

    It starts new, or from the model folder `start`. `preset` is "watchog" or "starmie", and
    `settings` are the fields of `PretrainSettings`. `overwrite` replaces a model at `out`.
    """
    out = Path(out)
    check_out(out, overwrite, start, tables)
    origin = None if start in (None, "none") else ModelFolder.read(start)
    chosen = choose_settings(PretrainSettings, preset, settings, origin)
    corpus = [table for table in read_tables(tables) if table.columns]
    if not corpus:
        raise WatchogError("There is nothing to pre-train on: the sources hold no table.")
    checkpoint = Checkpoint.beside(out, corpus, chosen, origin)

    torch.manual_seed(chosen.seed)
    encoder = starting_encoder(origin, chosen, chosen.word_vectors, corpus)  # Line 1
    objective = Contrastive(encoder, corpus, chosen)
    fit(objective, chosen, checkpoint)  # Lines 2 to 8
    network = Network(encoder, {}, objective.header_words)  # Line 9, less the projection head
    facts = run_facts("pretrain", len(corpus), origin, chosen)
    save_run(export(network, facts), out, overwrite, checkpoint)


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
        """Lines 2 to 4."""
        for step in range(round_ * self.steps_per_round, (round_ + 1) * self.steps_per_round):
            epoch, part = divmod(step, self.steps_per_epoch)
            order = np.random.default_rng([self.settings.seed, epoch]).permutation(len(self.tables))
            yield self.augment(own_share(order[part :: self.steps_per_epoch].tolist()), step)

    def augment(self, indices: Sequence[int], step: int) -> Views:
        """Line 5: two views of each table, and which of their columns belong together."""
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

    def forward(self, batch: Views) -> Tensor:
        """Lines 6 and 7, with the metadata of section 3.3, and the guessing of header words."""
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

    def _keyed(self, index: int, rng: Random) -> Table:
        """The table with each column's keys and header as labels, which augmentations carry along.

        The headers that make positives are hidden from the encoder.
        """
        table = some_neighbours(self.tables[index], rng)
        headers = table.headers if self.settings.header_positives else None
        keys = {}
        for column in range(len(table.columns)):
            own, header = f"COLUMN {index} {column}", headers[column] if headers else ""
            keys[column] = [own, positive_key(header) or own, header]
        return Table(table.id, table.columns, types=keys)


def contrastive_loss(vectors: Tensor, positives: Tensor, temperature: float) -> Tensor:
    """Equations 1 to 3: the mean of each positive pair's loss, with cosine similarity.

    `positives[i, j]` weighs the pair. With only each column's other view, this is Equation 2;
    with shared headers too, Equation 3. The denominator includes the positive, as in SimCLR, and
    each column's positives share one vote, so that a common header does not drown the rest.
    """
    unit = functional.normalize(vectors, dim=1)
    is_self = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    similarity = (unit @ unit.T / temperature).masked_fill(is_self, -1e4)
    positives = positives.masked_fill(is_self, 0)
    n_positives = positives.sum(dim=1)
    losses = -(similarity.log_softmax(dim=1) * positives).sum(dim=1)
    return (losses / n_positives.clamp(min=1e-6)).sum() / (n_positives > 0).sum().clamp(min=1)


def weigh_by_context(positives: Tensor, same_column: Tensor, contexts: Tensor) -> Tensor:
    """Section 3.3: a shared header counts as much as the two tables' contexts are alike."""
    unit = functional.normalize(contexts, dim=1)
    return torch.where(same_column, 1.0, positives * (unit @ unit.T).clamp(min=0))


def positive_key(header: str) -> str:
    """Section 3.3: what headers must share to be positives. Blank or generic ones share nothing."""
    return header_key(header) and header_key(_YEAR.sub("year", header))
