"""A database by URL, whose tables are shared out among the workers."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from watchog.errors import OnError, UsageError, WatchogError, reporting
from watchog.io import ReadOptions
from watchog.io.databases import Database, TableName, database_name, open_database
from watchog.scan.items import Item
from watchog.scan.sources.base import Source, Unreachable
from watchog.table import Table

_TABLE_SIZE = 2_000_000
"""A query takes about as long as reading a file of this size."""


class DatabaseTables(Source):
    def __init__(self, text: str) -> None:
        try:
            super().__init__(text, database_name(text))
        except WatchogError as error:
            raise UsageError(str(error)) from None
        self._database: Database | None = None

    def items(self, options: ReadOptions, on_error: OnError) -> Iterator[Item]:
        with reporting(self.key, on_error), closing(open_database(self.text, options)) as database:
            for id_, schema, name in database.list_tables():
                key = f"{self.key}#{schema!r}.{name!r}"
                yield Item(key, self.key, id_, None, _TABLE_SIZE, [schema, name])

    @contextmanager
    def open(
        self, item: Item, options: ReadOptions, on_progress: Callable[[], None]
    ) -> Iterator[Table]:
        try:
            with reporting(item.name, None):
                self._database = self._database or open_database(self.text, options)
                table = self._database.read_table(TableName(item.name, *item.detail))
        except WatchogError as error:
            raise Unreachable(str(error)) from None
        yield table
