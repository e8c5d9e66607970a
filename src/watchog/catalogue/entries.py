"""What a catalogue holds: its tables, their joins, and what was not read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import batched, count
from typing import Any, NamedTuple

from watchog.model.task import Label

type Column = dict[str, Any]
"""As in `ColumnAnnotation.to_dict`."""


class Entry(NamedTuple):
    """One table. Catalogues store these, so a new field goes last with a default."""

    id: str
    n_rows: int | None
    columns: list[Column]
    relations: list[dict[str, Any]]
    source: str
    """The file, object or database table that holds it, as the user named it."""
    location: str = ""
    """The same, as an absolute path or a URL."""
    is_current: bool = True
    """False where the scan did not read all of `source`, so this may be an earlier result."""
    name: str = ""
    """What its source calls it: a file's stem, or a sheet's or a database table's name."""
    schema: str | None = None
    """For a table of a database, its schema."""
    declared_types: Sequence[str] = ()
    """Empty, or each column's type in its source. So it is with `comments`."""
    comments: Sequence[str] = ()
    primary_key: Sequence[int] = ()
    skipped: Sequence[str] = ()
    """What the reader left out, a phrase each."""
    samples: list[list[str]] | None = None
    dialect: dict[str, Any] | None = None
    """How a delimited file is laid out, in CSVW's terms."""

    @property
    def short_name(self) -> str:
        return self.name or self.id.replace("#", "/").rpartition("/")[2] or self.id

    def comment(self, position: int) -> str:
        """What people wrote, without the line that an export to SQL adds."""
        return self.comments[position] if self.comments else ""

    def declared_type(self, position: int) -> str:
        return self.declared_types[position] if self.declared_types else ""


class Join(NamedTuple):
    """A column that refers to a key. Tables are numbered from 1, and columns from 0."""

    join_number: int
    """The parts of a composite key share one."""
    from_table_number: int
    from_table_id: str
    from_position: int
    from_header: str | None
    to_table_number: int | None
    """None, as is `to_position`, for a declared key of a table that was not scanned."""
    to_table_id: str
    to_position: int | None
    to_header: str | None
    declared: bool
    confidence: float
    by_person: bool = False


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    """What a finished scan found."""

    tables: Callable[[], Iterator[Entry]]
    """Call it for the tables, which are read one by one, in the order of their numbers."""
    joins: list[Join]
    types: dict[str, Label]
    sources: list[str]
    """As the user named them, without passwords."""
    updated: str | None
    """When a scan last changed it, in ISO 8601."""
    failed: list[tuple[str, str]]
    """The rows of `errors.csv`."""
    unread: list[tuple[str, str]]
    """The rows of `unread.csv`."""
    is_listed: bool
    """False where a source could not be listed in full, so that it may hold unknown tables."""


type Writer = Callable[[Entry], None]


@dataclass(frozen=True, kw_only=True)
class Overview:
    """A catalogue less its tables, for its writers, which are given those while the scan runs.

    They go through the long lists, each of which may be gone through again, after the last table.
    """

    types: dict[str, Label]
    sources: list[str]
    is_listed: bool
    joins: Iterable[Join]
    failed: Callable[[], Iterable[tuple[str, str]]]
    unread: Callable[[], Iterable[tuple[str, str]]]

    @cached_property
    def updated(self) -> str:
        return datetime.now(UTC).isoformat(timespec="seconds")


def json_members(
    lists: dict[str, Iterable[object]], encode: Callable[[object], str]
) -> Iterator[str]:
    """In pieces, further members of a JSON object, which are lists too long to hold."""
    for name, values in lists.items():
        yield f', "{name}": ['
        for number, batch in enumerate(batched(values, 1000, strict=False)):
            yield "," * bool(number) + encode(batch)[1:-1]
        yield "]"


def types_of(column: Column) -> list[str]:
    """None, one, or from a multi-label model several."""
    return column.get("types") or ([column["type"]] if column["type"] else [])


def is_personal(column: Column) -> bool | None:
    """None where the verdict leaves it open."""
    return {"yes": True, "no": False}.get(column["privacy"]["verdict"])


def name_of(column: Column) -> str:
    return column["header"] or f"#{column['index']}"


def unique_names(entry: Entry) -> list[str]:
    """As Frictionless names them: `field3` for a blank header, and `name2` for a second `name`."""
    names: dict[str, None] = {}
    for column in entry.columns:
        name = header = column["header"] or f"field{column['index'] + 1}"
        numbers = count(2)
        while name in names:
            name = f"{header}{next(numbers)}"
        names[name] = None
    return list(names)


def entry_of(result: dict[str, Any], types: dict[str, Label], facts: dict[str, Any]) -> Entry:
    """From a line of a scan's results, and the other fields of its entry."""
    columns = [x if "privacy" in x else _upgraded(x, types) for x in result["columns"]]
    skipped = result.get("skipped", ())
    return Entry(
        result["id"], result["n_rows"], columns, result["relations"], skipped=skipped, **facts
    )


def _upgraded(column: Column, types: dict[str, Label]) -> Column:
    """Releases that gave no verdict looked only at the type, which cannot clear a column."""
    personal = [name for name in types_of(column) if name in types and types[name].personal]
    reason = f"Its type is {personal[0]}." if personal else "An earlier Watchog gave no verdict."
    privacy = {"verdict": "yes" if personal else "unread", "categories": [], "reasons": [reason]}
    return {"broader": [], "data_type": None, "format": None, "privacy": privacy} | column
