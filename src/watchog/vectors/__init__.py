"""Column vectors at work: similar columns, unionable tables, and columns to add."""

from watchog.vectors.embedding import embed, write_arrays
from watchog.vectors.index import ColumnIndex
from watchog.vectors.search import similar
from watchog.vectors.suggest import suggest_columns

__all__ = ["ColumnIndex", "embed", "similar", "suggest_columns", "write_arrays"]
