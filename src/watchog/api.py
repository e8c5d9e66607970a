"""`watchog.annotate`: one call from a source to its annotation."""

from functools import cache
from pathlib import Path
from typing import Any

from watchog.annotation import Annotation
from watchog.io import ReadOptions
from watchog.labels.files import read_corrections
from watchog.model.annotator import Annotator


def annotate(
    source: object,
    model: str | Path | None = None,
    *,
    headers: bool = True,
    labels: str | Path | None = None,
    **reading: Any,
) -> Annotation:
    """Annotate one table: a path, a database URL, a data frame or a `Table`.

    `labels` is a label store, whose answers replace the model's.
    `reading` holds `ReadOptions`' fields, such as `sheet`. The built-in model is loaded once;
    for many calls with another model, keep an `Annotator`.
    """
    annotator = _built_in() if model is None else Annotator.load(model)
    annotation = annotator.annotate(source, headers=headers, options=ReadOptions(**reading))
    return read_corrections(labels).apply(annotation)


@cache
def _built_in() -> Annotator:
    return Annotator.load()
