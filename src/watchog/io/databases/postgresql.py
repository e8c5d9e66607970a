"""PostgreSQL, which can sample a table's pages without scanning it."""

import math
from typing import Any

import sqlalchemy as sa

from watchog.io import limits
from watchog.io.databases.sql import LONGEST_CELL, Sample, SQLDatabase

_SAMPLED_BYTES = 4 * limits.MB
_COUNTED_BYTES = 100 * limits.MB
# A partitioned table has no pages of its own, and a view has none at all.
_SIZE = sa.text("""
    SELECT pg_relation_size(t) + coalesce(
        (SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(t) WHERE relid <> t), 0)
    FROM to_regclass(quote_ident(:schema) || '.' || quote_ident(:name)) AS t
""")


class PostgreSQL(SQLDatabase):
    def _restrict(self, connection: sa.Connection) -> None:
        # The last two keep the order of rows the same on every run.
        for setting in (
            "transaction_read_only = on",
            f"statement_timeout = {min(math.ceil(self.options.time_limit * 1000), 2**31 - 1)}",
            "synchronize_seqscans = off",
            "max_parallel_workers_per_gather = 0",
        ):
            connection.exec_driver_sql(f"SET LOCAL {setting}")

    def _schemas(self, inspector: sa.Inspector) -> list[str]:
        return [name for name in inspector.get_schema_names() if name != "information_schema"]

    def _cell(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        # As text, because Python has no date for 'infinity' and no type for many others.
        return sa.func.left(sa.cast(column, sa.Text), sa.literal_column(str(LONGEST_CELL)))

    def _sample(self, connection: sa.Connection, table: sa.TableClause) -> Sample | None:
        n_bytes = int(connection.scalar(_SIZE, {"schema": table.schema, "name": table.name}) or 0)
        if n_bytes <= _SAMPLED_BYTES:
            return None
        percent = sa.literal_column(repr(100 * _SAMPLED_BYTES / n_bytes), sa.Float)
        pages = table.tablesample(sa.func.system(percent), "t", seed=sa.literal_column("0"))
        count = sa.select(sa.func.count()).select_from(table)
        n_rows = connection.scalar(count) if n_bytes <= _COUNTED_BYTES else None
        return Sample(sa.select().select_from(pages), n_rows)
