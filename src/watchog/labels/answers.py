"""What a person said, and about which table."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from watchog.table import OTHER, Relation, Table

Columns = tuple[int, ...]
"""One column for a type; a subject and an object for a relation."""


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


class Answer(NamedTuple):
    snapshot: Snapshot
    columns: Columns
    label: str | None
    """`OTHER` for none of the labels, and None for a question that was skipped."""


def locate(table_id: str) -> str | None:
    """The id with its path made absolute, if it names a local file or data set, or a `#part`."""
    marks = [index for index, character in enumerate(table_id) if character == "#"]
    for end in [len(table_id), *reversed(marks)]:
        if os.path.exists(table_id[:end]):
            return os.path.realpath(table_id[:end]) + table_id[end:]
    return None


def unordered(columns: Columns) -> Columns:
    """What an answer is about: one for a pair replaces any earlier one, in either direction."""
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
