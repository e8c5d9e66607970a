"""The built-in model on company tables from unseen sources: python -m benchmarks.company --data DIR

The labels are model-labelled, under recipe/data/company/guide.md.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple

import cyclopts
import numpy as np

from benchmarks.results import markdown
from recipe.company import SKIP, ColumnLabel, column_labels, company_tables
from recipe.vocabulary import load_vocabulary
from watchog import Annotator, Table
from watchog.annotation import ColumnAnnotation
from watchog.model.hierarchy import Hierarchy
from watchog.table import OTHER, present_values

VERDICTS = ("Right", "Broader only", "Wrong", "No answer")
BROADER = Hierarchy({k: v.get("parent") for k, v in load_vocabulary()["types"].items()}).broader
_FEWEST_ROWS_TO_HALVE = 10


class Case(NamedTuple):
    table: Table
    answer: ColumnAnnotation
    label: ColumnLabel

    @property
    def verdict(self) -> str:
        if self.answer.type is None:
            return "No answer"
        if self.answer.type in (self.label.type, *self.label.accepted):
            return "Right"
        return "Broader only" if self.fits(self.answer.type) else "Wrong"

    def fits(self, type_: str) -> bool:
        labels = (self.label.type, *self.label.accepted)
        return any(type_ in (label, *BROADER.get(label, ())) for label in labels)

    @property
    def has_values(self) -> bool:
        return bool(present_values(self.table.columns[self.answer.index]))


def main(
    *,
    data: Path,
    split: Literal["valid", "test"] = "test",
    model: Path | None = None,
    misses: bool = False,
) -> None:
    """Each row is of the columns that some type fits. `--misses` lists those not named rightly."""
    annotator, tables = Annotator.load(model), company_tables(data, split)
    everything = list(cases(annotator, tables))
    typed = [case for case in everything if case.label.type != OTHER]
    bare = [replace(table.without_headers(), name="", declared_types=None) for table in tables]
    unnamed = [replace(table, name="", declared_types=None) for table in tables]
    groups = {
        "All": typed,
        "With values": [case for case in typed if case.has_values],
        "With no values": [case for case in typed if not case.has_values],
        "Labelled with a narrower type": [case for case in typed if BROADER[case.label.type]],
        "Table names hidden": typed_cases(annotator, unnamed),
        "With values; headers and names hidden": [
            x for x in typed_cases(annotator, bare) if x.has_values
        ],
    }
    rows = [
        [name, f"{len(each):,}", *shares(each), f"{calibration_error(each):.3f}"]
        for name, each in groups.items()
    ]
    print(markdown(["Columns", "Number", *VERDICTS, "Calibration error"], rows))

    others = [case.verdict == "Wrong" for case in everything if case.label.type == OTHER]
    precision, recall = relation_scores(annotator, tables)
    rows = [
        ["Columns that no type fits, and that get one", f"{np.mean(others):.1%} of {len(others)}"],
        ["The same type from two halves of the rows", f"{stability(annotator, tables):.1%}"],
        ["The five labelled relations, precision / recall", f"{precision:.1%} / {recall:.1%}"],
        *labelling_agreement(),
    ]
    print(markdown(["", "Share"], rows))
    for table, answer, label in [x for x in typed if x.verdict != "Right"] * misses:
        values = " | ".join(dict.fromkeys(present_values(table.columns[answer.index])))[:50]
        best = answer.type or f"({answer.candidates[0].label})"
        column = f"{table.name}.{answer.header}"
        print(f"{label.type} -> {best} {answer.confidence:.2f}: {column} {values!r}")


def cases(annotator: Annotator, tables: Sequence[Table]) -> Iterator[Case]:
    for table, annotation in zip(tables, annotator.annotate_tables(tables), strict=True):
        for index, label in column_labels()[table.id].items():
            if label.type != SKIP:
                yield Case(table, annotation.columns[index], label)


def typed_cases(annotator: Annotator, tables: Sequence[Table]) -> list[Case]:
    return [case for case in cases(annotator, tables) if case.label.type != OTHER]


def shares(found: Sequence[Case]) -> list[str]:
    counts = Counter(case.verdict for case in found)
    return [f"{counts[verdict] / len(found):.1%}" for verdict in VERDICTS]


def calibration_error(found: Sequence[Case]) -> float:
    """Of the best candidate, in ten bins of confidence. A broader type is true as well."""
    confidences = np.array([case.answer.confidence for case in found])
    gaps = confidences - [case.fits(case.answer.candidates[0].label) for case in found]
    bins = np.minimum(confidences * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(found))


def stability(annotator: Annotator, tables: Sequence[Table]) -> float:
    """Over the columns with values in both halves, of tables that have rows enough."""
    rng, same = Random(0), []
    for table in tables:
        height = table.n_rows or 0
        if height < _FEWEST_ROWS_TO_HALVE:
            continue
        order = rng.sample(range(height), height)
        halves = [
            replace(table, columns=[[x[i] for i in sorted(rows)] for x in table.columns])
            for rows in (order[::2], order[1::2])
        ]
        first, second = map(annotator.annotate, halves)
        same += [
            a.type == b.type
            for a, b in zip(first.columns, second.columns, strict=True)
            if first.samples(a.index) and second.samples(b.index)
        ]
    return float(np.mean(same))


def relation_scores(annotator: Annotator, tables: Sequence[Table]) -> tuple[float, float]:
    truth = {(table.id, *relation) for table in tables for relation in table.relations}
    labelled = {entry[-1] for entry in truth}
    named = {
        (annotation.id, *relation[:3])
        for annotation in annotator.annotate_tables(tables)
        for relation in annotation.relations
        if relation.relation in labelled
    }
    return len(named & truth) / max(len(named), 1), len(named & truth) / len(truth)


def labelling_agreement() -> list[list[str]]:
    """The second labelling is scored against the first, as a model would be."""
    pairs = [
        (column_labels()[table][index], second)
        for table, labels in column_labels("second-labels").items()
        for index, second in labels.items()
    ]
    agreements = {
        "the same type": [a.type == b.type for a, b in pairs],
        "a type that the first accepts": [b.type in (a.type, *a.accepted) for a, b in pairs],
        "the same personal mark": [a.personal == b.personal for a, b in pairs],
    }
    return [
        [f"{len(pairs)} columns labelled twice: {name}", f"{np.mean(each):.1%}"]
        for name, each in agreements.items()
    ]


if __name__ == "__main__":
    cyclopts.run(main)
