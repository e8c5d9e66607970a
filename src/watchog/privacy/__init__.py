"""Which columns hold personal data, of what kind, and why."""

from watchog.privacy.categories import CATEGORIES
from watchog.privacy.verdict import Assessor

__all__ = ["CATEGORIES", "Assessor"]
