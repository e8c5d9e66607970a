"""Watchog names each column's semantic type, and the relations between columns."""

import os
import sys
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from watchog.errors import WatchogError as WatchogError
from watchog.errors import needs_extra

if TYPE_CHECKING:
    from watchog.annotation import Annotation as Annotation
    from watchog.api import annotate as annotate
    from watchog.conversion import convert as convert
    from watchog.io import ReadOptions as ReadOptions
    from watchog.io import read_tables as read_tables
    from watchog.io import write_records as write_records
    from watchog.model.annotator import Annotator as Annotator
    from watchog.review import review as review
    from watchog.scan import scan as scan
    from watchog.table import Table as Table
    from watchog.training.evaluation import evaluate as evaluate
    from watchog.training.pretrain import pretrain as pretrain
    from watchog.training.train import train as train
    from watchog.vectors import ColumnIndex as ColumnIndex
    from watchog.vectors import embed as embed
    from watchog.vectors import similar as similar
    from watchog.vectors import suggest_columns as suggest_columns

# ONNX Runtime reports usage over the network unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Idle OpenMP and OpenBLAS threads spin by default, which on a busy machine starves those at work.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# Each name's module and the extra that it needs. It is imported on first use, so that
# annotating never pays for torch.
_HOMES = {
    "Annotation": ("annotation", None),
    "Annotator": ("model.annotator", None),
    "ColumnIndex": ("vectors", None),
    "ReadOptions": ("io", None),
    "Table": ("table", None),
    "annotate": ("api", None),
    "convert": ("conversion", None),
    "embed": ("vectors", None),
    "evaluate": ("training.evaluation", None),
    "pretrain": ("training.pretrain", "train"),
    "read_tables": ("io", None),
    "review": ("review", "review"),
    "scan": ("scan", None),
    "similar": ("vectors", None),
    "suggest_columns": ("vectors", None),
    "train": ("training.train", "train"),
    "write_records": ("io", None),
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'watchog' has no attribute {name!r}")
        module, extra = _HOMES[name]
        with needs_extra(extra) if extra else nullcontext():
            return getattr(import_module(f"watchog.{module}"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the packages `scan` and `review` would hide the functions of those names.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted([*_HOMES, "WatchogError"])


sys.modules[__name__].__class__ = _Package
