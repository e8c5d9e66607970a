"""A label store as records. The first also describes the labels that people made."""

import gzip
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from watchog.errors import WatchogError
from watchog.io import Source, input_files
from watchog.io.formats.records import to_record
from watchog.io.label_files import is_label_store
from watchog.labels.answers import Definition, replay
from watchog.labels.store import LabelStore
from watchog.model.task import Label

_KEY = "label_definitions"


def export_lines(store: LabelStore) -> Iterator[str]:
    described = [
        {"task": task, "category": category, **asdict(label)}
        for task, label, category in replay(store.steps())[1].values()
    ]
    for number, table in enumerate(store.read().tables()):
        extra = {_KEY: described} if described and not number else {}
        yield json.dumps(to_record(table) | extra) + "\n"


def read_definitions(source: Source) -> list[Definition]:
    """Those of any label stores and exported records among the sources."""
    if isinstance(source, list | tuple):
        return [each for part in source for each in read_definitions(part)]
    if isinstance(source, str | os.PathLike) and is_label_store(os.fspath(source)):
        return list(replay(LabelStore(os.fspath(source)).steps())[1].values())
    definitions = []
    for path in input_files(source):
        if path.name.endswith((".jsonl", ".jsonl.gz")):
            try:
                for fields in map(dict, _described_in(path)):
                    task, category = fields.pop("task"), fields.pop("category", None)
                    definitions.append(Definition(task, Label(**fields), category))
            except (ValueError, KeyError, TypeError) as error:
                raise WatchogError(f"{path}: its '{_KEY}' are not valid.") from error
    return definitions


def _described_in(path: Path) -> Any:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return json.loads(file.readline())[_KEY]
    except OSError, EOFError, ValueError, KeyError, TypeError:
        # Whatever is wrong with the file itself is for its reader to report.
        return []
