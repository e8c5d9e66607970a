"""Putting people's answers in place of a model's."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from watchog.annotation import Annotation, ColumnAnnotation, Privacy, RelationAnnotation
from watchog.labels.answers import Answer, Columns, Snapshot, locate, unordered, with_labels
from watchog.labels.matching import header_names, match_columns
from watchog.model.task import Label
from watchog.table import OTHER, Table

_WITHIN = "within "
_STEP = re.compile(r"[#/\\]")


class Corrections:
    """Answers, oldest first, indexed by table. It holds no file open, and can be pickled."""

    def __init__(
        self, answers: Sequence[Answer] = (), new_labels: Mapping[str, list[Label]] | None = None
    ) -> None:
        self.answers = list(answers)
        self.new_labels = dict(new_labels or {})
        """For each task, the labels that people made."""
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for position, (snapshot, *_) in enumerate(self.answers):
            places = {*snapshot.locations, snapshot.table.id}
            for key in places | {_WITHIN + outer for x in places for outer in _containers(x)}:
                self._by_key[key].append(position)

    @property
    def new_types(self) -> list[Label]:
        return self.new_labels.get("types", [])

    def apply(self, annotation: Annotation) -> Annotation:
        """The annotation with each answer about its table in force, and marked `by_person`."""
        labels = self.labels_for(annotation.table)
        if not labels:
            return annotation
        columns = [
            _corrected(column, labels[column.index,]) if (column.index,) in labels else column
            for column in annotation.columns
        ]
        answered = set(map(unordered, labels))
        relations = [r for r in annotation.relations if unordered(r[:2]) not in answered] + [
            RelationAnnotation(pair[0], pair[1], label, 1.0, by_person=True)
            for pair, label in labels.items()
            if len(pair) == 2 and label != OTHER
        ]
        return Annotation(annotation.table, columns, sorted(relations))

    def labels_for(self, table: Table) -> dict[Columns, str]:
        found = self.answers_for(table)
        return {columns: answer.label for columns, answer in found.items() if answer.label}

    def answers_for(self, table: Table) -> dict[Columns, Answer]:
        """The answer in force for each column or pair, under its indices in this table."""
        return self._in_force(table, locate(table.id)) if self.answers else {}

    def tables(self) -> Iterator[Table]:
        """Each table as it was when it was labelled, with the answers that are still in force."""
        for snapshot, answers in self.standing().items():
            yield with_labels(snapshot.table, {x.columns: x.label for x in answers if x.label})

    def standing(self) -> dict[Snapshot, list[Answer]]:
        """Each snapshot's answers that give a label, and that no later answer has replaced."""
        standing: dict[Snapshot, list[Answer]] = {}
        for snapshot in dict.fromkeys(answer.snapshot for answer in self.answers):
            found = self._in_force(snapshot.table, next(iter(snapshot.locations), None))
            for answer in found.values():
                if answer.label and answer.snapshot is snapshot:
                    standing.setdefault(snapshot, []).append(answer)
        return standing

    def fingerprints(self) -> dict[str, str]:
        """Under each key that answers are filed by, a digest that changes whenever they do."""
        facts = [
            json.dumps(
                [snapshot.table.id, snapshot.locations, snapshot.table.headers, columns, label]
            )
            for snapshot, columns, label, *_ in self.answers
        ]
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

    def _in_force(self, table: Table, location: str | None) -> dict[Columns, Answer]:
        keys = self.keys_of(table.id, location)
        positions = {position for key in keys for position in self._by_key.get(key, ())}
        matches: dict[Snapshot, dict[int, int]] = {}
        latest: dict[Columns, tuple[Columns, Answer]] = {}
        for answer in map(self.answers.__getitem__, sorted(positions)):
            snapshot = answer.snapshot
            if snapshot not in matches:
                is_same = _is_same_table(snapshot, table, location)
                matches[snapshot] = match_columns(snapshot.table, table) if is_same else {}
            if all(column in matches[snapshot] for column in answer.columns):
                columns = tuple(matches[snapshot][column] for column in answer.columns)
                # Skipping a question does not take back an answer to it.
                if answer.label or unordered(columns) not in latest:
                    latest[unordered(columns)] = (columns, answer)
        return dict(latest.values())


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
