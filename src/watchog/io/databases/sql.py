"""Any database that SQLAlchemy reaches, by a URL whose password is never shown."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from watchog.errors import (
    MissingExtra,
    Unreadable,
    WatchogError,
    first_line,
    install_command,
)
from watchog.io.databases.base import Column, Database, Key, TableName, failure_on_rows, matches
from watchog.io.options import ReadOptions
from watchog.table import Table

_SECRET_KEY = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
_BILLED_BY_BYTES = ("bigquery", "awsathena")
_ENGINE_SETTINGS: dict[str, dict[str, Any]] = {
    # By default its dialect lists no table that is kept in the system's tablespaces.
    "oracle": {"exclude_tablespaces": ()},
    # Or psycopg gives bytes for the text of an SQL_ASCII database, and cannot parse another's JSON.
    "postgresql": {"client_encoding": "utf8"},
}
_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}


class SQLDatabase(Database):
    """Subclasses describe and sample tables in their dialect's way."""

    def __init__(self, url: sa.URL, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        self._url = url
        is_one_table = options.table is not None and not re.search(r"[*?\[]", options.table)
        if url.get_backend_name() in _BILLED_BY_BYTES and not is_one_table:
            raise Unreadable(
                "this warehouse may bill for a whole table, however few rows are read: "
                "to accept that, name one table or a sampling view with --table"
            )
        try:
            self._engine = sa.create_engine(url, **_ENGINE_SETTINGS.get(url.get_backend_name(), {}))
        except sa.exc.NoSuchModuleError:
            raise Unreadable(f"no installed SQLAlchemy dialect reads {url.drivername}://") from None
        except ImportError:
            driver = url.get_driver_name()
            if extra := _EXTRAS.get(driver):
                raise MissingExtra(
                    f"it needs the '{extra}' extra: {install_command(extra)}"
                ) from None
            raise Unreadable(f"its driver, {driver}, is not installed") from None
        except (sa.exc.ArgumentError, ValueError) as error:
            raise self._failure(error) from None

    def read_table(self, table: TableName) -> Table:
        return self._run(lambda connection: self._read(connection, table))

    def close(self) -> None:
        self._engine.dispose()

    def _catalogue(self) -> list[tuple[str, str]]:
        return self._run(self._list)

    def _restrict(self, connection: sa.Connection) -> None:
        """Have the database refuse writes and long queries. In any case nothing is committed."""

    def _list(self, connection: sa.Connection) -> list[tuple[str, str]]:
        inspector, found = sa.inspect(connection), []
        schemas = [inspector.default_schema_name]
        if self.options.schema is not None:
            schemas = [x for x in inspector.get_schema_names() if matches(self.options.schema, x)]
        for schema in schemas:
            names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
            with suppress(NotImplementedError):
                names += inspector.get_materialized_view_names(schema)
            found += [(self._as_stored(schema or ""), x) for x in {*map(self._as_stored, names)}]
        return found

    def _describe(
        self, connection: sa.Connection, table: TableName
    ) -> tuple[list[Column], list[Key]]:
        inspector, dialect = sa.inspect(connection), connection.dialect
        name, schema = table.name, table.schema
        if dialect.requires_name_normalize:
            name, schema = dialect.normalize_name(name), dialect.normalize_name(schema)
        columns, keys = [], []
        for column in inspector.get_columns(name, schema or None):
            declared_type = ""
            with suppress(sa.exc.CompileError):
                declared_type = column["type"].compile(dialect)
            columns.append(Column(column["name"], declared_type, column.get("comment")))
        if not columns:  # As Snowflake's dialect answers when its query fails.
            raise Unreadable("it is gone, or this role may not see its columns")
        with suppress(NotImplementedError, sa.exc.NoSuchTableError):
            keys.append(
                Key(inspector.get_pk_constraint(name, schema or None)["constrained_columns"])
            )
            for key in inspector.get_foreign_keys(name, schema or None):
                to_schema = self._as_stored(key["referred_schema"] or "")
                to_table = self._as_stored(key["referred_table"])
                own, to_columns = key["constrained_columns"], key["referred_columns"]
                keys.append(Key(own, to_schema, to_table, to_columns))
        return columns, keys

    def _cell(self, column: sa.ColumnClause[Any], declared_type: str) -> sa.ColumnElement[Any]:
        return column

    def _sample(
        self, connection: sa.Connection, table: Table, source: sa.TableClause, cells: sa.Select[Any]
    ) -> Table:
        """By default from the first rows, which are all that every database gives cheaply."""
        return self._fetch(connection, table, cells.select_from(source))

    def _fetch(self, connection: sa.Connection, table: Table, query: sa.Select[Any]) -> Table:
        with connection.execute(query.limit(self._row_limit(table))) as result:
            return self._filled(table, result.fetchmany)

    def _read(self, connection: sa.Connection, name: TableName) -> Table:
        columns, keys = self._describe(connection, name)
        table = self._described(name, columns, keys)
        if not columns:
            return table
        if not any(column.is_readable for column in columns):
            raise Unreadable("this role may read none of its columns")
        schema = sa.quoted_name(name.schema, True) if name.schema else None
        source = sa.table(sa.quoted_name(name.name, True), schema=schema)
        cells = [
            self._cell(sa.column(sa.quoted_name(self._as_stored(x.name), True)), x.declared_type)
            if x.is_readable
            else sa.null()
            for x in columns
        ]
        labelled = (cell.label(f"c{index}") for index, cell in enumerate(cells))
        query = sa.select(*labelled).execution_options(stream_results=True)
        try:
            return self._sample(connection, table, source, query)
        except Unreadable:
            raise
        except Exception as error:
            raise failure_on_rows(getattr(error, "orig", None) or error) from None

    def _as_stored(self, name: str) -> str:
        """SQLAlchemy gives Oracle's and Snowflake's upper-case names in lower case."""
        dialect = self._engine.dialect
        return str(dialect.denormalize_name(name)) if dialect.requires_name_normalize else name

    def _run[T](self, work: Callable[[sa.Connection], T]) -> T:
        """Work in a thread that can be abandoned, since drivers share no way to set a timeout."""
        result: Future[T] = Future()

        def attempt() -> None:
            try:
                with self._engine.connect() as connection:
                    self._default_schema = self._as_stored(
                        connection.dialect.default_schema_name or ""
                    )
                    self._restrict(connection)
                    outcome = work(connection)
                result.set_result(outcome)
            except Exception as error:
                result.set_exception(error)

        self._start_clock()
        threading.Thread(target=attempt, daemon=True).start()
        try:
            return result.result(self.options.time_limit)
        except Exception as error:  # Drivers raise errors of their own, which may quote the URL.
            raise (self._too_slow() if self._is_late() else self._failure(error)) from None

    def _failure(self, error: Exception) -> Unreadable:
        if isinstance(error, Unreadable):
            return error
        cause = getattr(error, "orig", None) or error
        return Unreadable(first_line(_without_secrets(str(cause), self._url)))


def parse_url(text: str) -> sa.URL:
    """A faulty URL is not quoted in the error: nobody can tell which part is its password."""
    faulty = WatchogError(
        "Cannot read a database URL: write it as dialect://user:password@host/database, "
        "with %40 for any other @."
    )
    try:
        url = sa.make_url(re.sub("^postgres(?=[:+])", "postgresql", text))
    except sa.exc.ArgumentError, ValueError:
        raise faulty from None
    has_stray_at = re.search(r"://[^/]*:.*@.*@|\?.*=.*@", text)
    if has_stray_at and url.get_backend_name() not in ("sqlite", "duckdb"):
        raise faulty
    return url


def public_name(url: sa.URL) -> str:
    """The URL without its password, and without its query, which may hold one too."""
    # JDBC and ODBC put their settings after semicolons.
    host, database = (part and re.sub(";.*=.*", "", part) for part in (url.host, url.database))
    return sa.URL.create(
        url.drivername, url.username, None, host, url.port, database
    ).render_as_string()


def _without_secrets(message: str, url: sa.URL) -> str:
    query = url.normalized_query
    secrets = [value for key in query if _SECRET_KEY.search(key) for value in query[key]]
    for secret in filter(None, [url.password, *secrets]):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message
