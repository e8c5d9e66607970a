"""What the catalogue's writers are given."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """One table."""

    id: str
    source: str
    """The file, object or database table that holds it, as the user named it."""
    location: str
    """The same, as an absolute path or a URL."""
    n_rows: int | None
    columns: list[dict[str, Any]]
    """As in `Annotation.to_dict`, and so are `relations`."""
    relations: list[dict[str, Any]]
    samples: list[list[str]] | None
    dialect: dict[str, Any] | None
    """How a delimited file is laid out, in CSVW's terms."""


class Coverage(NamedTuple):
    """How many of the files, objects and database tables that a scan saw came to each end."""

    read: int
    failed: int
    """The rows of `errors.csv`."""
    unread: int
    """The rows of `unread.csv`."""


type Writer = Callable[[Entry], None]


def types_of(column: dict[str, Any]) -> list[str]:
    """None, one, or from a multi-label model several."""
    return column.get("types") or ([column["type"]] if column["type"] else [])
