"""What a person said, about which table, and what stands after each step of a review."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from watchog.model.task import Label
from watchog.table import OTHER, Relation, Table

Columns = tuple[int, ...]
"""One column for a type; a subject and an object for a relation."""

type Topic = Literal["label", "privacy", "joins"]

YES, NO = "yes", "no"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A table as it was when it was labelled."""

    table: Table
    locations: tuple[str, ...]
    """The absolute paths at which its file may be. There are none for a table from no file."""

    @classmethod
    def of(cls, table: Table) -> Self:
        location = locate(table.id)
        return cls(table, (location,) if location else ())

    @property
    def location(self) -> str | None:
        return self.locations[0] if self.locations else None


class Answer(NamedTuple):
    snapshot: Snapshot
    columns: Columns
    label: str | None
    """None for a question that was skipped. `OTHER` for none of the types or relations.

    Of privacy or a join: `YES` or `NO`. A privacy category is a yes too.
    """
    topic: Topic = "label"
    key: tuple[Snapshot, Columns] | None = None
    """For a join, the table and the columns that `columns` refer to."""

    @property
    def task(self) -> str:
        return task_of(self.columns) if self.topic == "label" else self.topic

    @property
    def sides(self) -> list[tuple[Snapshot, Columns]]:
        return [(self.snapshot, self.columns), *([self.key] if self.key else [])]

    @property
    def question(self) -> Answer:
        """What was asked, whatever was said."""
        return self._replace(label=None)


class Definition(NamedTuple):
    """A type or a relation that a person made."""

    task: str
    label: Label
    category: str | None = None
    """For a personal type, its privacy category."""


class Rename(NamedTuple):
    """With a `new` name that is in use, it merges two labels. With none, it deletes one."""

    task: str
    old: str
    new: str | None


@dataclass(frozen=True, kw_only=True)
class Step:
    """One action of a review, which is undone as a whole. Its parts apply in this order."""

    id: int
    taken_at: str
    """In UTC, as `YYYY-MM-DD HH:MM:SS`."""
    withdrawn: list[Answer] = field(default_factory=list)
    """The questions whose earlier answers are taken back."""
    rename: Rename | None = None
    definitions: list[Definition] = field(default_factory=list)
    """The labels that are made, or described anew."""
    answers: list[Answer] = field(default_factory=list)


type Definitions = dict[tuple[str, str], Definition]
"""By task and name."""


def replay(steps: Sequence[Step]) -> tuple[list[tuple[Step, Answer]], Definitions]:
    """The answers, oldest first, and people's own labels, as all the steps have left them."""
    answers: list[tuple[Step, Answer]] = []
    definitions: Definitions = {}
    for step in steps:
        if withdrawn := {answer.question for answer in step.withdrawn}:
            answers = [x for x in answers if x[1].question not in withdrawn]
        if step.rename:
            task, old, new = step.rename
            answers = [
                (its_step, answer._replace(label=new) if is_renamed else answer)
                for its_step, answer in answers
                if not (is_renamed := answer.label == old and answer.task == task) or new
            ]
            _remove(definitions, task, old, new if step.definitions else None)
        definitions |= {(x.task, x.label.name): x for x in step.definitions}
        answers += [(step, answer) for answer in step.answers]
    return answers, definitions


def _remove(definitions: Definitions, task: str, name: str, new_name: str | None) -> None:
    """Its narrower types follow a label to its new name, or else go to its parent."""
    removed = definitions.pop((task, name), None)
    parent = new_name or (removed.label.parent if removed else None)
    for key, each in definitions.items():
        if each.task == task and each.label.parent == name:
            definitions[key] = each._replace(label=replace(each.label, parent=parent))


def outranks(new: tuple[Columns, str | None], old: tuple[Columns, str | None]) -> bool:
    """Whether an answer replaces an earlier one about the same column, or pair of columns.

    A skip takes nothing back. Nor does saying that a relation does not hold in reverse.
    """
    (columns, label), (old_columns, old_label) = new, old
    if label is None:
        return old_label is None
    return label != OTHER or columns == old_columns or old_label in (None, OTHER)


def locate(table_id: str) -> str | None:
    """The id with its path made absolute, if it names a local file or data set, or a `#part`."""
    marks = [index for index, character in enumerate(table_id) if character == "#"]
    for end in [len(table_id), *reversed(marks)]:
        if os.path.exists(table_id[:end]):
            return os.path.realpath(table_id[:end]) + table_id[end:]
    return None


def unordered(columns: Columns) -> Columns:
    """What an answer is about: a pair has one answer, in either direction."""
    return tuple(sorted(columns))


def task_of(columns: Columns) -> str:
    return "types" if len(columns) == 1 else "relations"


def with_labels(table: Table, labels: Mapping[Columns, str]) -> Table:
    """The table with these labels, and no others."""
    pairs = [Relation(at[0], at[1], label) for at, label in labels.items() if len(at) == 2]
    return replace(
        table,
        types={columns[0]: [label] for columns, label in labels.items() if len(columns) == 1},
        possible_types={},
        relations=[pair for pair in pairs if pair.label != OTHER],
        unrelated=[(pair.subject, pair.object) for pair in pairs if pair.label == OTHER],
        evidence=[],
    )


def answers_in(tables: Iterable[Table]) -> list[Answer]:
    """Labelled tables as answers. Of several labels for one column or pair, the first counts."""
    answers = []
    for table in tables:
        snapshot = Snapshot.of(table)
        labels = {pair: [OTHER] for pair in table.unrelated} | table.labels("relations")
        for columns, names in (labels | table.labels("types")).items():
            answers.append(Answer(snapshot, columns, names[0]))
    return answers
