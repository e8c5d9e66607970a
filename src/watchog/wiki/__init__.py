"""A relation corpus from Wikipedia's tables, after Macdonald and Barbosa.

`extract` takes tables from dumps, `graph` loads a knowledge graph, `label` annotates the tables
with both, and `corpus` runs the steps in turn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from watchog.errors import needs_extra
from watchog.wiki.options import LabelOptions, RunOptions

if TYPE_CHECKING:
    from watchog.wiki.corpus import build_corpus
    from watchog.wiki.corpus.facts import extract_facts, write_facts
    from watchog.wiki.extract import extract_tables
    from watchog.wiki.label import label_tables
    from watchog.wiki.label.verdicts import draw_sample, estimate_accuracy, write_sample
    from watchog.wiki.release import read_release

__all__ = [
    "LabelOptions",
    "RunOptions",
    "build_corpus",
    "draw_sample",
    "estimate_accuracy",
    "extract_facts",
    "extract_tables",
    "label_tables",
    "read_release",
    "write_facts",
    "write_sample",
]

# Imported on first use, so that the command's help works without the extra.
_MODULES = {
    "build_corpus": "corpus",
    "draw_sample": "label.verdicts",
    "estimate_accuracy": "label.verdicts",
    "extract_facts": "corpus.facts",
    "extract_tables": "extract",
    "label_tables": "label",
    "read_release": "release",
    "write_facts": "corpus.facts",
    "write_sample": "label.verdicts",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'watchog.wiki' has no attribute {name!r}")
    with needs_extra("wiki"):
        return getattr(import_module(f"watchog.wiki.{_MODULES[name]}"), name)
