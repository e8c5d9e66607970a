"""Watchog names each column's semantic type, and the relations between columns."""

import os
from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING

from watchog.errors import WatchogError as WatchogError
from watchog.errors import needs_extra

if TYPE_CHECKING:
    from watchog.annotation import Annotation as Annotation
    from watchog.api import annotate as annotate
    from watchog.converting import convert as convert
    from watchog.evaluation import evaluate as evaluate
    from watchog.learn.pretrain import pretrain as pretrain
    from watchog.learn.train import train as train
    from watchog.model.annotator import Annotator as Annotator
    from watchog.read import ReadOptions as ReadOptions
    from watchog.read import read_tables as read_tables
    from watchog.read import write_records as write_records
    from watchog.reviewing import review as review
    from watchog.scanning import scan as scan
    from watchog.table import Table as Table
    from watchog.vectors import ColumnIndex as ColumnIndex
    from watchog.vectors import embed as embed
    from watchog.vectors import similar as similar
    from watchog.vectors import suggest_columns as suggest_columns

# ONNX Runtime reports usage over the network unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Each name's module and the extra that it needs. It is imported on first use, so that
# annotating never pays for torch.
_HOMES = {
    "Annotation": ("annotation", None),
    "Annotator": ("model.annotator", None),
    "ColumnIndex": ("vectors", None),
    "ReadOptions": ("read", None),
    "Table": ("table", None),
    "annotate": ("api", None),
    "convert": ("converting", None),
    "embed": ("vectors", None),
    "evaluate": ("evaluation", None),
    "pretrain": ("learn.pretrain", "train"),
    "read_tables": ("read", None),
    "review": ("reviewing", "review"),
    "scan": ("scanning", None),
    "similar": ("vectors", None),
    "suggest_columns": ("vectors", None),
    "train": ("learn.train", "train"),
    "write_records": ("read", None),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'watchog' has no attribute {name!r}")
    module, extra = _HOMES[name]
    with needs_extra(extra) if extra else nullcontext():
        return getattr(import_module(f"watchog.{module}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "WatchogError"])
