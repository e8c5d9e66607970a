"""A relation corpus from Wikipedia's tables, after Macdonald and Barbosa."""

from importlib import import_module
from typing import TYPE_CHECKING

from watchog.errors import needs_extra
from watchog.wiki.options import LabelOptions as LabelOptions

if TYPE_CHECKING:
    from watchog.wiki.corpus import build_corpus as build_corpus
    from watchog.wiki.corpus.facts import extract_facts as extract_facts
    from watchog.wiki.corpus.facts import write_facts as write_facts
    from watchog.wiki.extract import extract_tables as extract_tables
    from watchog.wiki.label import label_tables as label_tables
    from watchog.wiki.release import read_release as read_release

# Imported on first use, so that the command's help works without the extra.
_MODULES = {
    "build_corpus": "corpus",
    "extract_facts": "corpus.facts",
    "extract_tables": "extract",
    "label_tables": "label",
    "read_release": "release",
    "write_facts": "corpus.facts",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'watchog.wiki' has no attribute {name!r}")
    with needs_extra("wiki"):
        return getattr(import_module(f"watchog.wiki.{_MODULES[name]}"), name)
