"""A trained model's relations, as a table's labels."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from watchog.errors import UsageError
from watchog.model.annotator import Annotator
from watchog.table import Relation, Table
from watchog.wiki.streams import StrPath


def with_predictions(tables: Iterable[Table], model: StrPath) -> Iterator[Table]:
    annotator = Annotator.load(model)
    if "relations" not in annotator.tasks:
        raise UsageError(f"The model {model} was not trained on relations.")
    return (
        replace(
            annotation.table,
            relations=[Relation(r.subject, r.object, r.relation) for r in annotation.relations],
            evidence=[
                {"method": "model", "confidence": r.confidence} for r in annotation.relations
            ],
            unrelated=[],
        )
        for annotation in annotator.annotate_tables(tables)
    )
