"""MySQL and MariaDB."""

import math
from dataclasses import replace
from importlib.util import find_spec
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from watchog.errors import Unreadable
from watchog.io.databases.base import LONGEST_CELL, Column, Key, TableName
from watchog.io.databases.sql import SQLDatabase
from watchog.io.options import ReadOptions
from watchog.table import Table

_SAMPLED_ROWS = 20_000
_SCANNED_ROWS = 5_000_000
"""There is no way to sample pages, so a larger table gives its first rows."""
_SYSTEM_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")
_ACCESS_DENIED = (1142, 1143)
"""The errors for a table, and for a column."""
_SHAPES = ("geom", "point", "linestring", "polygon", "multi")
# Unlike SHOW CREATE TABLE, which SQLAlchemy parses, these work with grants on columns alone.
_THIS = "table_schema = :schema AND table_name = :name"
_TABLES = sa.text(
    "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type <> 'SEQUENCE'"
)
_COLUMNS = sa.text(f"""
    SELECT column_name, column_type, column_comment, FIND_IN_SET('select', privileges) > 0
    FROM information_schema.columns WHERE {_THIS} ORDER BY ordinal_position
""")
_KEYS = sa.text(f"""
    SELECT constraint_name, referenced_table_schema, referenced_table_name,
        column_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE {_THIS} AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
    ORDER BY constraint_name, ordinal_position
""")
_ESTIMATE = sa.text(f"SELECT table_rows FROM information_schema.tables WHERE {_THIS}")


class MySQL(SQLDatabase):
    def __init__(self, url: sa.URL, name: str, options: ReadOptions) -> None:
        if "+" not in url.drivername and not find_spec("MySQLdb"):
            url = url.set(drivername=f"{url.drivername}+pymysql")
        super().__init__(url, name, options)

    def _restrict(self, connection: sa.Connection) -> None:
        limit = f"max_execution_time = {min(math.ceil(self.options.time_limit * 1000), 2**32 - 1)}"
        if getattr(connection.dialect, "is_mariadb", False):
            limit = f"max_statement_time = {min(self.options.time_limit, 31_536_000)}"
        connection.exec_driver_sql(f"SET SESSION {limit}")
        connection.exec_driver_sql("START TRANSACTION READ ONLY")

    def _list(self, connection: sa.Connection) -> list[tuple[str, str]]:
        """A schema is a database here: the URL's, those chosen by --schema, or else all."""
        named = self.options.schema or self._default_schema
        return [
            (schema, name)
            for schema, name in connection.execute(_TABLES)
            if schema == named
            or (schema not in _SYSTEM_SCHEMAS and (self.options.schema or not named))
        ]

    def _describe(
        self, connection: sa.Connection, table: TableName
    ) -> tuple[list[Column], list[Key]]:
        columns = [Column(*row) for row in connection.execute(_COLUMNS, table._asdict())]
        if not columns:
            raise Unreadable("it is gone, or is a view of tables that are")
        keys, parts = [], connection.execute(_KEYS, table._asdict())
        for (_, schema, name), rows in groupby(parts, lambda row: row[:3]):
            own, to_columns = zip(*(row[3:] for row in rows), strict=True)
            keys.append(Key(own, schema, name, to_columns))
        return columns, keys

    def _cell(self, column: sa.ColumnClause[Any], declared_type: str) -> sa.ColumnElement[Any]:
        """As text, since drivers give bytes for `BIT` and a duration for `TIME`."""
        kind, cell = declared_type.partition("(")[0], column.self_group()
        if kind.endswith(("blob", "binary")):
            return sa.func.left(column, LONGEST_CELL)
        if kind == "bit":
            cell = column.op("+")(0)
        elif kind.startswith(_SHAPES):
            cell = sa.func.ST_AsText(column)
        return sa.func.left(sa.cast(cell, sa.CHAR), LONGEST_CELL)

    def _sample(
        self, connection: sa.Connection, table: Table, source: sa.TableClause, cells: sa.Select[Any]
    ) -> Table:
        if _hides_columns(connection, source):
            table = replace(table, skipped=[*table.skipped, "columns that this user may not read"])
        about = connection.scalar(_ESTIMATE, {"schema": source.schema, "name": source.name}) or 0
        wanted = min(_SAMPLED_ROWS, (self._row_limit(table) or 0) // 4)
        if not (wanted and 2 * wanted < about <= _SCANNED_ROWS):
            return super()._sample(connection, table, source, cells)
        n_rows = connection.scalar(sa.select(sa.func.count()).select_from(source)) or 1
        chosen = sa.func.rand(sa.literal_column("1")) < wanted / n_rows
        found = self._fetch(connection, table, cells.select_from(source).where(chosen))
        return replace(found, sampled=True, source_rows=n_rows)


def _hides_columns(connection: sa.Connection, source: sa.TableClause) -> bool:
    """The server lists no column that the user has no grant on, but it refuses `*` for them."""
    try:
        connection.execute(sa.select(sa.literal_column("*")).select_from(source).limit(0)).close()
    except sa.exc.DBAPIError as error:
        if error.orig and error.orig.args[:1] and error.orig.args[0] in _ACCESS_DENIED:
            return True
        raise
    return False
