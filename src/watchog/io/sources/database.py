"""A database by URL. Each table is an item, so that workers can share them out."""

from collections.abc import Iterator

from watchog.errors import NotRead, OnError, UsageError, WatchogError, reporting
from watchog.io.databases import Database, TableName, database_name, open_database
from watchog.io.options import ReadOptions
from watchog.io.sources.base import Item, Location, Report, Unreachable
from watchog.table import Table

_TABLE_SIZE = 500_000
"""A query takes about as long as reading a file of this size."""


class DatabaseTables(Location):
    is_database = True

    def __init__(self, text: str) -> None:
        super().__init__(text, database_name(text))
        self._database: Database | None = None

    def items(self, options: ReadOptions, on_error: OnError) -> Iterator[Item]:
        self._unlisted = [self.key]
        with reporting(self.key, on_error):
            for id_, schema, name in self._open(options).list_tables():
                key = f"{self.key}#{schema!r}.{name!r}"
                yield Item(key, self.key, id_, None, _TABLE_SIZE, [schema, name])
            self._unlisted = []

    def read(self, item: Item, options: ReadOptions, on_error: Report) -> Iterator[Table]:
        with reporting(item.name, on_error):
            try:
                with reporting(item.name, None):
                    table = self._open(options).read_table(TableName(item.name, *item.detail))
            except NotRead, UsageError:
                raise
            except WatchogError as error:
                raise Unreachable(str(error)) from None
            yield table

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _open(self, options: ReadOptions) -> Database:
        self._database = self._database or open_database(self.text, options)
        return self._database
