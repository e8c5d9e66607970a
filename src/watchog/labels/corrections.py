"""Putting people's answers in place of a model's."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from watchog.annotation import Annotation, Candidate, ColumnAnnotation, RelationAnnotation
from watchog.labels.answers import Answer, Columns, Snapshot, locate, unordered, with_labels
from watchog.labels.matching import header_names, match_columns
from watchog.model.task import Label
from watchog.table import OTHER, Table


class Corrections:
    """Answers, oldest first, indexed by table. It holds no file open, and can be pickled."""

    def __init__(
        self, answers: Sequence[Answer] = (), new_labels: Mapping[str, list[Label]] | None = None
    ) -> None:
        self.answers = list(answers)
        self.new_labels = dict(new_labels or {})
        """For each task, the labels that people made."""
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for position, (snapshot, _, _) in enumerate(self.answers):
            for key in {*snapshot.locations, snapshot.table.id}:
                self._by_key[key].append(position)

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
        return self._in_force(table, locate(table.id) if self.answers else None)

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

    def fingerprint(self) -> str:
        """A digest that changes whenever `apply` might."""
        facts = [
            (snapshot.table.id, snapshot.locations, snapshot.table.headers, columns, label)
            for snapshot, columns, label in self.answers
            if label
        ]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def _in_force(self, table: Table, location: str | None) -> dict[Columns, Answer]:
        positions = {*self._by_key.get(table.id, ()), *self._by_key.get(location or "", ())}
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


def _is_same_table(snapshot: Snapshot, table: Table, location: str | None) -> bool:
    if location and snapshot.locations:
        return location in snapshot.locations
    if "://" in table.id:
        return True
    # Many tables go by an id such as `frame` or `t1`, so most of what marks them must agree too.
    before, after = _marks(snapshot.table), _marks(table)
    return 2 * len(before & after) > len(before | after)


def _marks(table: Table) -> set[str]:
    """Its headers or, where it has none, its cells."""
    return set(filter(None, header_names(table))) or set().union(*table.columns)


def _corrected(column: ColumnAnnotation, label: str) -> ColumnAnnotation:
    named = [] if label == OTHER else [label]
    others = [candidate for candidate in column.candidates if candidate.label != label]
    return replace(
        column,
        type=next(iter(named), None),
        confidence=1.0,
        candidates=[*(Candidate(name, 1.0) for name in named), *others],
        types=None if column.types is None else named,
        by_person=True,
    )
