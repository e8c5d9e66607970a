"""A review in progress: the answers so far, the next question, and the model that learns them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from watchog.errors import UsageError
from watchog.labels import Answer, Corrections, LabelStore, Snapshot
from watchog.labels.answers import (
    NO,
    YES,
    Columns,
    Definition,
    Definitions,
    Rename,
    Step,
    Topic,
    outranks,
    replay,
)
from watchog.model.hierarchy import Hierarchy
from watchog.model.task import Label
from watchog.privacy import CATEGORIES
from watchog.review.scan import Scan, has_same_columns
from watchog.review.selection import LEAST_DOUBT, Diversity, Question, Queue, urgency
from watchog.review.trainer import Trainer, TrainingSet
from watchog.table import OTHER, PAGE, TASKS, Table
from watchog.training.adaptation.frozen import FrozenModel
from watchog.training.adaptation.pool import Item, Pool

_TOPICS: dict[str, Topic] = {
    "privacy": "privacy",
    "types": "label",
    "joins": "joins",
    "relations": "label",
}
QUESTION_TASKS = tuple(_TOPICS)
"""In the order in which they are offered."""

_VERDICTS = {"privacy": (YES, NO, *CATEGORIES), "joins": (YES, NO)}
_LONGEST_NAME = 80
_RESERVED_NAMES = (OTHER, "none")
_SAME = 0.4
"""The cosine below which a column is another thing, though it has the same header and result."""
_MOSTLY = 0.8


class Given(NamedTuple):
    """The answer in force for a question."""

    question: Question
    label: str | None
    """None for a skip."""
    step: Step


class Session:
    """All that it holds follows from the store's steps. Its methods are for one thread."""

    def __init__(
        self,
        source: Sequence[Table] | Scan,
        model: FrozenModel,
        store: LabelStore,
        max_columns: int = 10_000,
    ) -> None:
        """Of a scan, tables with `max_columns` in all are read now, and the rest when asked for."""
        self.store, self.scan = store, source if isinstance(source, Scan) else None
        if isinstance(source, Scan):
            first = source.read(source.first_tables(max_columns))
            self.snapshots = [first.get(n, known) for n, known in enumerate(source.snapshots)]
        else:
            self.snapshots = [Snapshot.of(table) for table in source]
            first = dict(enumerate(self.snapshots))
        self.pool = Pool(model, {number: x.table for number, x in first.items()})
        self.trainer = Trainer(self.pool)

        self.queues = dict(self.scan.queues) if self.scan else {}
        self._diversity: dict[str, Diversity] = {}
        for task, sample in self.pool.samples.items():
            if task not in self.queues:
                questions = [Question(task, item) for item in sample.items]
                self.queues[task] = Queue(questions, sample.features.has_values.tolist())
                self._diversity[task] = Diversity(sample)
        self._sampled = {
            task: [self.queues[task].positions[Question(task, item)] for item in sample.items]
            for task, sample in self.pool.samples.items()
        }
        self.agreed: dict[int, tuple[str, int, bool]] = {}
        """For each step of this run that gave a label: its task, how many labels that then had,
        and whether it was the model's first choice."""
        self.revision = 0
        """Goes up with every change."""
        self._load()

    # What there is to ask

    def table(self, number: int) -> Table:
        return self.snapshots[number].table

    def read(self, question: Question) -> None:
        """Have the cells and the features of its tables at hand."""
        numbers = {item.table for item in question[1:] if item} - self.pool.tables.keys()
        if self.scan:
            scanned = (number for number in numbers if number < len(self.scan.snapshots))
            for number, snapshot in self.scan.read(scanned).items():
                self.snapshots[number] = snapshot
        self.pool.add({number: self.table(number) for number in numbers})

    def next_question(self, task: str) -> Question | None:
        if (queue := self.queues.get(task)) is None:
            return None
        worth = queue.worth.copy()
        if task in self._sampled:
            fit, sampled = self.trainer.fits[task], self._sampled[task]
            if task in self._diversity:
                now = fit.usefulness * self._diversity[task].weights()
            else:
                now = urgency(fit.doubt.clip(LEAST_DOUBT))
            worth[sampled] = np.where(worth[sampled] > 0, now, 0)
        return queue.next(worth)

    def same_as(self, question: Question) -> list[Question]:
        """The open questions about the same column in a scan's other tables, read ones first.

        A header such as `name` can mean many things, so those that were read must look alike too.
        The others count only if most of those do.
        """
        same = self.queues[question.task].same_as(question) if question.task in self.queues else []
        read = [each for each in same if each.item.table in self.pool.tables]
        unread = [each for each in same if each.item.table not in self.pool.tables]
        if not read or question.key or not (sample := self.pool.samples.get("types")):
            return read + unread
        self.read(question)
        features = self.pool.features([each.item for each in read])
        is_alike = (
            sample.kernel.cosines(features, self.pool.features([question.item]))[:, 0] >= _SAME
        )
        return [*compress(read, is_alike), *(unread if is_alike.mean() >= _MOSTLY else [])]

    def candidates(self, item: Item) -> list[tuple[str, float]]:
        """The model's answer, then the other labels and `other` by their confidence."""
        adapter, usable = self.trainer.fits[item.task].adapter, self.vocabulary(item.task)
        found = adapter.predict(self.pool.features([item]))
        (own,), (totals,), (chosen,) = found.own, found.totals, found.chosen
        merit = totals.copy()
        if chosen >= 0:
            # Its ancestors are likelier still, but are rivals only by what they have beyond it.
            is_broader = np.append(adapter.task.hierarchy.is_broader[chosen], False)
            merit = np.where(is_broader, own, totals)
            merit[chosen] = np.inf
        names = adapter.names
        ranked = [(names[x], float(totals[x])) for x in np.argsort(-merit, kind="stable")]
        # A label that was just taken back stays in the adapter until the next fit.
        return [pair for pair in ranked if pair[0] in usable or pair[0] == OTHER]

    # What was answered

    def given(self, question: Question) -> Given | None:
        return self.answers[question.task].get(question.undirected)

    def labels(self, task: str) -> dict[Item, str]:
        return {x.question.item: x.label for x in self.answers[task].values() if x.label}

    def n_labelled(self, task: str) -> int:
        return sum(given.label is not None for given in self.answers[task].values())

    def own_labels(self, task: str) -> dict[str, Definition]:
        """The labels that people made, and that the starting model does not have."""
        known = {OTHER, *self.pool.model.tasks[task].names}
        made = {name: x for (its_task, name), x in self._definitions.items() if its_task == task}
        # An answer may be older than the model, and name a label that this one lacks.
        used = {name: Definition(task, Label(name)) for name in sorted(self._used[task])}
        return {name: each for name, each in (used | made).items() if name not in known}

    def vocabulary(self, task: str) -> dict[str, Label]:
        """The labels that can be given: people's own, and the model's."""
        own = {name: each.label for name, each in self.own_labels(task).items()}
        return own | {label.name: label for label in self.pool.model.tasks[task].labels}

    def question_of(self, answer: Answer) -> Question | None:
        return self._questions.get(answer.question)

    # Steps

    def answer(
        self, questions: Sequence[Question], label: str | None, new: Definition | None = None
    ) -> None:
        """Give questions of one task a label, or skip them. `new` makes that label."""
        task, first = questions[0].task, questions[0]
        if new:
            self._check(new, None)
        elif label and label not in (_VERDICTS.get(task) or [OTHER, *self.vocabulary(task)]):
            raise UsageError(f"There is no label {label!r}: make it first.")
        self.read(first)
        guess = self.candidates(first.item)[0][0] if task in TASKS else None
        answers = [self._as_answer(question, label) for question in questions]
        step = self.store.add(answers, new and {task: new.label}, category=new and new.category)
        self.steps.append(step)
        self._definitions |= {(task, new.label.name): new} if new else {}
        self._note((step, answer) for answer in answers)
        if label and guess:
            self.agreed[step.id] = task, self.n_labelled(task), label == guess
        self._after_change([task], questions)

    def reopen(self, questions: Sequence[Question]) -> None:
        """Take back what was said, or a skip, so that they are asked again."""
        if not (withdrawn := self._ever_asked(questions)):
            raise UsageError("There is no answer to take back.")
        self._take(self.store.add(withdrawn=withdrawn))

    def edit_label(self, name: str, now: Definition) -> None:
        """Describe one of people's own labels anew, perhaps under another name."""
        self._require_own(now.task, name)
        self._check(now, name)
        rename = Rename(now.task, name, now.label.name) if now.label.name != name else None
        self._take(self.store.add([], {now.task: now.label}, category=now.category, rename=rename))

    def merge_label(self, task: str, name: str, into: str) -> None:
        self._require_own(task, name)
        if into == name or into not in (OTHER, *self.vocabulary(task)):
            raise UsageError(f"There is no other label {into!r} to merge into.")
        self._take(self.store.add(rename=Rename(task, name, into)))

    def delete_label(self, task: str, name: str) -> None:
        """The questions that it answered are asked again."""
        self._require_own(task, name)
        answered = [x.question for x in self.answers[task].values() if x.label == name]
        rename = Rename(task, name, None)
        self._take(self.store.add(rename=rename, withdrawn=self._ever_asked(answered)))

    def undo(self) -> Step:
        """Take back the last step, and return it."""
        if not self.steps:
            raise UsageError("There is nothing to undo.")
        self.store.undo(self.steps[-1])
        step = self.steps.pop()
        self.agreed.pop(step.id, None)
        self._replay()
        return step

    def refresh(self) -> None:
        """Catch up with any other review of the same store."""
        if self.store.extent() != (len(self.steps), self.steps[-1].id if self.steps else 0):
            self._load()

    def _require_own(self, task: str, name: str) -> None:
        if task not in TASKS or name not in self.own_labels(task):
            raise UsageError(f"{name!r} is not one of your own labels.")

    def _check(self, definition: Definition, old_name: str | None) -> None:
        task, label, category = definition
        if task not in TASKS or category not in (None, *CATEGORIES):
            raise UsageError("Only a type or a relation can be made, in a known privacy category.")
        others = {name: x for name, x in self.vocabulary(task).items() if name != old_name}
        if label.name != old_name:
            _check_name(label.name, others)
        if label.parent is not None:
            hierarchy = Hierarchy({name: x.parent for name, x in self.vocabulary(task).items()})
            if label.parent not in others or old_name in hierarchy.broader[label.parent]:
                raise UsageError(f"{label.name} cannot be a kind of {label.parent}.")

    def _as_answer(self, question: Question, label: str | None) -> Answer:
        task, (table, columns), key = question
        to = key and (self.snapshots[key.table], key.columns)
        answer = Answer(self.snapshots[table], columns, label, _TOPICS[task], to)
        self._questions[answer.question] = question
        return answer

    def _ever_asked(self, questions: Iterable[Question]) -> list[Answer]:
        """The questions as the store has them: a table has a snapshot for each of its versions."""
        wanted = {x.undirected for x in questions if self.given(x)}
        asked = dict.fromkeys(answer.question for step in self.steps for answer in step.answers)
        return [x for x in asked if (its := self._questions.get(x)) and its.undirected in wanted]

    # From the steps to the state

    def _take(self, step: Step) -> None:
        self.steps.append(step)
        self._replay()

    def _load(self) -> None:
        self.steps = self.store.steps()
        self._questions = self._place([x for step in self.steps for x in step.answers])
        self._replay()

    def _replay(self) -> None:
        answers, definitions = replay(self.steps)
        self._definitions: Definitions = definitions
        self.answers: dict[str, dict[Question, Given]] = {task: {} for task in QUESTION_TASKS}
        self._used: dict[str, set[str]] = defaultdict(set)
        for queue in self.queues.values():
            queue.is_open[:] = True
        for diversity in self._diversity.values():
            diversity.uncover()
        self._note(answers)
        self._after_change(TASKS, [x for task in TASKS for x in self.answers[task]])

    def _note(self, answers: Iterable[tuple[Step, Answer]]) -> None:
        for step, answer in answers:
            if (question := self.question_of(answer)) is None:
                continue
            old, new = self.given(question), (question.item.columns, answer.label)
            if old is None or outranks(new, (old.question.item.columns, old.label)):
                self.answers[question.task][question.undirected] = Given(question, new[1], step)
            if answer.label:
                self._used[question.task].add(answer.label)
            if question.task in self.queues:
                self.queues[question.task].close(question)

    def _after_change(self, tasks: Iterable[str], asked: Sequence[Question]) -> None:
        self.revision += 1
        for task in set(tasks).intersection(TASKS):
            read = [x.item for x in asked if x.task == task and x.item.table in self.pool.tables]
            if read and task in self._diversity:
                self._diversity[task].cover(self.pool.features(read))
            labels = self.labels(task)
            learnt = {item: x for item, x in labels.items() if self._can_learn_from(item)}
            definitions = list(self.own_labels(task).values())
            self.trainer.request(task, TrainingSet(learnt, definitions, len(labels)))

    def _can_learn_from(self, item: Item) -> bool:
        table = self.pool.tables.get(item.table)
        return table is not None and any(table.columns)

    def _place(self, answers: Sequence[Answer]) -> dict[Answer, Question]:
        """Find each stored answer's columns among today's tables.

        Where they are not there, the table as it was joins those, so that it is still learnt from.
        """
        asked = list(dict.fromkeys(answer.question for answer in answers))
        index = Corrections.index_of(asked)
        matches: dict[Snapshot, list[tuple[int, dict[int, int]]]] = defaultdict(list)

        def match(number: int) -> None:
            now = self.snapshots[number]
            for snapshot, columns in index.matches(now.table, now.location).items():
                matches[snapshot].append((number, columns))

        def item_of(snapshot: Snapshot, columns: Columns) -> Item:
            for number, moved in matches[snapshot]:
                if all(column in moved for column in columns):
                    self._adopt(number, snapshot, with_cells)
                    return Item(number, tuple(moved[column] for column in columns))
            self.snapshots.append(snapshot)
            number, width = len(self.snapshots) - 1, len(snapshot.table.columns)
            matches[snapshot].append((number, {column: column for column in range(width)}))
            match(number)
            self._adopt(number, snapshot, with_cells)
            return Item(number, columns)

        for number in range(len(self.snapshots) if asked else 0):
            match(number)
        with_cells: dict[int, Table] = {}
        questions = {
            each: Question(each.task, *(item_of(*side) for side in each.sides))
            for each in reversed(asked)
            if PAGE not in each.columns
        }
        self.pool.add(with_cells)
        return questions

    def _adopt(self, number: int, stored: Snapshot, with_cells: dict[int, Table]) -> None:
        """A table that was not read this time is learnt from by the cells that the store has."""
        if number in self.pool.tables or number in with_cells or not any(stored.table.columns):
            return
        known = self.snapshots[number]
        if has_same_columns(stored.table, known.table):
            if stored is not known:
                self.snapshots[number] = replace(
                    known, table=replace(stored.table, id=known.table.id)
                )
        elif self.scan:
            self.snapshots[number] = self.scan.read([number])[number]
        with_cells[number] = self.table(number)


def _check_name(name: str, taken: Iterable[str]) -> None:
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise UsageError(f"A label's name needs 1 to {_LONGEST_NAME} printable characters.")
    if name.casefold() in _RESERVED_NAMES:
        raise UsageError(f"{name!r} means that no label fits: choose another name.")
    if same := next((x for x in taken if x.casefold() == name.casefold()), None):
        raise UsageError(f"There is already a label {same!r}: use it, or merge into it.")
