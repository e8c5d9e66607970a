"""A pool of tables that were encoded once: labels for some of them in, an extended model out."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from watchog import __version__
from watchog.labels.answers import Columns, Definition, task_of
from watchog.model.arrays import Floats, Ints
from watchog.model.folder import ModelFolder
from watchog.model.layout import candidate_pairs
from watchog.model.task import Label
from watchog.table import OTHER, TASKS, Table
from watchog.training.adaptation.adapter import Adapter, fit_adapter
from watchog.training.adaptation.frozen import Encoding, Features, FrozenModel, LinearKernel
from watchog.training.adaptation.merge import merge_adapters

_PAIRS_SCORED = 30_000
_PAIRS_KEPT = 4_000
_N_NEIGHBOURS = 6


class Item(NamedTuple):
    """A column, or a directed pair of columns."""

    table: int
    columns: Columns

    @property
    def task(self) -> str:
        return task_of(self.columns)

    @property
    def reversed(self) -> Item:
        return Item(self.table, self.columns[::-1])


@dataclass(frozen=True)
class Sample:
    """The columns, or the pairs, of the pool's first tables."""

    items: list[Item]
    features: Features
    unlabelled: Features
    """`features`, and after them those of the model's own examples of its types."""
    kernel: LinearKernel
    lengths: Floats
    """Of `features`, by the kernel."""


