"""SQLite and DuckDB files, and servers by SQLAlchemy URL."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from watchog.errors import OnError, Unreadable, reporting
from watchog.io.databases.base import Database, TableName
from watchog.io.options import ReadOptions
from watchog.table import Table

__all__ = ["Database", "TableName", "database_name", "open_database", "read_database"]


def read_database(
    source: str | Path,
    options: ReadOptions | None = None,
    *,
    name: str | None = None,
    on_error: OnError = None,
) -> Iterator[Table]:
    """Each table and view of a database, given as a URL or as the `Path` of a file."""
    with reporting("a database", on_error):
        name = name or database_name(source)
        with reporting(name, on_error), closing(open_database(source, options, name=name)) as db:
            for table in db.list_tables():
                with reporting(table.id, on_error):
                    yield db.read_table(table)


def database_name(source: str | Path) -> str:
    """A name that is safe to show: it holds no password."""
    if isinstance(source, Path):
        return str(source)
    from watchog.io.databases.sql import parse_url, public_name

    return public_name(parse_url(source))


def open_database(
    source: str | Path, options: ReadOptions | None = None, *, name: str | None = None
) -> Database:
    """A database whose tables can be listed, and read one by one. Close it afterwards."""
    options, name = options or ReadOptions(), name or database_name(source)
    if isinstance(source, Path):
        return _open_file(source, name, options)
    from watchog.io.databases.mysql import MySQL
    from watchog.io.databases.postgresql import PostgreSQL
    from watchog.io.databases.sql import SQLDatabase, parse_url

    url = parse_url(source)
    backend = url.get_backend_name()
    if backend in ("sqlite", "duckdb"):
        # Opened as a file, since these drivers would create one that is missing.
        if not url.database:
            raise Unreadable("it names no file")
        return _open_file(Path(url.database.removeprefix("file:")), name, options)
    kinds = {"postgresql": PostgreSQL, "mysql": MySQL, "mariadb": MySQL}
    return kinds.get(backend, SQLDatabase)(url, name, options)


def _open_file(path: Path, name: str, options: ReadOptions) -> Database:
    with open(path, "rb") as file:
        is_sqlite = file.read(6) == b"SQLite"
    if is_sqlite:
        from watchog.io.databases.sqlite import SQLiteFile

        return SQLiteFile(path, name, options)
    from watchog.io.databases.duckdb_file import DuckDBFile

    return DuckDBFile(path, name, options)
