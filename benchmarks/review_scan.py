"""How many of a scan's errors a review removes, on company tables from unseen sources.

The labels stand in for the person, who answers each question about a type with its column's label,
and never unticks the same column in other tables. The tables are then annotated again, with the
saved model and the answers.
"""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cyclopts

import watchog
from benchmarks.company import VERDICTS, Case
from benchmarks.results import markdown
from recipe.company import SKIP, column_labels, company_tables
from watchog.labels import Corrections, LabelStore
from watchog.model.folder import ModelFolder
from watchog.review.scan import Scan
from watchog.review.session import Session
from watchog.table import OTHER, Table
from watchog.training.adaptation.frozen import FrozenModel

ANSWERS_PER_FIT = 10
"""A person would find the model fitted after every answer, which would take ten times as long."""


def verdicts(model: ModelFolder, tables: list[Table], answers: Corrections) -> list[str]:
    found = watchog.Annotator(model).annotate_tables(tables, overrides=[answers])
    counts = Counter(
        Case(each.table, each.columns[index], label).verdict
        for each in found
        for index, label in column_labels()[each.id].items()
        if label.type not in (SKIP, OTHER)
    )
    return [*(f"{counts[x]:,}" for x in VERDICTS), f"{counts.total() - counts['Right']:,}"]


def simulate(session: Session, n_answers: int) -> None:
    request, n_given = session.trainer.request, 0
    while n_given < n_answers and (question := session.next_question("types")):
        table, (column,) = question.item
        label = column_labels()[session.table(table).id][column].type
        is_known = label in (OTHER, *session.vocabulary("types"))
        n_given += is_known
        is_due = is_known and (n_given % ANSWERS_PER_FIT == 0 or n_given == n_answers)
        session.trainer.request = request if is_due else lambda *_: None
        session.answer([question, *session.same_as(question)], label if is_known else None)
        session.trainer.wait()


def main(
    *,
    data: Path,
    split: Literal["valid", "test"] = "test",
    model: Path | None = None,
    answers: int = 100,
) -> None:
    """Each row is of the columns that some type fits. An error is any that is not right."""
    tables = [replace(x, types={}, relations=[]) for x in company_tables(data, split)]
    start = ModelFolder.read(model)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        watchog.write_records(tables, folder / "tables.jsonl")
        watchog.scan(folder / "tables.jsonl", folder / "scan", model=model, workers=1)
        store = LabelStore(folder / "labels", create=True)
        session = Session(Scan(folder / "scan"), FrozenModel(start), store)
        simulate(session, answers)
        saved, given = session.trainer.model().result(), store.read()
    rows = [
        ["The scan", *verdicts(start, tables, Corrections())],
        ["With the answers", *verdicts(start, tables, given)],
        ["With the answers and the saved model", *verdicts(saved, tables, given)],
    ]
    print(markdown(["", *VERDICTS, "Errors"], rows))
    print(f"{answers} answers covered {session.n_labelled('types'):,} columns")


if __name__ == "__main__":
    cyclopts.run(main)
