"""People's answers about columns and pairs: storing them, and finding them again."""

from watchog.io.label_files import is_label_store
from watchog.labels.answers import Answer, Snapshot
from watchog.labels.corrections import Corrections
from watchog.labels.store import LabelStore

__all__ = ["Answer", "Corrections", "LabelStore", "Snapshot", "is_label_store"]
