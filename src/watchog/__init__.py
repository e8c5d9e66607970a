"""Watchog names each column's semantic type, and the relations between columns."""

import os
import sys
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from watchog.errors import WatchogError, needs_extra

if TYPE_CHECKING:
    from watchog.annotation import Annotation
    from watchog.api import annotate, types
    from watchog.catalogue import read_catalogue
    from watchog.catalogue.changes import diff
    from watchog.catalogue.exports import export
    from watchog.conversion import convert
    from watchog.io import ReadOptions, Source, read_tables, write_records
    from watchog.labels.rules import read_rules
    from watchog.model.annotator import Annotator
    from watchog.review import review
    from watchog.scan import scan
    from watchog.table import Table
    from watchog.training.evaluation import evaluate
    from watchog.training.pretrain import pretrain
    from watchog.training.train import train
    from watchog.vectors import ColumnIndex, embed, similar, suggest_columns

__version__ = "0.2.0"
__all__ = [
    "Annotation",
    "Annotator",
    "ColumnIndex",
    "ReadOptions",
    "Source",
    "Table",
    "WatchogError",
    "annotate",
    "convert",
    "diff",
    "embed",
    "evaluate",
    "export",
    "pretrain",
    "read_catalogue",
    "read_rules",
    "read_tables",
    "review",
    "scan",
    "similar",
    "suggest_columns",
    "train",
    "types",
    "write_records",
]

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
    "Source": ("io", None),
    "Table": ("table", None),
    "annotate": ("api", None),
    "convert": ("conversion", None),
    "diff": ("catalogue.changes", None),
    "embed": ("vectors", None),
    "evaluate": ("training.evaluation", None),
    "export": ("catalogue.exports", None),
    "pretrain": ("training.pretrain", "train"),
    "read_rules": ("labels.rules", None),
    "read_catalogue": ("catalogue", None),
    "read_tables": ("io", None),
    "review": ("review", "review"),
    "scan": ("scan", None),
    "similar": ("vectors", None),
    "suggest_columns": ("vectors", None),
    "train": ("training.train", "train"),
    "types": ("api", None),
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
        return [*__all__, "__version__"]


sys.modules[__name__].__class__ = _Package
