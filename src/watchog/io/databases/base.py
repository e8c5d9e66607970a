"""What every kind of database offers."""

from abc import ABC, abstractmethod
from fnmatch import fnmatchcase
from typing import NamedTuple

from watchog.errors import Unreadable
from watchog.io.options import ReadOptions
from watchog.table import Table


class TableName(NamedTuple):
    id: str
    """The `Table.id` that it will have."""
    schema: str
    name: str


class Database(ABC):
    """An open, read-only database. Its methods raise `Unreadable`."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name = name
        self.options = options

    def list_tables(self) -> list[TableName]:
        """The tables and views that the options choose, by schema and name. No row is read."""
        default_schema, found = self._catalogue()
        is_alone = len(found) == 1 and "://" not in self.name
        chosen = []
        for schema, name in sorted(found):
            label = name if schema == default_schema else f"{schema}.{name}"
            if matches(self.options.schema, schema) and matches(
                self.options.table, name, f"{schema}.{name}"
            ):
                table_id = self.name if is_alone else f"{self.name}#{label}"
                chosen.append(TableName(table_id, schema, name))
        if not chosen:
            is_filtered = self.options.schema or self.options.table
            raise Unreadable(f"it has no {'matching ' if is_filtered else ''}table or view")
        return chosen

    @abstractmethod
    def read_table(self, table: TableName) -> Table: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _catalogue(self) -> tuple[str, list[tuple[str, str]]]:
        """The default schema, and the schema and name of each table and view."""

    def _too_slow(self) -> Unreadable:
        seconds = self.options.time_limit
        return Unreadable(f"it took more than {seconds:g} s, which --time-limit can raise")


def matches(pattern: str | None, *names: str) -> bool:
    return pattern is None or any(
        name == pattern or fnmatchcase(name.lower(), pattern.lower()) for name in names
    )
