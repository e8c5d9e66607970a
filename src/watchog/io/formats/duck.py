"""Sampling typed data inside DuckDB, which returns only the chosen rows."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import duckdb

from watchog.io import limits
from watchog.io.nested import values_table
from watchog.io.sampling import is_sparse, sparse_share
from watchog.io.values import cell_text
from watchog.table import Table

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    # Memory grows with threads, and nothing may be spilled beside the user's files.
    "threads": 2,
    "temp_directory": "",
}
_NESTED = ("struct", "list", "array", "map")
_AS_PYTHON = ("double", "blob", "timestamp", "timestamp_ns", "timestamp_ms", "timestamp_s")


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=SETTINGS)
    connection.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false;"
        "SET enable_external_file_cache = false"
    )
    return connection


def shared_cursor() -> duckdb.DuckDBPyConnection:
    """A cursor on this process's one connection, since connecting outlasts reading a small file."""
    cursor = _shared_connection(os.getpid()).cursor()
    return cursor.execute("SET enable_progress_bar = false")


@cache
def _shared_connection(_process: int) -> duckdb.DuckDBPyConnection:
    return connect()


def quote(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark


class Relation:
    """A table, view or file in DuckDB. `row_number` is SQL that numbers its rows from 0."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        sql: str,
        row_number: str = "row_number() OVER () - 1",
    ) -> None:
        self._connection = connection
        described = connection.sql(f"FROM {sql}")
        self.headers, self._types = described.columns, described.types
        limits.check(len(self.headers), limits.COLUMNS, "columns")
        aliases = ", ".join(f"c{index}" for index in range(len(self.headers)))
        self._source = f"(SELECT *, {row_number} AS n FROM {sql} AS t({aliases}))"
        self._cells = [_cell(f"c{index}", type_.id) for index, type_ in enumerate(self._types)]

    def sample(self, table: Table, n_rows: int, positions: list[int]) -> Table:
        """`table`, with the rows at these positions, and more for the sake of sparse columns."""
        if len(positions) == n_rows:
            return self.fill(table, self.fetch("true"), 0)
        rows = self.fetch(_among(positions))
        if sparse := self._sparse(rows):
            share = sparse_share(len(sparse), len(positions))
            picks = ", ".join(
                f"arg_min(n, CASE WHEN {_is_filled(index)} THEN hash(n) END, {share})"
                for index in sparse
            )
            [found] = self._connection.execute(f"SELECT {picks} FROM {self._source}").fetchall()
            if extra := {number for numbers in found for number in numbers or ()} - rows.keys():
                rows |= self.fetch(_among(extra))
        return self.fill(replace(table, sampled=True, source_rows=n_rows), rows, len(positions))

    def fetch(self, condition: str) -> dict[int, list[Any]]:
        """The values of the rows that meet a condition on their number `n`, by that number."""
        query = f"SELECT n, {', '.join(self._cells)} FROM {self._source} WHERE {condition}"
        return {number: values for number, *values in self._connection.execute(query).fetchall()}

    def add_lone_values(self, rows: dict[int, list[Any]]) -> None:
        """Give sparse columns their first values, without the cost of the rest of those rows."""
        for index in self._sparse(rows):
            query = f"SELECT n, {self._cells[index]} FROM {self._source} WHERE {_is_filled(index)}"
            for number, value in self._connection.execute(f"{query} LIMIT 32").fetchall():
                rows.setdefault(number, [None] * len(self.headers))[index] = value

    def fill(self, table: Table, rows: dict[int, list[Any]], size: int) -> Table:
        ordered = [rows[number] for number in sorted(rows)]
        columns = [[row[index] for row in ordered] for index in range(len(self.headers))]
        nested_types: dict[str, str] = {}
        for header, type_, values in zip(self.headers, self._types, columns, strict=True):
            if type_.id in _NESTED:
                values[:] = [value and json.loads(value) for value in values]
                nested_types.update(_leaf_types(header, type_))
        table = replace(table, headers=self.headers, declared_types=list(map(str, self._types)))
        return values_table(table, columns, size, nested_types)

    def _sparse(self, rows: dict[int, list[Any]]) -> list[int]:
        columns = zip(*rows.values(), strict=True)
        return [index for index, values in enumerate(columns) if is_sparse(map(cell_text, values))]


def _among(positions: Iterable[int]) -> str:
    return f"n IN ({', '.join(map(str, positions))})"


def _is_filled(index: int) -> str:
    return f"c{index}::VARCHAR NOT IN ('', 'nan', '[]', '{{}}')"


def _cell(column: str, type_id: str) -> str:
    if type_id == "float":
        return f"{column}::VARCHAR::DOUBLE"  # 0.1, not 0.10000000149.
    if type_id in _NESTED:
        return f"to_json({column})::VARCHAR"
    return column if type_id in _AS_PYTHON else f"{column}::VARCHAR"


def _leaf_types(path: str, type_: Any) -> Iterator[tuple[str, str]]:
    if type_.id == "struct":
        for name, field in type_.children:
            yield from _leaf_types(f"{path}.{name}", field)
    elif type_.id in ("list", "array"):
        yield from _leaf_types(f"{path}[]", type_.children[0][1])
    else:
        yield path, str(type_)
