"""A scratch DuckDB database, for joins of tables with a graph that do not fit in memory."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from watchog.errors import WatchogError, first_line
from watchog.output import DRAFT_LOCK, DRAFT_PREFIX, remove_abandoned_drafts
from watchog.table import Table

# Workers import this module for `Batch`, and start sooner without DuckDB.
if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEGABYTES = 400
"""Past this much memory, DuckDB keeps tables and joins in the temporary folder."""
MOST_MEGABYTES = 6400
MOST_THREADS = 2
"""Each thread needs a share of the memory that it cannot put on disk."""
PART_ROWS = 4_000_000
"""About as many rows as DuckDB can group in `MEGABYTES`."""
_MOST_PARTS = 32
"""Each part reads all the rows, so without a limit the time would grow with their square."""
BATCH_CELLS = 25_000

type Row = tuple[Any, ...]


class Database:
    def __init__(self, folder: Path) -> None:
        import duckdb

        self.folder, self._megabytes = folder, MEGABYTES
        self.connection = duckdb.connect(
            config={
                "memory_limit": f"{MEGABYTES}MB",
                "threads": min(MOST_THREADS, os.process_cpu_count() or 1),
                "temp_directory": str(folder / "spilled"),
                "autoinstall_known_extensions": False,
                "preserve_insertion_order": False,
            }
        )
        self.run("SET enable_progress_bar = false")

    def run(self, sql: str) -> None:
        for statement in self.connection.extract_statements(sql):
            self._execute(self.connection, statement.query)

    def rows(self, sql: str) -> Iterator[Row]:
        cursor = self._execute(self.connection.cursor(), sql)
        while batch := cursor.fetchmany(2048):
            yield from batch

    def group(self, name: str, rows: str, key: str, select: str) -> None:
        """Make the table `name` of `select`, which groups `part`: some of the query `rows`.

        Rows with the same `key` are in the same part. DuckDB puts too little of a large grouping
        on disk to do them all at once.
        """
        self.run(f"CREATE TABLE ungrouped AS {rows}")
        ((n_rows,),) = self.rows("SELECT count(*) FROM ungrouped")
        n_parts = min(n_rows // PART_ROWS + 1, _MOST_PARTS)
        for part in range(n_parts):
            into = f"INSERT INTO {name}" if part else f"CREATE OR REPLACE TABLE {name} AS"
            chosen = f"FROM ungrouped WHERE hash({key}) % {n_parts} = {part}"
            self.run(f"{into} WITH part AS NOT MATERIALIZED ({chosen}) {select}")
        self.run("DROP TABLE ungrouped")

    def distinct(self, name: str, rows: str) -> None:
        """Make the table `name` of the distinct rows of a query that has the field `entity`."""
        self.group(name, rows, "entity", "SELECT DISTINCT * FROM part")

    def _execute(self, cursor: DuckDBPyConnection, sql: str) -> DuckDBPyConnection:
        """Not all of a join can go to disk. More memory is better than losing hours of work."""
        from duckdb import OutOfMemoryException

        while True:
            try:
                # Passing parameters would have DuckDB import pandas.
                return cursor.execute(sql)
            except OutOfMemoryException:
                self._megabytes += self._megabytes // 2
                if self._megabytes > MOST_MEGABYTES:
                    raise
                cursor.execute(f"SET memory_limit = '{self._megabytes}MB'")

    @contextmanager
    def loading(self, name: str, /, **columns: str) -> Iterator[IO[bytes]]:
        """Yield a file for lines of fields between tabs, then make it the table `name`."""
        path = self.folder / f"{name}.tsv"
        with open(path, "wb") as file:
            yield file
        self.run(
            f"""CREATE OR REPLACE TABLE {name} AS FROM read_csv({literal(str(path))},
                columns = {columns}, delim = '\t', new_line = '\\n', quote = '', escape = '',
                header = false, auto_detect = false, buffer_size = 4_000_000)"""
        )
        path.unlink()

    def load(self, name: str, rows: Iterable[Sequence[str]], /, **columns: str) -> None:
        with self.loading(name, **columns) as file:
            file.writelines(("\t".join(row) + "\n").encode(errors="replace") for row in rows)

    def spool(
        self,
        tables: Iterable[Table],
        name: str,
        lines_of: Callable[[Table], Iterable[str]],
        /,
        **columns: str,
    ) -> Spool:
        """Put tables aside on disk, and load the lines of each after its number, `t`."""
        spool = Spool(self, self.folder / f"{name}.pickle")
        with self.loading(name, t="INT", **columns) as file, open(spool.path, "wb") as aside:
            for batch in _in_batches(tables):
                pickle.dump((len(batch), _pickled(batch)), aside)
                for table in batch:
                    start = f"{spool.n_tables}\t"
                    if lines := f"\n{start}".join(lines_of(table)):
                        file.write(f"{start}{lines}\n".encode(errors="replace"))
                    spool.n_tables += 1
        return spool


@dataclass(frozen=True)
class Batch:
    """Tables, each with its rows of a query. They stay pickled on their way to a worker."""

    pickled: bytes
    rows: list[list[Row]]

    def __iter__(self) -> Iterator[tuple[Table, list[Row]]]:
        return zip(pickle.loads(self.pickled), self.rows, strict=True)


@dataclass
class Spool:
    database: Database
    path: Path
    n_tables: int = 0

    def batches(self, sql: str) -> Iterator[Batch]:
        """The tables in order, with the rows of a query that is ordered by its first field, `t`."""
        rows, first = self.database.rows(sql), 0
        row = next(rows, None)
        with open(self.path, "rb") as aside:
            while first < self.n_tables:
                size, pickled = pickle.load(aside)
                batch = Batch(pickled, [[] for _ in range(size)])
                while row and row[0] < first + size:
                    batch.rows[row[0] - first].append(row[1:])
                    row = next(rows, None)
                yield batch
                first += size


def _in_batches(tables: Iterable[Table]) -> Iterator[list[Table]]:
    batch, n_cells = [], 0
    for table in tables:
        batch.append(table)
        n_cells += 10 + sum(map(len, table.columns))
        if n_cells >= BATCH_CELLS:
            yield batch
            batch, n_cells = [], 0
    if batch:
        yield batch


def _pickled(tables: list[Table]) -> bytes:
    pickler = pickle.Pickler(file := BytesIO())
    pickler.fast = True  # Tables hold no cycles, and looking for repeats takes most of the time.
    pickler.dump(tables)
    return file.getvalue()


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@contextmanager
def scratch_database() -> Iterator[Database]:
    """Its folder is locked as a draft's is, so a later run removes what a killed one leaves."""
    import duckdb
    from filelock import FileLock

    remove_abandoned_drafts(Path(tempfile.gettempdir()))
    with (
        tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX) as folder,
        FileLock(Path(folder, DRAFT_LOCK)),
    ):
        database = Database(Path(folder))
        with database.connection:
            try:
                yield database
            except (
                OSError,
                duckdb.IOException,
                duckdb.OutOfMemoryException,
                duckdb.InvalidInputException,
            ) as error:
                raise WatchogError(f"The join in {folder} failed: {first_line(error)}") from error
