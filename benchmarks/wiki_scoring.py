"""The Wikipedia benchmark's files, and scoring against its reference."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from watchog.table import Relation, Table
from watchog.wiki import RunOptions
from watchog.wiki.database import scratch_database
from watchog.wiki.inputs import read_whole
from watchog.wiki.label.distant import DistantSupervision
from watchog.wiki.rules import load_rules

SYMMETRIC = {"person-spouse"}


@dataclass(frozen=True)
class Data:
    folder: Path

    @property
    def tables(self) -> Path:
        return self.folder / "tables.jsonl.gz"

    @property
    def graph(self) -> tuple[Path, Path]:
        return self.folder / "triples.tsv.gz", self.folder / "entity-types.tsv.gz"

    @contextmanager
    def joined(self, tables: list[Table]) -> Iterator[DistantSupervision]:
        with scratch_database() as database:
            yield DistantSupervision(tables, *self.graph, load_rules(), database, RunOptions())

    def reference(self) -> dict[str, dict]:
        lines = (self.folder / "reference.jsonl").read_text(encoding="utf-8").splitlines()
        return {entry["id"]: entry for entry in map(json.loads, lines)}

    def split(self) -> tuple[list[Table], list[Table]]:
        """The reference's tables, and the tables of all other pages."""
        tables, reference = list(read_whole(self.tables, None)), self.reference()
        tested = [table for table in tables if table.id in reference]
        pages = {table.context.page_title for table in tested}
        return tested, [table for table in tables if table.context.page_title not in pages]


def score(found: Iterable[tuple[str, Iterable[Relation]]], reference: dict[str, dict]) -> str:
    """Precision, recall and F1. An arguable relation counts neither way."""
    right = wrong = 0
    for table_id, relations in found:
        truth, arguable = (_canonical(reference[table_id][k]) for k in ("relations", "arguable"))
        given = _canonical(relations)
        right += len(given & truth)
        wrong += len(given - truth - arguable)
    total = sum(len(_canonical(entry["relations"])) for entry in reference.values())
    return (
        f"precision {right / max(1, right + wrong):.3f}  recall {right / total:.3f}  "
        f"F1 {2 * right / (right + wrong + total):.3f}  ({right} right, {wrong} wrong, of {total})"
    )


def _canonical(relations: Iterable) -> set[tuple]:
    return {
        (*sorted([subject, object_]), label) if label in SYMMETRIC else (subject, object_, label)
        for subject, object_, label in relations
    }
