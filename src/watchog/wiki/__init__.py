"""A relation corpus from Wikipedia's tables, after Macdonald and Barbosa."""

from watchog.errors import needs_extra

with needs_extra("wiki"):
    from watchog.wiki.label import LabelOptions, label_tables

__all__ = ["LabelOptions", "label_tables"]
