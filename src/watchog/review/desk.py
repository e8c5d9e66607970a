"""A review in progress: the answers so far, the next question, and the model that learns them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from watchog.errors import UsageError
from watchog.labels import Answer, LabelStore, Snapshot
from watchog.model.task import Label
from watchog.review.adapting.frozen import FrozenModel
from watchog.review.pool import Item, Pool
from watchog.review.selection import Selector
from watchog.review.trainer import Trainer
from watchog.table import OTHER, PAGE, TASKS, Table

_LONGEST_NAME = 80


class Said(NamedTuple):
    item: Item
    label: str | None
    """None for a skip."""


class Step(NamedTuple):
    id: int
    item: Item
    before: dict[Item, Said | None]
    """What this step replaced, by key."""
    new_label: str | None
    agreed: bool | None
    """Whether the model's first choice was the answer."""
    n_labels: int
    """How many labels its task had after it."""


class Desk:
    """Its methods are for one thread. Only the trainer has another."""

    def __init__(self, tables: Sequence[Table], model: FrozenModel, store: LabelStore) -> None:
        self.store, self.steps = store, list[Step]()
        self._snapshots = [Snapshot.of(table) for table in tables]
        self.said: dict[Item, Said] = {}
        self.new_labels: dict[str, dict[str, Label]] = {task: {} for task in TASKS}
        self._resume()
        self.pool = Pool(model, [snapshot.table for snapshot in self._snapshots], len(tables))
        self._selectors = {task: Selector(x) for task, x in self.pool.questions.items()}
        self._keys = {
            task: [item.key for item in x.items] for task, x in self.pool.questions.items()
        }
        for task in self._selectors:
            self._cover_all(task)
        self.trainer = Trainer(self.pool)
        for task in TASKS:
            if self.labels(task):
                self._retrain(task)

    def labels(self, task: str) -> dict[Item, str]:
        size = 1 + TASKS.index(task)
        return {item: x for item, x in self.said.values() if x and len(item.columns) == size}

    def vocabulary(self, task: str) -> dict[str, Label]:
        """The labels that can be given: people's own, and the model's."""
        used = {name: Label(name) for name in self.labels(task).values() if name != OTHER}
        known = {label.name: label for label in self.pool.model.tasks[task].labels}
        return used | self.new_labels[task] | known

    def next_item(self, task: str) -> Item | None:
        if task not in self._selectors:
            return None
        is_open = np.array([key not in self.said for key in self._keys[task]])
        index = self._selectors[task].choose(self.trainer.lessons[task].worth, is_open)
        return None if index is None else self.pool.questions[task].items[index]

    def candidates(self, item: Item) -> list[tuple[str, float]]:
        """Every label and `other`, the likeliest first."""
        extension = self.trainer.lessons[item.task].extension
        confidences = extension.confidences(self.pool.evidence([item]))[0].tolist()
        return sorted(zip(extension.names, confidences, strict=True), key=lambda pair: -pair[1])

    def answer(self, items: Sequence[Item], label: Label | None) -> None:
        """Give items of one task a label, which may be new, or skip them, and store that."""
        task, name = items[0].task, label.name if label else None
        is_new = label is not None and name != OTHER and name not in self.vocabulary(task)
        if label and is_new and not _is_usable_name(label.name):
            raise UsageError(f"A label's name needs 1 to {_LONGEST_NAME} printable characters.")
        if name is None:
            items = [item for item in items if item.key not in self.said]
            if not items:
                return
        step = self.store.add(
            [Answer(self._snapshots[table], columns, name) for table, columns in items],
            {task: label} if label and is_new else None,
        )
        before = {item.key: self.said.get(item.key) for item in items}
        agreed = name == self.candidates(items[0])[0][0] if name else None
        self.said |= {item.key: Said(item, name) for item in items}
        made = name if is_new else None
        self.steps.append(Step(step, items[0], before, made, agreed, len(self.labels(task))))
        if label and is_new:
            self.new_labels[task][label.name] = label
        if task in self._selectors:
            self._selectors[task].cover(self.pool.evidence(items))
        if label:
            self._retrain(task)

    def undo(self) -> Item:
        """Take back the last step, and return what it was about."""
        if not self.steps:
            raise UsageError("There is nothing to undo.")
        self.store.undo(self.steps[-1].id)
        step = self.steps.pop()
        for key, said in step.before.items():
            del self.said[key]
            if said:
                self.said[key] = said
        self.new_labels[step.item.task].pop(step.new_label or "", None)
        self._cover_all(step.item.task)
        self._retrain(step.item.task)
        return step.item

    def _resume(self) -> None:
        """Stored answers about other tables, or about columns that are gone, are learnt too."""
        corrections, placed = self.store.read(), set()
        for index, snapshot in enumerate(self._snapshots):
            for columns, answer in corrections.answers_for(snapshot.table).items():
                placed.add(answer)
                self._note(Item(index, columns), answer.label)
        for snapshot, answers in corrections.standing().items():
            if elsewhere := [answer for answer in answers if answer not in placed]:
                for _, columns, label in elsewhere:
                    self._note(Item(len(self._snapshots), columns), label)
                self._snapshots.append(snapshot)
        for task, labels in corrections.new_labels.items():
            self.new_labels[task] = {label.name: label for label in labels}

    def _note(self, item: Item, label: str | None) -> None:
        if PAGE not in item.columns:
            self.said[item.key] = Said(item, label)

    def _cover_all(self, task: str) -> None:
        if task in self._selectors:
            self._selectors[task].uncover()
            if asked := [item for item in self.said if item.task == task]:
                self._selectors[task].cover(self.pool.evidence(asked))

    def _retrain(self, task: str) -> None:
        self.trainer.request(task, self.labels(task), dict(self.new_labels[task]))


def _is_usable_name(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()
