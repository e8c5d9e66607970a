"""Tables of the kinds that companies hold, split by source, with their committed labels."""

import csv
import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from recipe.vocabulary import read_toml
from watchog.table import Relation, Table, present_values

type Split = Literal["train", "valid", "test"]

FOLDER = Path(__file__).parent / "data" / "company"
SKIP = "skip"
"""The label of a column whose values were masked, and so contradict its header."""


class ColumnLabel(NamedTuple):
    type: str
    accepted: list[str]
    """Further types that a careful person would accept."""
    personal: str
    """`yes`, `arguable` or `no`."""
    category: str


def company_tables(data: Path, split: Split) -> list[Table]:
    """A split's tables, labelled or not. Training has no near-copy of a held-out table."""
    splits, labels, relations = _splits(data), column_labels(), _relations()
    return [
        replace(
            table,
            types={i: [x.type] for i, x in labels.get(table.id, {}).items() if x.type != SKIP},
            relations=relations.get(table.id, []),
        )
        for table in splits[split]
    ]


@cache
def column_labels(name: str = "labels") -> dict[str, dict[int, ColumnLabel]]:
    """By table id and column. `second-labels` holds those that were made again, independently."""
    labels: dict[str, dict[int, ColumnLabel]] = defaultdict(dict)
    for row in _rows(name):
        labels[row["table"]][int(row["column"])] = ColumnLabel(
            row["type"], row["accepted"].split(), row["personal"], row["category"]
        )
    return dict(labels)


def _relations() -> dict[str, list[Relation]]:
    relations = defaultdict(list)
    for row in _rows("relations"):
        relation = Relation(int(row["subject"]), int(row["object"]), row["relation"])
        relations[row["table"]].append(relation)
    return relations


def _rows(name: str) -> Iterator[dict[str, str]]:
    with gzip.open(FOLDER / f"{name}.tsv.gz", "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file, delimiter="\t")


@cache
def _splits(data: Path) -> dict[str, list[Table]]:
    sources = read_toml("data/company/splits.toml")
    split_of = {source: split for split in ("valid", "test") for source in sources[split]}
    declared = {
        (database["id"], table["name"]): dict(
            zip(table["headers"], table["declared_types"], strict=True)
        )
        for database in _records(data / "company" / "databases.jsonl.gz")
        for table in database["tables"]
    }
    splits = defaultdict(list)
    for record in _records(data / "company" / "tables.jsonl.gz"):
        if any(piece in record["id"] for piece in sources["copies"]):
            continue
        headers, name = record["headers"], record["name"]
        types = declared.get((record["id"].rpartition("#")[0], name))
        table = Table(record["id"], record["columns"], headers, name=name)
        if types:
            table = replace(table, declared_types=[types.get(x) or "" for x in headers])
        splits[split_of.get(record["source"], "train")].append(table)
    splits["train"] = without_near_copies(splits["train"], splits["valid"] + splits["test"])
    return splits


def _records(path: Path) -> Iterator[dict]:
    with gzip.open(path) as lines:
        yield from map(json.loads, lines)


def without_near_copies(tables: list[Table], held_out: list[Table]) -> list[Table]:
    """A near-copy shares most of a held-out table's headers, or most of its longer values."""
    marks = [_marks(table) for table in held_out]
    holders = defaultdict(set)
    for number, each in enumerate(marks):
        for mark in each[0] | each[1]:
            holders[mark].add(number)

    def is_near_copy(table: Table) -> bool:
        own = _marks(table)
        others = set().union(*(holders.get(mark, ()) for mark in own[0] | own[1]))
        return any(
            len(ours & theirs) >= max(5, 0.7 * max(len(ours), len(theirs)))
            for number in others
            for ours, theirs in zip(own, marks[number], strict=True)
        )

    return [table for table in tables if not is_near_copy(table)]


def _marks(table: Table) -> tuple[set[str], set[str]]:
    headers = {"".join(filter(str.isalnum, header.lower())) for header in table.headers or []}
    return headers, {x for column in table.columns for x in present_values(column) if len(x) > 7}
