"""People's answers about columns and pairs: storing them, and finding them again."""

from watchog.corrections.answers import Answer, Snapshot
from watchog.corrections.apply import Corrections
from watchog.corrections.store import LabelStore, is_label_store

__all__ = ["Answer", "Corrections", "LabelStore", "Snapshot", "is_label_store"]
