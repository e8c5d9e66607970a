"""Fitting the network that says whether a column describes people, on the company labels."""

import random
from calendar import month_name
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from recipe.company import column_labels, company_tables
from watchog.model.annotator import type_probabilities, what_rows_have
from watchog.model.folder import ModelFolder
from watchog.model.layout import in_batches
from watchog.model.scorer import Scorer
from watchog.privacy import CATEGORIES
from watchog.privacy.categories import FREE_TEXT, MEDICAL
from watchog.privacy.names import GIVEN_NAMES
from watchog.privacy.people import MARKS, WEIGHTS, Inputs, PeopleModel, inputs_of, word_rows
from watchog.table import PAGE, Table

HIDDEN = 64
STEPS = 2000
BATCH = 512
DROPOUT = 0.3
WORD_DROPOUT = 0.25
WEIGHT_DECAY = 0.3
MEDICAL_LISTS = 200
NAME_LOCALES = ("en_US", "en_GB", "en_IN", "fr_FR", "es_MX", "it_IT", "pt_BR", "de_CH", "ja_JP")
LEAST_SOURCES = 2
"""A word that fewer sources use would only teach which source a table is from."""


def fit_privacy(data: Path, model_folder: Path | None = None, out: Path = WEIGHTS) -> None:
    """Fit the network to a model's probabilities, by default the built-in one's, and store it."""
    labels, scorer = column_labels(), Scorer(ModelFolder.read(model_folder))
    tables = [table for table in company_tables(data, "train") if table.id in labels]
    write_given_names(tables, out.with_name(GIVEN_NAMES.name))
    types = tuple(scorer.tasks["types"].names)
    shown, probabilities = zip(*views(tables, scorer), strict=True)
    fit([table for view in shown for table in view], types, np.vstack(probabilities), out)


def write_given_names(tables: list[Table], out: Path) -> None:
    """Faker's given names, less those that the tables use as words, or that they use of places."""
    names = set()
    for locale in NAME_LOCALES:
        provider = import_module(f"faker.providers.person.{locale}").Provider
        names.update(getattr(provider, "first_romanized_names", provider.first_names))
    words = set()
    for table in tables:
        for index, [type_] in table.types.items():
            text = " ".join(cell for cell in table.columns[index] if " " in cell)
            if type_ in FREE_TEXT:
                words.update(word.title() for word in text.split() if word.islower())
            elif type_ in ("city", "state", "country"):
                words.update(text.split())
    kept = (x for x in names - words - set(month_name) if x.isalpha() and len(x) > 2)
    out.write_text("\n".join(sorted(kept)) + "\n", "utf-8")


