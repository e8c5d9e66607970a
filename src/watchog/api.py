"""`watchog.annotate` and `watchog.types`: one call each, with the built-in model by default."""

from functools import cache
from pathlib import Path
from typing import Unpack

from watchog.annotation import Annotation
from watchog.io import ReadOptions, Source
from watchog.io.options import ReadKeywords
from watchog.labels.files import read_overrides
from watchog.model.annotator import Annotator
from watchog.model.folder import ModelFolder
from watchog.model.task import Label
from watchog.table import TASKS


def annotate(
    source: Source,
    model: str | Path | None = None,
    *,
    headers: bool = True,
    labels: str | Path | None = None,
    rules: str | Path | None = None,
    **reading: Unpack[ReadKeywords],
) -> Annotation:
    """Annotate one table: a path, a database URL, a data frame or a `Table`.

    `labels` is a label store, whose answers replace the model's. `rules` is a TOML file of rules.
    `reading` holds `ReadOptions`' fields, such as `sheet`. The built-in model is loaded once;
    for many calls with another model, or for a source of many tables, keep an `Annotator`.
    """
    annotator = _built_in() if model is None else Annotator.load(model)
    options, overrides = ReadOptions(**reading), read_overrides(rules, labels)
    return annotator.annotate(source, headers=headers, options=options, overrides=overrides)


def types(model: str | Path | None = None) -> dict[str, list[Label]]:
    """The `types` and the `relations` that a model knows."""
    tasks = ModelFolder.read(model).tasks
    return {name: tasks[name].labels if name in tasks else [] for name in TASKS}


@cache
def _built_in() -> Annotator:
    return Annotator.load()
