"""PostgreSQL, which can sample a table's pages without scanning it."""

import math
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.databases.base import LONGEST_CELL, Column, Key, TableName
from watchog.io.databases.sql import SQLDatabase
from watchog.table import Table

_SAMPLED_BYTES = 4 * limits.MB
_COUNTED_BYTES = 100 * limits.MB
# Compiling a query would take longer than running it. The last two keep the order of rows the same
# on every run.
_RESTRICT = sa.text("""
    SELECT set_config('transaction_read_only', 'on', true),
        set_config('statement_timeout', :milliseconds, true),
        set_config('jit', 'off', true),
        set_config('synchronize_seqscans', 'off', true),
        set_config('max_parallel_workers_per_gather', '0', true)
""")
# Tables, partitioned tables, views, materialized views and foreign tables.
_TABLES = sa.text("""
    SELECT n.nspname, c.relname, rn.nspname, root.relname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_class root ON c.relispartition AND root.oid = pg_partition_root(c.oid)
    LEFT JOIN pg_namespace rn ON rn.oid = root.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
        AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
""")
_COLUMNS = """
    SELECT json_build_array(attname, format_type(atttypid, atttypmod),
        col_description(attrelid, attnum), has_column_privilege(attrelid, attnum, 'SELECT'))
    FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_NAMES = """ARRAY(
    SELECT attname FROM unnest(k.{}) WITH ORDINALITY AS u(number, place)
    JOIN pg_attribute ON attrelid = k.{} AND attnum = number ORDER BY place)"""
# A key to a partitioned table is repeated for each of its partitions.
_KEYS = f"""
    SELECT json_build_array({_NAMES.format("conkey", "conrelid")}, n.nspname, c.relname,
        {_NAMES.format("confkey", "confrelid")})
    FROM pg_constraint k LEFT JOIN pg_class c ON c.oid = k.confrelid
    LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE k.conrelid = t.oid AND k.contype IN ('p', 'f')
        AND (k.conparentid = 0 OR c.relispartition IS NOT TRUE)
"""
# One query, since each costs a round trip. A partitioned table has no pages of its own, and a view
# has none at all.
_DESCRIBE = sa.text(f"""
    SELECT array_to_json(ARRAY({_COLUMNS})), array_to_json(ARRAY({_KEYS})),
        row_security_active(t.oid),
        pg_relation_size(t.oid) + coalesce((SELECT sum(pg_relation_size(relid))
            FROM pg_partition_tree(t.oid) WHERE relid <> t.oid), 0),
        t.relkind IN ('r', 'm') AND NOT t.relhassubclass AND pg_table_size(t.oid) < {limits.MB}
    FROM pg_class t
    WHERE t.oid = CAST(quote_ident(:schema) || '.' || quote_ident(:name) AS regclass)
""")


class PostgreSQL(SQLDatabase):
    def _restrict(self, connection: sa.Connection) -> None:
        milliseconds = min(math.ceil(self.options.time_limit * 1000), 2**31 - 1)
        connection.execute(_RESTRICT, {"milliseconds": str(milliseconds)})

    def _list(self, connection: sa.Connection) -> list[tuple[str, str]]:
        """A partition is read as part of its table, unless the options choose it alone."""
        return [
            (schema, name)
            for schema, name, root_schema, root in connection.execute(_TABLES)
            if root is None or not self._is_chosen(root_schema, root)
        ]

    def _describe(
        self, connection: sa.Connection, table: TableName
    ) -> tuple[list[Column], list[Key]]:
        columns, keys, *rest = connection.execute(_DESCRIBE, table._asdict()).one()
        connection.info["table"] = rest
        return [Column(*row) for row in columns], [Key(*row) for row in keys]

    def _cell(self, column: sa.ColumnClause[Any], declared_type: str) -> sa.ColumnElement[Any]:
        # As text, because Python has no date for 'infinity' and no type for many others.
        return sa.func.left(sa.cast(column, sa.Text), sa.literal_column(str(LONGEST_CELL)))

    def _sample(
        self, connection: sa.Connection, table: Table, source: sa.TableClause, cells: sa.Select[Any]
    ) -> Table:
        hides_rows, n_bytes, is_small = connection.info["table"]
        # A cursor on the server takes several round trips more.
        cells = cells.execution_options(stream_results=not is_small)
        if hides_rows:
            table = replace(table, skipped=[*table.skipped, "rows that row-level security hides"])
        size, percent = self.options.sample_rows, 100 * _SAMPLED_BYTES / max(int(n_bytes), 1)
        while size and percent < 100:
            share = sa.literal_column(repr(percent), sa.Float)
            pages = source.tablesample(sa.func.system(share), "t", seed=sa.literal_column("0"))
            found = self._fetch(connection, table, cells.select_from(pages))
            if len(found.columns[0]) >= size:
                count = sa.select(sa.func.count()).select_from(source)
                n_rows = connection.scalar(count) if n_bytes <= _COUNTED_BYTES else None
                return replace(found, sampled=True, source_rows=n_rows, skipped=table.skipped)
            percent *= 10  # Most of the rows in these pages are deleted or hidden.
        found = super()._sample(connection, table, source, cells)
        if hides_rows and found.n_rows == 0:
            raise Unreadable("this role sees none of its rows, under row-level security")
        return found
