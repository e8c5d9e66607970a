"""DuckDB files."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from watchog.errors import Unreadable, first_line
from watchog.io.databases.base import Column, Database, Key, TableName, failure_on_rows
from watchog.io.formats.duck import Relation, connect, quote
from watchog.io.options import ReadOptions
from watchog.io.sampling import spread
from watchog.table import Table

_THIS = "database_name = 'source' AND schema_name = ? AND table_name = ?"
_COMMENTS = f"SELECT column_name, comment FROM duckdb_columns() WHERE {_THIS}"
_KEYS = f"""SELECT constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE {_THIS} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')"""


class DuckDBFile(Database):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        self._default_schema, self._connection = "main", connect()
        file = quote(str(path.resolve()), "'")
        with self._guarded():
            # A view is someone else's SQL: it may reach neither other files nor the network.
            self._connection.execute(
                f"ATTACH {file} AS source (TYPE duckdb, READ_ONLY); USE source;"
                "SET enable_external_access = false"
            )

    def read_table(self, table: TableName) -> Table:
        sql = f"source.{quote(table.schema)}.{quote(table.name)}"
        with self._guarded():
            run, named = self._connection.execute, [table.schema, table.name]
            relation = Relation(self._connection, sql)
            comments = dict(run(_COMMENTS, named).fetchall())
            columns = [Column(header, comment=comments.get(header)) for header in relation.headers]
            keys = [Key(own, None, *target) for own, *target in run(_KEYS, named).fetchall()]
            try:
                [(n_rows,)] = run(f"SELECT count(*) FROM {sql}").fetchall()
                positions = spread(n_rows, self.options.sample_rows)
                return relation.sample(self._described(table, columns, keys), n_rows, positions)
            except duckdb.Error as error:
                raise self._too_slow() if self._is_late() else failure_on_rows(error) from None

    def close(self) -> None:
        self._connection.close()

    def _catalogue(self) -> list[tuple[str, str]]:
        with self._guarded():
            return self._connection.execute(
                "SELECT table_schema, table_name FROM information_schema.tables "
                "WHERE table_catalog = 'source'"
            ).fetchall()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        self._start_clock()
        alarm = threading.Timer(self.options.time_limit, self._connection.interrupt)
        alarm.start()
        try:
            yield
        except duckdb.InterruptException:
            raise self._too_slow() from None
        except duckdb.Error as error:
            raise Unreadable(first_line(error)) from error
        finally:
            alarm.cancel()
