"""A scratch DuckDB database, for joins that do not fit in memory."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb

from watchog.errors import WatchogError, first_line
from watchog.io.formats.records import parse_records, to_record
from watchog.table import Table

MEMORY_LIMIT = "2GB"
"""Past this, DuckDB spills tables and joins to the temporary folder."""


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.connection = duckdb.connect(
            config={
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": str(folder / "spilled"),
                "autoinstall_known_extensions": False,
            }
        )
        self.run("SET enable_progress_bar = false; SET preserve_insertion_order = false")

    def run(self, sql: str, *parameters: object) -> None:
        self.connection.execute(sql, parameters)

    def rows(self, sql: str) -> Iterator[tuple[Any, ...]]:
        cursor = self.connection.cursor().execute(sql)
        while batch := cursor.fetchmany(2048):
            yield from batch

    def load(self, name: str, rows: Iterable[Sequence[str]], /, **columns: str) -> None:
        """Make a table from rows whose fields hold no tab or line break."""
        path = self.folder / f"{name}.tsv"
        with open(path, "w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines("\t".join(row) + "\n" for row in rows)
        self.run(
            f"""CREATE OR REPLACE TABLE {name} AS FROM read_csv(?, columns = ?, delim = '\t',
                quote = '', escape = '', header = false, auto_detect = false)""",
            str(path),
            columns,
        )
        path.unlink()

    def spool(
        self,
        tables: Iterable[Table],
        name: str,
        rows_of: Callable[[Table], Iterable[Sequence[str]]],
        /,
        **columns: str,
    ) -> None:
        """Put tables aside on disk, and load the rows of each after its number, `t`."""

        def rows() -> Iterator[Sequence[str]]:
            with open(self.folder / f"{name}.jsonl", "w", encoding="ascii") as file:
                for number, table in enumerate(tables):
                    file.write(json.dumps(to_record(table)) + "\n")
                    first = str(number)
                    yield from ((first, *row) for row in rows_of(table))

        self.load(name, rows(), t="INT", **columns)

    def unspool(self, name: str, sql: str) -> Iterator[tuple[Table, list[tuple[Any, ...]]]]:
        """The spooled tables in order, each with its rows of a query that is ordered by `t`."""
        groups = groupby(self.rows(sql), key=lambda row: row[0])
        next_number, rows = next(groups, (None, iter(())))
        with open(self.folder / f"{name}.jsonl", "rb") as lines:
            for number, table in enumerate(parse_records(lines, name)):
                if number == next_number:
                    yield table, [row[1:] for row in rows]
                    next_number, rows = next(groups, (None, iter(())))
                else:
                    yield table, []


@contextmanager
def scratch_database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="watchog-") as folder:
        database = Database(Path(folder))
        with database.connection:
            try:
                yield database
            except (
                duckdb.IOException,
                duckdb.OutOfMemoryException,
                duckdb.InvalidInputException,
            ) as error:
                raise WatchogError(f"The join in {folder} failed: {first_line(error)}") from error
