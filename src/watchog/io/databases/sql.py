"""Any database that SQLAlchemy reaches. Subclasses sample large tables in their dialect's way."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from watchog.errors import Unreadable, first_line
from watchog.io import limits
from watchog.io.databases.base import Database, TableName, matches
from watchog.io.databases.urls import without_secrets
from watchog.io.options import ReadOptions
from watchog.io.sampling import BATCH_CELLS, Reservoir
from watchog.io.values import column_text
from watchog.table import Table

T = TypeVar("T")

LONGEST_CELL = 10_000
"""Longer values are cut by the database, so that a table of documents is cheap to sample."""

_MOST_ROWS = 250_000
_MOST_CELLS = 5_000_000
_BATCH_ROWS = 5_000


class Sample(NamedTuple):
    """A query for rows from all over a large table."""

    query: sa.Select[Any]
    n_rows: int | None


class SQLDatabase(Database):
    def __init__(self, url: sa.URL, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        self._url = url
        self._deadline = 0.0
        try:
            self._engine = self._create_engine()
        except sa.exc.NoSuchModuleError:
            raise Unreadable(
                f"no installed SQLAlchemy dialect reads {url.drivername}:// "
                "(a remote file must be downloaded first)"
            ) from None
        except ImportError as error:
            package = "'psycopg[binary]'" if error.name in ("psycopg", None) else error.name
            raise Unreadable(f"its driver is missing: run pip install {package}") from None
        except (sa.exc.ArgumentError, ValueError) as error:
            raise self._failure(error) from None

    def read_table(self, table: TableName) -> Table:
        return self._run(lambda connection: self._read(connection, table))

    def close(self) -> None:
        self._engine.dispose()

    def _create_engine(self) -> sa.Engine:
        return sa.create_engine(self._url)

    def _restrict(self, connection: sa.Connection) -> None:
        """Have the database refuse writes and long queries. In any case nothing is committed."""

    def _schemas(self, inspector: sa.Inspector) -> list[str]:
        # In MySQL and others, the further schemas are the server's other databases.
        if self.options.schema is None:
            return [inspector.default_schema_name or ""]
        return inspector.get_schema_names()

    def _cell(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        return column

    def _sample(self, connection: sa.Connection, table: sa.TableClause) -> Sample | None:
        """None where the table is small, or where only its first rows can be had cheaply."""
        return None

    def _catalogue(self) -> tuple[str, list[tuple[str, str]]]:
        def list_all(connection: sa.Connection) -> tuple[str, list[tuple[str, str]]]:
            inspector = sa.inspect(connection)
            listers = [inspector.get_table_names, inspector.get_view_names]
            if connection.dialect.name in ("postgresql", "oracle"):
                listers.append(inspector.get_materialized_view_names)
            return inspector.default_schema_name or "", [
                (schema, name)
                for schema in self._schemas(inspector)
                if matches(self.options.schema, schema)
                for lister in listers
                for name in lister(schema or None)
            ]

        return self._run(list_all)

    def _run(self, work: Callable[[sa.Connection], T]) -> T:
        """Work in a thread that can be abandoned, since drivers share no way to set a timeout."""
        result: Future[T] = Future()

        def attempt() -> None:
            try:
                with self._engine.connect() as connection:
                    self._restrict(connection)
                    outcome = work(connection)
                result.set_result(outcome)
            except Exception as error:
                result.set_exception(error)

        self._deadline = time.monotonic() + self.options.time_limit
        threading.Thread(target=attempt, daemon=True).start()
        try:
            return result.result(self.options.time_limit)
        except Exception as error:  # Drivers raise errors of their own, which may quote the URL.
            raise (self._too_slow() if self._is_late() else self._failure(error)) from None

    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def _failure(self, error: Exception) -> Unreadable:
        cause = getattr(error, "orig", None) or error
        return Unreadable(first_line(without_secrets(str(cause), self._url)))

    def _read(self, connection: sa.Connection, name: TableName) -> Table:
        schema = sa.quoted_name(name.schema, True) if name.schema else None
        table = sa.table(sa.quoted_name(name.name, True), schema=schema)
        no_rows = sa.select(sa.text("*")).select_from(table).limit(0)
        headers = list(connection.execute(no_rows).keys())
        limits.check(len(headers), limits.COLUMNS, "columns")
        if not headers:
            return Table(name.id, [], [])
        query = sa.select(*(self._cell(sa.column(sa.quoted_name(h, True))) for h in headers))
        size, most = self.options.sample_rows, min(_MOST_ROWS, _MOST_CELLS // len(headers))
        sample = self._sample(connection, table) if size else None
        if sample:
            query = sample.query.add_columns(*query.selected_columns)
        else:
            query = query.select_from(table).limit(most + 1 if size else None)

        reservoir = Reservoir(size)
        with connection.execute(query, execution_options={"stream_results": True}) as result:
            for batch in result.partitions(min(_BATCH_ROWS, BATCH_CELLS // len(headers))):
                reservoir.add(batch, range(len(headers)))
        columns = list(map(column_text, zip(*reservoir.rows(), strict=True)))
        found = reservoir.mark(
            Table(name.id, columns or [[] for _ in headers], headers, name=name.name)
        )
        if sample:
            return replace(found, sampled=True, source_rows=sample.n_rows)
        if size and reservoir.n_rows > most:
            unread = [f"the rows after the first {most:,}"]
            return replace(found, sampled=True, source_rows=None, skipped=unread)
        return found
