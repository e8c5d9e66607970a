"""What every kind of database offers."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.finder import count_of
from watchog.io.nested import values_table
from watchog.io.options import ReadOptions
from watchog.io.sampling import BATCH_CELLS, Reservoir
from watchog.table import ForeignKey, Table

LONGEST_CELL = 10_000
"""Longer values are cut by the database, so that a table of documents is cheap to sample."""

_MOST_ROWS = 250_000
_MOST_CELLS = 5_000_000
_BATCH_ROWS = 5_000

_EXPORTED = re.compile(r"(^|\n)Watchog: [^\n]*")
"""What `export --to sql` adds to a comment. The model must not read its own answers."""


class TableName(NamedTuple):
    id: str
    """The `Table.id` that it will have."""
    schema: str
    name: str


class Column(NamedTuple):
    name: str
    declared_type: str = ""
    comment: str | None = None
    is_readable: bool = True


class Key(NamedTuple):
    """A primary key or, if it names another table, a foreign key."""

    columns: Sequence[str]
    to_schema: str | None = None
    to_table: str | None = None
    to_columns: Sequence[str] = ()


class Database(ABC):
    """An open, read-only database. Its methods raise `Unreadable`."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name = name
        self.options = options
        self._default_schema = ""
        self._deadline = 0.0

    def list_tables(self) -> list[TableName]:
        """The tables and views that the options choose, by schema and name. No row is read."""
        found = self._catalogue()
        is_alone = len(found) == 1 and "://" not in self.name
        chosen = [
            TableName(self.name if is_alone else self._id(schema, name), schema, name)
            for schema, name in sorted(found)
            if self._is_chosen(schema, name)
        ]
        if not chosen:
            is_filtered = self.options.schema or self.options.table
            raise Unreadable(f"it has no {'matching ' if is_filtered else ''}table or view")
        return chosen

    @abstractmethod
    def read_table(self, table: TableName) -> Table: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _catalogue(self) -> list[tuple[str, str]]:
        """The schema and name of each table and view."""

    def _is_chosen(self, schema: str, name: str) -> bool:
        options = self.options
        return matches(options.schema, schema) and matches(options.table, name, f"{schema}.{name}")

    def _id(self, schema: str, name: str) -> str:
        return f"{self.name}#{name if schema == self._default_schema else f'{schema}.{name}'}"

    def _described(self, table: TableName, columns: list[Column], keys: Iterable[Key]) -> Table:
        """The table with all that its database declares of it, and no rows yet."""
        limits.check(len(columns), limits.COLUMNS, "columns")
        places = {column.name: index for index, column in enumerate(columns)}
        primary_key: tuple[int, ...] = ()
        foreign_keys = []
        for own, schema, name, to_columns in keys:
            indices = tuple(places[column] for column in own if column in places)
            if name is None and len(indices) == len(own):
                primary_key = indices
            elif name and len(indices) == len(own) == len(to_columns):
                target = schema or table.schema, name
                id_ = table.id if target == (table.schema, table.name) else self._id(*target)
                foreign_keys.append(ForeignKey(indices, id_, tuple(to_columns)))
        comments = [_EXPORTED.sub("", column.comment or "") for column in columns]
        n_hidden = sum(not column.is_readable for column in columns)
        return Table(
            table.id,
            [[] for _ in columns],
            [column.name for column in columns],
            name=table.name,
            declared_types=[column.declared_type for column in columns],
            comments=comments if any(comments) else None,
            primary_key=primary_key,
            foreign_keys=sorted(foreign_keys),
            skipped=[f"{count_of(n_hidden, 'column')} that this role may not read"]
            * bool(n_hidden),
        )

    def _row_limit(self, table: Table) -> int | None:
        """How many rows one query may return: one more than are taken for all."""
        most = min(_MOST_ROWS, _MOST_CELLS // len(table.columns))
        return most + 1 if self.options.sample_rows else None

    def _filled(self, table: Table, fetch: Callable[[int], Sequence[Any]]) -> Table:
        """The table with a sample of a query's rows. `fetch` is its cursor's `fetchmany`."""
        sample, width = Reservoir(size := self.options.sample_rows), len(table.columns)
        while batch := fetch(min(_BATCH_ROWS, BATCH_CELLS // width)):
            sample.add(batch, range(width))
        columns = list(zip(*sample.rows(), strict=True)) or table.columns
        table = sample.mark(values_table(table, columns, size))
        if sample.n_rows != self._row_limit(table):
            return table
        note = f"the rows after the first {sample.n_rows - 1:,}"
        return replace(table, sampled=True, source_rows=None, skipped=[*table.skipped, note])

    def _start_clock(self) -> None:
        self._deadline = time.monotonic() + self.options.time_limit

    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def _too_slow(self) -> Unreadable:
        seconds = self.options.time_limit
        return Unreadable(f"it took more than {seconds:g} s, which --time-limit can raise")


def failure_on_rows(error: BaseException) -> Unreadable:
    """Only the error's kind. Once rows are being read, a database's message may quote a cell."""
    kind = re.sub("(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
    code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None)
    if error.args and isinstance(error.args[0], int):
        code = error.args[0]
    return Unreadable(f"the query for its rows failed ({kind}{f', code {code}' if code else ''})")


def matches(pattern: str | None, *names: str) -> bool:
    return pattern is None or any(
        name == pattern or fnmatchcase(name.lower(), pattern.lower()) for name in names
    )