def views(tables: list[Table], scorer: Scorer) -> Iterator[tuple[list[Table], np.ndarray]]:
    """The tables as the network may meet them, each time with their columns' probabilities.

    The model was trained on these labels, and so is surer of them than it will be of new tables.
    Its answers without the headers, or without the values, are wrong as those will be.
    """
    rng = random.Random(0)

    def half() -> list[Table]:
        return rng.sample(tables, len(tables) // 2)

    whole = [table if rng.random() < 0.7 else replace(table, name="") for table in tables]
    from_whole = _probabilities(whole, scorer)
    yield whole, from_whole
    yield medical_lists(whole, from_whole, rng)
    some = half()
    hidden = [replace(table.without_headers(), name="") for table in some]
    from_values = _probabilities(hidden, scorer)
    yield some, from_values
    yield hidden, from_values
    empty = [replace(table, columns=[[] for _ in table.columns]) for table in half()]
    yield empty, _probabilities(empty, scorer)


def medical_lists(
    tables: list[Table], probabilities: np.ndarray, rng: random.Random
) -> tuple[list[Table], np.ndarray]:
    """Tables of things, each with a drug or a diagnosis in place of a name, under its label of no.

    Nearly all the labelled drugs are patients', which would teach that every drug is.
    """
    parts = np.split(probabilities, np.cumsum([len(table.columns) for table in tables])[:-1])
    medical, places = [], []
    for table, part in zip(tables, parts, strict=True):
        labels = column_labels()[table.id]
        is_of_things = all(label.personal == "no" for label in labels.values())
        for index, label in labels.items():
            if label.type in MEDICAL:
                medical.append((table.headers[index], part[index]))
            elif is_of_things and label.type in ("product", "sku", "name"):
                places += [(table, part, index)] * (1 if label.type == "name" else 5)
    changed, rows = [], []
    for table, part, index in rng.sample(places, MEDICAL_LISTS):
        headers, part = list(table.headers), part.copy()
        headers[index], part[index] = rng.choice(medical)
        changed.append(replace(table, headers=headers))
        rows.append(part)
    return changed, np.vstack(rows)


def _probabilities(tables: list[Table], scorer: Scorer) -> np.ndarray:
    parts = []
    for batch in in_batches(tables):
        encoded = scorer.encode(batch)
        _, header_only = what_rows_have(batch)
        parts.append(
            type_probabilities(scorer, encoded, header_only)[encoded.layout.column != PAGE]
        )
    return np.vstack(parts).astype(np.float32)


def fit(tables: list[Table], types: tuple[str, ...], probabilities: np.ndarray, out: Path) -> None:
    inputs, labels = inputs_of(tables, types, probabilities), column_labels()
    answers = [labels[x.id].get(index) for x in tables for index in range(len(x.columns))]
    rows = np.flatnonzero([answer is not None for answer in answers])
    marks = torch.tensor([MARKS.index(x.personal) if x else 0 for x in answers])
    categories = torch.tensor([(*CATEGORIES, "").index(x.category) if x else 0 for x in answers])
    words = _vocabulary(tables, inputs)

    torch.manual_seed(0)
    network, rng = _Network(inputs, words), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.from_numpy(rng.choice(rows, BATCH))
        of_marks, of_categories = network(batch).split([len(MARKS), len(CATEGORIES) + 1], dim=1)
        category_losses = cross_entropy(of_categories, categories[batch], reduction="none")
        loss = cross_entropy(of_marks, marks[batch]) + (category_losses * (marks[batch] > 0)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    weights = {name: tensor.detach().numpy() for name, tensor in network.named_parameters()}
    PeopleModel.save(out, types, words, weights)


def _vocabulary(tables: list[Table], inputs: Inputs) -> list[str]:
    sources = defaultdict(set)
    owners = [*inputs.table, *range(len(tables))]
    for owner, bag in zip(owners, inputs.header_words + inputs.table_words, strict=True):
        for word in bag:
            sources[word].add(tables[owner].id.partition(":")[0])
    return ["", *sorted(word for word, its in sources.items() if len(its) >= LEAST_SOURCES)]


class _Network(nn.Module):
    """`PeopleModel` with dropout, and with its examples."""

    def __init__(self, inputs: Inputs, words: Sequence[str]) -> None:
        super().__init__()
        n_outputs = len(MARKS) + len(CATEGORIES) + 1
        self.own = nn.Parameter(0.1 * torch.randn(inputs.own.shape[1], HIDDEN))
        self.pooled = nn.Parameter(torch.zeros(inputs.pooled.shape[1], HIDDEN))
        self.words = nn.Parameter(torch.zeros(len(words), HIDDEN))
        self.hidden_bias = nn.Parameter(torch.zeros(HIDDEN))
        self.output = nn.Parameter(0.1 * torch.randn(HIDDEN, n_outputs))
        self.output_bias = nn.Parameter(torch.zeros(n_outputs))

        vocabulary = {word: row for row, word in enumerate(words)}
        self._own, self._pooled = torch.from_numpy(inputs.own), torch.from_numpy(inputs.pooled)
        self._table = torch.from_numpy(inputs.table)
        self._header_words = _padded(inputs.header_words, vocabulary)
        self._table_words = _padded(inputs.table_words, vocabulary)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        table = self._table[rows]
        words = torch.hstack([self._header_words[rows], self._table_words[table]])
        is_kept = (words >= 0) & (torch.rand(words.shape) >= WORD_DROPOUT)
        sizes = is_kept.sum(dim=1)
        summed = nn.functional.embedding_bag(
            words[is_kept], self.words, sizes.cumsum(0) - sizes, mode="sum"
        )
        pooled = nn.functional.dropout(self._pooled[table], DROPOUT)
        hidden = self._own[rows] @ self.own + pooled @ self.pooled + summed / (1 - WORD_DROPOUT)
        hidden = nn.functional.dropout((hidden + self.hidden_bias).relu(), DROPOUT)
        return hidden @ self.output + self.output_bias


def _padded(bags: list[list[str]], vocabulary: dict[str, int]) -> torch.Tensor:
    """Each bag's rows, and then -1."""
    rows, starts = word_rows(bags, vocabulary)
    sizes = np.diff(starts, append=len(rows))
    padded = np.full((len(bags), sizes.max()), -1)
    padded[np.arange(sizes.max()) < sizes[:, None]] = rows
    return torch.from_numpy(padded)
