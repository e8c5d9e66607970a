"""DuckDB files."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from watchog.errors import Unreadable, first_line
from watchog.io.databases.base import Database, TableName
from watchog.io.formats.duck import SETTINGS, Relation, quote
from watchog.io.options import ReadOptions
from watchog.io.sampling import spread
from watchog.table import Table


class DuckDBFile(Database):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        self._connection = duckdb.connect(config=SETTINGS)
        file = quote(str(path.resolve()), "'")
        with self._guarded():
            # A view is someone else's SQL: it may reach neither other files nor the network.
            self._connection.execute(
                f"ATTACH {file} AS source (TYPE duckdb, READ_ONLY); USE source;"
                "SET TimeZone = 'UTC'; SET enable_progress_bar = false;"
                "SET enable_external_access = false"
            )

    def read_table(self, table: TableName) -> Table:
        relation = f"source.{quote(table.schema)}.{quote(table.name)}"
        with self._guarded():
            [(n_rows,)] = self._connection.execute(f"SELECT count(*) FROM {relation}").fetchall()
            positions = spread(n_rows, self.options.sample_rows)
            empty = Table(table.id, [], name=table.name)
            return Relation(self._connection, relation).sample(empty, n_rows, positions)

    def close(self) -> None:
        self._connection.close()

    def _catalogue(self) -> tuple[str, list[tuple[str, str]]]:
        with self._guarded():
            return "main", self._connection.execute(
                "SELECT table_schema, table_name FROM information_schema.tables "
                "WHERE table_catalog = 'source'"
            ).fetchall()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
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
