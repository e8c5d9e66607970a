"""People's answers about columns and pairs: storing them, and finding them again."""

from watchog.labels.answers import Answer, Snapshot
from watchog.labels.corrections import Corrections
from watchog.labels.store import LabelStore, is_label_store

__all__ = ["Answer", "Corrections", "LabelStore", "Snapshot", "is_label_store"]
