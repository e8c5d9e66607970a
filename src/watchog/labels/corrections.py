"""Putting people's answers in place of a model's."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

from watchog.annotation import Annotation, ColumnAnnotation, Privacy, RelationAnnotation
from watchog.labels.answers import (
    NO,
    YES,
    Answer,
    Columns,
    Definition,
    Snapshot,
    Topic,
    locate,
    outranks,
    unordered,
    with_labels,
)
from watchog.labels.matching import header_names, match_columns
from watchog.model.task import Label
from watchog.table import OTHER, Table

_WITHIN = "within "
_STEP = re.compile(r"[#/\\]")


class Corrections:
    """Answers, oldest first, indexed by table. It holds no file open, and can be pickled."""

    def __init__(
        self,
        answers: Sequence[Answer] = (),
        new_labels: Mapping[str, list[Label]] | None = None,
        categories: Mapping[str, str] | None = None,
    ) -> None:
        """`categories` has the privacy category of each new type that was given one."""
        self.answers = [answer for answer in answers if answer.topic != "joins"]
        self.new_labels = dict(new_labels or {})
        """For each task, the labels that people made."""
        self._types = {
            x.name: Definition("types", x, (categories or {}).get(x.name)) for x in self.new_types
        }
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for position, (snapshot, *_) in enumerate(self.answers):
            places = {*snapshot.locations, snapshot.table.id}
            for key in places | {_WITHIN + outer for x in places for outer in _containers(x)}:
                self._by_key[key].append(position)

    @classmethod
    def index_of(cls, answers: Iterable[Answer]) -> Self:
        """For `matches` alone, over all the tables that these answers are about."""
        snapshots = dict.fromkeys(snapshot for answer in answers for snapshot, _ in answer.sides)
        return cls([Answer(snapshot, (), None) for snapshot in snapshots])

    @property
    def new_types(self) -> list[Label]:
        return self.new_labels.get("types", [])

    def apply(self, annotation: Annotation) -> Annotation:
        """The annotation with each answer about its table in force, and marked `by_person`."""
        if not (self.answers or self._types):
            return annotation
        table = annotation.table
        labels, verdicts = (self.labels_for(table, topic) for topic in ("label", "privacy"))
        columns = []
        for column in annotation.columns:
            if label := labels.get((column.index,)):
                column = _corrected(column, label)
            if verdict := verdicts.get((column.index,)):
                column = replace(column, privacy=_privacy(verdict))
            elif not column.rule and (category := self._category_of(column.type)):
                column = replace(column, privacy=Privacy(categories=[category]))
            columns.append(column)
        answered = set(map(unordered, labels))
        relations = [r for r in annotation.relations if unordered(r[:2]) not in answered] + [
            RelationAnnotation(pair[0], pair[1], label, 1.0, by_person=True)
            for pair, label in labels.items()
            if len(pair) == 2 and label != OTHER
        ]
        return Annotation(annotation.table, columns, sorted(relations))

    def labels_for(self, table: Table, topic: Topic = "label") -> dict[Columns, str]:
        """The answer in force for each column or pair, under its indices in this table."""
        found = self._in_force(table, locate(table.id), topic) if self.answers else {}
        return {columns: answer.label for columns, answer in found.items() if answer.label}

    def tables(self) -> Iterator[Table]:
        """Each table as it was when it was labelled, with the answers that are still in force."""
        for snapshot, answers in self.standing().items():
            yield with_labels(snapshot.table, {x.columns: x.label for x in answers if x.label})

    def standing(self) -> dict[Snapshot, list[Answer]]:
        """Each snapshot's answers that give a label, and that no later answer has replaced."""
        standing: dict[Snapshot, list[Answer]] = {}
        for snapshot in dict.fromkeys(answer.snapshot for answer in self.answers):
            found = self._in_force(snapshot.table, snapshot.location)
            for answer in found.values():
                if answer.label and answer.snapshot is snapshot:
                    standing.setdefault(snapshot, []).append(answer)
        return standing

    def fingerprints(self) -> dict[str, str]:
        """Under each key that answers are filed by, a digest that changes whenever they do."""
        facts = []
        for snapshot, columns, label, topic, _ in self.answers:
            place = snapshot.table.id, snapshot.locations, snapshot.table.headers
            kinds = [(x.parent, x.personal, category) for _, x, category in self._kinds(label)]
            facts.append(json.dumps([*place, columns, label, topic, kinds]))
        return {
            key: hashlib.sha256("".join(facts[i] for i in positions).encode()).hexdigest()[:16]
            for key, positions in self._by_key.items()
        }

    @staticmethod
    def keys_of(table_id: str, location: str | None = None) -> set[str]:
        """The keys of the answers about a table, the file that holds it, or its own parts."""
        places = {table_id, location or locate(table_id) or table_id}
        files = {outer for x in places for outer in _containers(x) if x[len(outer)] == "#"}
        return places | files | {_WITHIN + place for place in places}

    def matches(self, table: Table, location: str | None) -> dict[Snapshot, dict[int, int]]:
        """Each snapshot of this table, with the indices that its columns have now."""
        return {
            snapshot: match_columns(snapshot.table, table)
            for snapshot in dict.fromkeys(x.snapshot for x in self._near(table, location))
            if _is_same_table(snapshot, table, location)
        }

    def _near(self, table: Table, location: str | None) -> list[Answer]:
        """The answers that may be about this table, oldest first."""
        keys = self.keys_of(table.id, location)
        positions = {position for key in keys for position in self._by_key.get(key, ())}
        return [self.answers[position] for position in sorted(positions)]

    def _in_force(
        self, table: Table, location: str | None, topic: Topic = "label"
    ) -> dict[Columns, Answer]:
        answers = [answer for answer in self._near(table, location) if answer.topic == topic]
        matches = self.matches(table, location) if answers else {}
        latest: dict[Columns, tuple[Columns, Answer]] = {}
        for answer in answers:
            moved = matches.get(answer.snapshot, {})
            if all(column in moved for column in answer.columns):
                columns = tuple(moved[column] for column in answer.columns)
                old = latest.get(unordered(columns))
                if old is None or outranks((columns, answer.label), (old[0], old[1].label)):
                    latest[unordered(columns)] = (columns, answer)
        return dict(latest.values())

    def _kinds(self, name: str | None) -> list[Definition]:
        """A type that people made, and its ancestors that they made, nearest first."""
        kinds: list[Definition] = []
        while name in self._types and self._types[name] not in kinds:
            kinds.append(self._types[name])
            name = kinds[-1].label.parent
        return kinds

    def _category_of(self, name: str | None) -> str | None:
        return next((each.category for each in self._kinds(name) if each.category), None)


