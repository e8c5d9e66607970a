"""SQLite files."""

import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from watchog.io.databases.sql import LONGEST_CELL, Sample, SQLDatabase
from watchog.io.options import ReadOptions

_SAMPLED_ROWS = 50_000
# Multiplying by the golden ratio of a prime scatters row ids evenly, and with no short period.
_PRIME, _GOLDEN = 1_000_003, 618_036


class SQLiteFile(SQLDatabase):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self._path = path.resolve()
        super().__init__(sa.URL.create("sqlite"), name, options)

    def _create_engine(self) -> sa.Engine:
        return sa.create_engine(self._url, creator=self._connect, poolclass=sa.QueuePool)

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode=ro"
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    def _restrict(self, connection: sa.Connection) -> None:
        driver: Any = connection.connection.driver_connection
        driver.set_progress_handler(self._is_late, 100_000)

    def _cell(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        is_long = sa.func.length(column) > sa.literal_column(str(LONGEST_CELL))
        return sa.case((is_long, sa.func.substr(column, 1, LONGEST_CELL)), else_=column)

    def _sample(self, connection: sa.Connection, table: sa.TableClause) -> Sample | None:
        n_rows = connection.scalar(sa.select(sa.func.count()).select_from(table)) or 0
        if n_rows <= _SAMPLED_ROWS or not self._has_row_ids(connection, table.name):
            return None
        share = _PRIME * _SAMPLED_ROWS // n_rows
        chosen = sa.text(f"abs(_rowid_ % {_PRIME}) * {_GOLDEN} % {_PRIME} < {share}")
        return Sample(sa.select().select_from(table).where(chosen), n_rows)

    @staticmethod
    def _has_row_ids(connection: sa.Connection, name: str) -> bool:
        inspector = sa.inspect(connection)
        is_table = name in inspector.get_table_names()
        return is_table and bool(inspector.get_table_options(name).get("sqlite_with_rowid", True))
