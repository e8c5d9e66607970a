"""USearch's index. It is imported on first use, so that plain vectors need no extra."""

from typing import TYPE_CHECKING

from watchog.errors import needs_extra

if TYPE_CHECKING:
    from usearch.index import Index


def graph_class() -> type[Index]:
    with needs_extra("vectors"):
        from usearch.index import Index
    return Index
