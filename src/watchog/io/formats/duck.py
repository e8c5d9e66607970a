"""Sampling a Parquet file or a DuckDB table inside DuckDB, which returns only the chosen rows."""

from collections.abc import Iterable
from typing import Any

import duckdb

from watchog.io import limits
from watchog.io.sampling import is_sparse, sparse_share
from watchog.io.values import column_text
from watchog.table import Table

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    # Memory grows with threads, and nothing may be spilled beside the user's files.
    "threads": 2,
    "temp_directory": "",
}


def quote(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark


def sample_relation(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    relation: str,
    row_number: str,
    n_rows: int,
    positions: list[int],
) -> Table:
    """These rows of `relation`, and more for sparse columns. `row_number` is SQL, from 0."""
    description = connection.sql(f"FROM {relation}")
    headers, types = description.columns, [str(each) for each in description.types]
    limits.check(len(headers), limits.COLUMNS, "columns")
    aliases = ", ".join(f"c{index}" for index in range(len(headers)))
    source = f"(SELECT *, {row_number} AS n FROM {relation} AS t({aliases}))"
    cells = ", ".join(_cell(f"c{index}", type_) for index, type_ in enumerate(types))

    def fetch(wanted: Iterable[int]) -> dict[int, list[Any]]:
        chosen = f"WHERE n IN ({', '.join(map(str, wanted))})" if len(positions) < n_rows else ""
        found = connection.execute(f"SELECT n, {cells} FROM {source} {chosen}").fetchall()
        return {number: values for number, *values in found}

    def text(rows: dict[int, list[Any]]) -> list[list[str]]:
        columns = zip(*(rows[number] for number in sorted(rows)), strict=True)
        return list(map(column_text, columns)) or [[] for _ in headers]

    rows = fetch(positions)
    columns = text(rows)
    if len(positions) == n_rows:
        return Table(name, columns, headers)
    if sparse := [index for index, column in enumerate(columns) if is_sparse(column)]:
        share = sparse_share(len(sparse), len(positions))
        picks = ", ".join(
            f"arg_min(n, CASE WHEN c{index}::VARCHAR NOT IN ('', 'nan') THEN hash(n) END, {share})"
            for index in sparse
        )
        [found] = connection.execute(f"SELECT {picks} FROM {source}").fetchall()
        if extra := {number for numbers in found for number in numbers or ()} - rows.keys():
            columns = text(rows | fetch(extra))
    return Table(name, columns, headers, sampled=True, source_rows=n_rows)


def _cell(column: str, type_: str) -> str:
    if type_ == "FLOAT":
        return f"{column}::VARCHAR::DOUBLE"  # 0.1, not 0.10000000149.
    if type_ in ("DOUBLE", "BLOB", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP_MS", "TIMESTAMP_S"):
        return column
    is_nested = type_.endswith("]") or type_.startswith(("STRUCT", "MAP"))
    return f"to_json({column})::VARCHAR" if is_nested else f"{column}::VARCHAR"