def _containers(place: str) -> list[str]:
    """The file that holds a `#part`, and the folders that hold a file."""
    return [place[: mark.start()] for mark in _STEP.finditer(place) if mark.start()]


def _is_same_table(snapshot: Snapshot, table: Table, location: str | None) -> bool:
    """An id can gain or lose a `#part`, and a file can become a part of a data set."""
    is_located = bool(location and snapshot.locations)
    now = location if location and is_located else table.id
    before = snapshot.locations if is_located else (snapshot.table.id,)
    if is_located or "://" in now:
        if any(place == now or place.startswith((f"{now}/", now + os.sep)) for place in before):
            return True
        is_in_same_file = any(x.startswith(f"{now}#") or now.startswith(f"{x}#") for x in before)
        names = {snapshot.table.name, table.name}
        if not is_in_same_file or (len(names) == 2 and all(names)):
            return False
    elif now not in (*before, *snapshot.locations):
        return False
    # Many tables go by an id such as `frame` or `t1`, so most of what marks them must agree too.
    old, new = _marks(snapshot.table), _marks(table)
    return 2 * len(old & new) > len(old | new)


def _marks(table: Table) -> set[str]:
    """Its headers or, where it has none, its cells."""
    return set(filter(None, header_names(table))) or set().union(*table.columns)


def _corrected(column: ColumnAnnotation, label: str) -> ColumnAnnotation:
    named = column.with_type(None if label == OTHER else label)
    # A person is asked only for the type, so a rule's warning stands, though not its silence.
    if column.rule and column.privacy.verdict in ("yes", "possible"):
        return replace(named, by_person=True)
    return replace(named, by_person=True, rule=None, privacy=Privacy())


def _privacy(answer: str) -> Privacy:
    if answer == NO:
        return Privacy("no", [], ["A person said that it is not personal."], by_person=True)
    categories = [] if answer == YES else [answer]
    return Privacy("yes", categories, ["A person said that it is personal."], by_person=True)
