"""SQLite files."""

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby, islice
from pathlib import Path

from watchog.errors import Unreadable, first_line
from watchog.io.databases.base import (
    LONGEST_CELL,
    Column,
    Database,
    Key,
    TableName,
    failure_on_rows,
)
from watchog.io.options import ReadOptions
from watchog.io.sampling import spread
from watchog.table import Table

_SAMPLED_ROWS = 50_000
_N_RUNS = 50
# Multiplying by the golden ratio of a prime scatters row ids evenly, and with no short period.
_PRIME, _GOLDEN = 1_000_003, 618_036
# Shadow tables hold the index of a virtual table, such as a full-text one.
_TABLES = """SELECT name, type, wr FROM pragma_table_list
    WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite~_%' ESCAPE '~'"""


class SQLiteFile(Database):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        self._default_schema, self._held = "main", ExitStack()
        with self._guarded():
            connection = sqlite3.connect(
                self._uri(path.resolve()), uri=True, check_same_thread=False
            )
        self._connection = self._held.enter_context(closing(connection))
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.set_progress_handler(self._is_late, 100_000)

    def read_table(self, table: TableName) -> Table:
        with self._guarded():
            query = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1"
            columns = [Column(*row) for row in self._connection.execute(query, [table.name])]
            if not columns:
                raise Unreadable("it is gone")
            described = self._described(table, columns, self._keys(table.name))
            try:
                return self._sample(described)
            except sqlite3.Error as error:
                raise self._too_slow() if self._is_late() else failure_on_rows(error) from None

    def close(self) -> None:
        self._held.close()

    def _uri(self, path: Path) -> str:
        """Even a read-only connection makes a write-ahead log and its index, if either is gone."""
        log = Path(f"{path}-wal")
        with open(path, "rb") as file:
            if file.read(20)[18:] != b"\2\2" or (log.exists() and Path(f"{path}-shm").exists()):
                return f"{file_uri(path)}?mode=ro"
        if not log.exists():
            return f"{file_uri(path)}?immutable=1"
        folder = Path(self._held.enter_context(tempfile.TemporaryDirectory(prefix="watchog-")))
        for each in (path, log):
            shutil.copyfile(each, folder / each.name)
        return f"{file_uri(folder / path.name)}?mode=ro"

    @cached_property
    def _tables(self) -> dict[str, tuple[str, str, int]]:
        """By their names in lower case, since a foreign key may spell one in any."""
        return {row[0].lower(): row for row in self._connection.execute(_TABLES)}

    def _catalogue(self) -> list[tuple[str, str]]:
        with self._guarded():
            return [("main", name) for name, _, _ in self._tables.values()]

    def _keys(self, name: str) -> Iterator[Key]:
        def places(table: str) -> list[tuple[str, int]]:
            query = "SELECT name, pk FROM pragma_table_xinfo(?) ORDER BY pk"
            return self._connection.execute(query, [table]).fetchall()

        yield Key([column for column, place in places(name) if place])
        query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'
        parts = self._connection.execute(query, [name]).fetchall()
        for (_, target), rows in groupby(parts, lambda row: row[:2]):
            own, named = zip(*(row[2:] for row in rows), strict=True)
            if target.lower() in self._tables:
                columns = places(target)
                spelt = {column.lower(): column for column, _ in columns}
                # A key that names no columns refers to the primary key.
                to_columns = [spelt.get(each.lower(), each) for each in named if each]
                to_columns = to_columns or [column for column, place in columns if place]
                yield Key(own, "main", self._tables[target.lower()][0], to_columns)

    def _sample(self, table: Table) -> Table:
        cut = f"iif(length({{0}}) > {LONGEST_CELL}, substr({{0}}, 1, {LONGEST_CELL}), {{0}})"
        cells = ", ".join(cut.format(_quote(header)) for header in table.headers or [])
        query, run = f"SELECT {cells} FROM {_quote(table.name)}", self._connection.execute
        _, kind, lacks_row_ids = self._tables[table.name.lower()]
        limit = self._row_limit(table)
        if kind == "view" or not limit:
            return self._filled(table, run(f"{query} LIMIT {limit or -1}").fetchmany)
        [n_rows] = run(f"SELECT count(*) FROM {_quote(table.name)}").fetchone()
        if n_rows <= (wanted := min(_SAMPLED_ROWS, limit // 2)):
            return self._filled(table, run(query).fetchmany)
        if lacks_row_ids:
            length = max(wanted // _N_RUNS, 1)
            starts = [number * length for number in spread(n_rows // length - 1, _N_RUNS)]
            starts.append(n_rows - length)
            rows = chain.from_iterable(run(f"{query} LIMIT {length} OFFSET {x}") for x in starts)
            found = self._filled(table, lambda count: list(islice(rows, count)))
        else:
            chosen = f"abs(_rowid_ % {_PRIME}) * {_GOLDEN} % {_PRIME} < {_PRIME * wanted // n_rows}"
            found = self._filled(table, run(f"{query} WHERE {chosen}").fetchmany)
        return replace(found, sampled=True, source_rows=n_rows)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        self._start_clock()
        try:
            yield
        except sqlite3.Error as error:
            raise self._too_slow() if self._is_late() else Unreadable(first_line(error)) from None


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_uri(path: Path) -> str:
    """SQLite takes no host in a URI, so a Windows share is written as `file:////host/share`."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())