class Pool:
    def __init__(
        self, model: FrozenModel, tables: Mapping[int, Table], tasks: Sequence[str] = TASKS
    ) -> None:
        """The tables go by any numbers. They stand for all that the model will meet."""
        self.model = model
        self.tables: dict[int, Table] = {}
        self._places: dict[int, tuple[Encoding, int]] = {}
        self._encoding = self._encode(tables)
        self.samples: dict[str, Sample] = {}
        for task in tasks:
            is_typable = self._encoding.is_typable
            rows = np.flatnonzero(is_typable)[None] if task == "types" else self._pairs()
            if rows.size:
                self.samples[task] = self._sample(task, rows, np.array(list(tables)))

    def add(self, tables: Mapping[int, Table]) -> None:
        """More tables, whose columns can be labelled and scored, but are in no sample."""
        if new := {number: x for number, x in tables.items() if number not in self.tables}:
            self._encode(new)

    def features(self, items: Sequence[Item]) -> Features:
        """The items are all columns, or all pairs."""
        rows: dict[Encoding, dict[int, list[int]]] = defaultdict(dict)
        for position, (table, columns) in enumerate(items):
            encoding, place = self._places[table]
            rows[encoding][position] = [encoding.layout.row(place, x) for x in columns]
        parts = [encoding.features(np.array([*x.values()]).T) for encoding, x in rows.items()]
        if len(parts) == 1:
            return parts[0]
        return Features.joined(*parts)[np.argsort([x for each in rows.values() for x in each])]

    def fit(
        self,
        task: str,
        labels: Mapping[Item, str],
        definitions: Collection[Definition] = (),
        unchanged: Sequence[Item] = (),
    ) -> Adapter:
        """Learn these labels. `unchanged` items are to keep the answers that they have."""
        old, sample = self.model.tasks[task], self.samples.get(task)
        if not labels:
            return Adapter.identity(old)
        held = list(unchanged)
        if task == "relations":
            related = {pair: label for pair, label in labels.items() if label != OTHER}
            held = [x for pair in related for x in self._near_misses(pair)] + held
            # A relation holds in one direction only.
            labels = {pair.reversed: OTHER for pair in labels} | dict(labels)
        held = [item for item in dict.fromkeys(held) if item not in labels]
        examples = self.features(list(labels))
        # A bare encoder has no answers to keep about columns. About pairs, `other` is mostly right.
        has_answers = bool(old.labels) or task == "relations"
        return fit_adapter(
            old,
            sample.kernel if sample else LinearKernel(examples),
            examples,
            list(labels.values()),
            unlabelled=sample.unlabelled if sample and has_answers else None,
            anchors=self.features(held) if held else None,
            definitions={x.label.name: x.label for x in definitions if x.task == task},
            # Without one, a pair could not be made to need both of its columns.
            intercept=task == "relations" and bool(held),
        )

    def extended_model(
        self,
        adapters: Mapping[str, Adapter],
        labels: Mapping[Item, str],
        definitions: Collection[Definition],
        command: str,
    ) -> ModelFolder:
        """The model with the adapters in it. They were fitted to `labels` and `definitions`."""
        origin = self.model.folder
        categories = {x.label.name: x.category for x in definitions if x.category}
        n_new = sum(len(x.names) - len(self.model.tasks[k].names) - 1 for k, x in adapters.items())
        facts = {
            "command": command,
            "watchog_version": __version__,
            "tables": len({item.table for item in labels}),
            "start": f"a model made by `watchog {origin.facts['command']}`",
            "validation": origin.facts.get("validation", {}) if origin.tasks else {},
            "privacy_categories": origin.facts.get("privacy_categories", {}) | categories,
            "notes": f"Answers learnt: {len(labels):,}. Labels added: {n_new}. The calibration "
            "and the validation are the starting model's, and do not cover the added labels.",
        }
        related = [x for x, label in labels.items() if x.task == "relations" and label != OTHER]
        subjects = np.split(self.features(related).deep, 2, axis=1)[0] if related else None
        merged = merge_adapters(self._encoding, adapters, subjects)
        return replace(merged, facts=facts)

    def _encode(self, tables: Mapping[int, Table]) -> Encoding:
        encoding = Encoding(self.model, list(tables.values()))
        self._places |= {number: (encoding, place) for place, number in enumerate(tables)}
        self.tables |= tables
        return encoding

    def _sample(self, task: str, rows: Ints, numbers: Ints) -> Sample:
        layout, features = self._encoding.layout, self._encoding.features(rows)
        tables, columns = numbers[layout.table[rows[0]]].tolist(), layout.column[rows].T.tolist()
        items = list(map(Item, tables, map(tuple, columns), strict=True))
        unlabelled = features
        # A few tables say little about all else that the model must still get right.
        if task == "types" and (examples := _label_examples(self.model.tasks[task].labels)):
            encoding = Encoding(self.model, examples)
            background = encoding.features(np.flatnonzero(encoding.has_values)[None])
            unlabelled = Features.joined(features, background)
        kernel = LinearKernel(unlabelled)
        return Sample(items, features, unlabelled, kernel, kernel.lengths(features))

    def _pairs(self) -> Ints:
        """Most pairs are unrelated: of too many, half are kept for the model's confidence."""
        encoding, scores = self._encoding, np.zeros(len(self._encoding.layout))
        if "relations" in self.model.folder.tasks:
            scores += self.model.scorer.subjects(encoding.encoded)
        pairs = np.stack(candidate_pairs(encoding.layout, encoding.has_values, scores))
        pairs = np.random.default_rng(0).permutation(pairs, axis=1)[:, :_PAIRS_SCORED]
        half = _PAIRS_KEPT // 2
        likeliest = np.argsort(-encoding.probabilities(pairs[:, half:]).sum(axis=1))[:half]
        return np.concatenate([pairs[:, :half], pairs[:, half + likeliest]], axis=1)

    def _near_misses(self, pair: Item) -> list[Item]:
        """Pairs that have one of this pair's columns in the same role, and another nearby."""
        (subject, object_), width = pair.columns, len(self.tables[pair.table].columns)
        others = sorted(set(range(width)) - {subject, object_}, key=lambda i: abs(i - object_))
        return [
            Item(pair.table, columns)
            for other in others[:_N_NEIGHBOURS]
            for columns in ((subject, other), (other, object_))
        ]


def _label_examples(labels: Sequence[Label]) -> list[Table]:
    return [Table("", [[x.example]], [x.name]) for x in labels if x.example]
