"""What a scan knows, in one SQLite file. Every other file in its folder is made from this one."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from watchog.catalogue.entries import Entry, entry_of
from watchog.errors import WatchogError
from watchog.io.sources import Item
from watchog.model.task import Label
from watchog.scan.work import Outcome, Result

PART_ITEMS = 1000
"""An item's results always go to the same part, so that no moment finds them in two."""

_PAGE_ITEMS = 1000

# Names and messages are stored as JSON, since a file's name need not be valid Unicode.
_FORMAT_1 = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    item TEXT NOT NULL,
    stamp TEXT,
    is_done INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE results (
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    table_id TEXT NOT NULL,
    line TEXT NOT NULL,
    samples TEXT,
    dialect TEXT
);
CREATE INDEX results_by_item ON results (item);
CREATE TABLE errors (
    item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    messages TEXT NOT NULL
);
CREATE TABLE parts (number INTEGER PRIMARY KEY, written_bytes INTEGER)
"""
_FORMAT_2 = """
CREATE TABLE unread (
    item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    reasons TEXT NOT NULL
)
"""
_FORMAT_3 = """
ALTER TABLE results ADD COLUMN facts TEXT;
ALTER TABLE results ADD COLUMN sketch BLOB
"""
_MIGRATIONS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
"""Each makes its format of the one before."""
FORMAT_VERSION = len(_MIGRATIONS)

_IS_CURRENT = "(is_done AND key IN (SELECT key FROM listed))"
_NO_END = 1 << 62


class State:
    """Changes last from `commit` on. Until `close`, no other process can open the file."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=0.5)
        try:
            self._prepare(path)
        except BaseException:
            self.close()
            raise

    def _prepare(self, path: Path) -> None:
        # Sample values that are no longer wanted must not linger in free pages.
        for pragma in ("locking_mode = EXCLUSIVE", "foreign_keys = ON", "secure_delete = ON"):
            self._db.execute(f"PRAGMA {pragma}")
        self._db.execute("BEGIN EXCLUSIVE")
        version = self._value("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise WatchogError(
                f"The scan in {path.parent} is from a newer Watchog (format {version}): "
                "upgrade to use it."
            )
        for number, migration in enumerate(_MIGRATIONS[version:], start=version + 1):
            for statement in [*migration.split(";"), f"PRAGMA user_version = {number}"]:
                self._db.execute(statement)
        self._db.execute("CREATE TEMP TABLE listed (key TEXT UNIQUE, item TEXT, stamp TEXT)")
        self._db.execute("CREATE TEMP TABLE passed_over (key TEXT UNIQUE, reasons TEXT)")
        self._db.execute("CREATE TEMP TABLE waiting (id INTEGER PRIMARY KEY)")
        self.commit()

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def fact(self, name: str) -> Any:
        return json.loads(self._value("SELECT value FROM facts WHERE name = ?", name) or "null")

    def set_fact(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def take_listing(self, items: Iterable[Item], settings: str) -> int:
        """Note what the sources hold now, and return how many items there are to be read."""
        for item in items:
            if item.passed_over:
                row = json.dumps(item.key), json.dumps([[item.name, item.passed_over]])
                self._db.execute("INSERT OR IGNORE INTO passed_over VALUES (?, ?)", row)
            else:
                stamp = item.stamp and ascii((settings, item.name, item.stamp, item.is_guess))
                self._db.execute(
                    "INSERT OR IGNORE INTO listed VALUES (?, ?, ?)",
                    (json.dumps(item.key), json.dumps(item), stamp),
                )
        self._db.execute("DELETE FROM passed_over WHERE key IN (SELECT key FROM listed)")
        self._db.execute(
            """INSERT INTO items (key, item, stamp) SELECT * FROM listed WHERE true ORDER BY rowid
            ON CONFLICT (key) DO UPDATE SET item = excluded.item, stamp = excluded.stamp,
                is_done = is_done AND ifnull(stamp = excluded.stamp, false)
            WHERE item != excluded.item OR ifnull(stamp != excluded.stamp, true)"""
        )
        return int(self._value("SELECT count(*) FROM listed"))

    def unlisted(self) -> Iterator[Item]:
        return self._items("key NOT IN (SELECT key FROM listed)")

    def queue(self) -> int:
        """Settle what this scan is to read, and return how many items that is."""
        query = "SELECT id FROM items JOIN listed USING (key) WHERE NOT is_done"
        return self._db.execute(f"INSERT INTO waiting {query}").rowcount

    def to_do(self) -> Iterator[Item]:
        return self._items("id + 0 IN waiting")

    def first_waiting(self) -> int:
        """The results of the items with lower ids will not change in this scan."""
        return int(self._value("SELECT min(id) FROM waiting") or _NO_END)

    def count_tables(self) -> int:
        return int(self._value("SELECT count(*) FROM results"))

    def redo_tables(self, is_stale: Callable[[str], bool]) -> None:
        """Put back to do each item that holds a table whose id this picks."""
        rows = self._db.execute("SELECT item, table_id FROM results")
        stale = [(item,) for item, table_id in rows if is_stale(json.loads(table_id))]
        self._db.executemany("UPDATE items SET is_done = 0 WHERE id = ?", stale)

    def forget_samples(self) -> None:
        self._db.execute("UPDATE results SET samples = NULL WHERE samples IS NOT NULL")

    def drop(self, item: Item) -> None:
        id_ = self._id(item.key)
        self._db.execute("DELETE FROM items WHERE id = ?", (id_,))
        self._note_change(id_)

    def record(self, outcome: Outcome, stays: Callable[[str], bool]) -> None:
        """`stays` says which of the item's earlier tables to keep, though they did not come now."""
        db, id_ = self._db, self._id(outcome.item.key)
        db.execute("UPDATE items SET is_done = ? WHERE id = ?", (outcome.is_final, id_))
        db.execute("DELETE FROM waiting WHERE id = ?", (id_,))
        old = db.execute("SELECT * FROM results WHERE item = ? ORDER BY rowid", (id_,)).fetchall()
        new = [(id_, json.dumps(result.id), *result[1:]) for result in outcome.results]
        # An id starts with the item's name, which changes with the way that its path is typed.
        fresh = {row[1] for row in new} | {part for row in new if (part := _part(row[1]))}
        new += [
            row
            for row in old
            if fresh.isdisjoint([row[1], _part(row[1])]) and stays(json.loads(row[1]))
        ]
        if new != old:
            db.execute("DELETE FROM results WHERE item = ?", (id_,))
            db.executemany(f"INSERT INTO results VALUES (?{', ?' * len(Result._fields)})", new)
            self._note_change(id_)
        for table, notes in (("errors", outcome.errors), ("unread", outcome.unread)):
            if notes:
                db.execute(f"REPLACE INTO {table} VALUES (?, ?)", (id_, json.dumps(notes)))
            else:
                db.execute(f"DELETE FROM {table} WHERE item = ?", (id_,))

    def tables(
        self, types: dict[str, Label], start: int = 0, stop: int = _NO_END
    ) -> Iterator[tuple[Entry, bytes | None]]:
        """Each table of the items in this range of ids, with its encrypted sketch."""
        query = f"""SELECT {_IS_CURRENT}, sketch, items.item, line, facts, samples, dialect
            FROM results JOIN items ON id = results.item
            WHERE results.item >= ? AND results.item < ? ORDER BY results.item, results.rowid"""
        for is_current, sketch, *row in self._db.execute(query, (start, stop)):
            (key, _, name, *_), line, facts, samples, dialect = (x and json.loads(x) for x in row)
            place = {"source": name, "location": key, "is_current": bool(is_current)}
            details = {"samples": samples, "dialect": dialect}
            yield entry_of(line, types, (facts or {}) | place | details), sketch

    def not_current(self) -> Iterator[tuple[int]]:
        """The ids of the items that this scan did not list, or did not read to their end."""
        return self._db.execute(f"SELECT id FROM items WHERE NOT {_IS_CURRENT} ORDER BY id")

    def count_read(self) -> int:
        return int(self._value("SELECT count(DISTINCT item) FROM results"))

    def errors(self) -> Iterator[tuple[str, str]]:
        """The name of each item that failed, with each of its messages."""
        query = "SELECT items.item, messages FROM errors JOIN items ON id = errors.item ORDER BY id"
        for item, messages in self._db.execute(query):
            name = Item(*json.loads(item)).name
            yield from ((name, message) for message in json.loads(messages))

    def unread(self) -> Iterator[tuple[str, str]]:
        """The name of everything that was passed over, with the reason."""
        query = "SELECT reasons FROM unread UNION ALL SELECT reasons FROM passed_over"
        for (reasons,) in self._db.execute(query):
            yield from json.loads(reasons)

    def parts(self) -> dict[int, int | None]:
        """The size of each part's file, or None where that file is out of date."""
        return dict(self._db.execute("SELECT * FROM parts"))

    def lines_of(self, part: int) -> Iterator[str]:
        query = "SELECT line FROM results WHERE item >= ? AND item < ? ORDER BY item, rowid"
        bounds = part * PART_ITEMS, (part + 1) * PART_ITEMS
        return (line for (line,) in self._db.execute(query, bounds))

    def note_written(self, part: int, size: int | None) -> None:
        self._db.execute("REPLACE INTO parts VALUES (?, ?)", (part, size))

    def _note_change(self, item_id: int) -> None:
        self.note_written(item_id // PART_ITEMS, None)
        self._db.execute("DELETE FROM facts WHERE name = 'catalogue'")

    def _items(self, condition: str) -> Iterator[Item]:
        """A page at a time, since the caller changes the table in between."""
        query = f"SELECT id, item FROM items NOT INDEXED WHERE id > ? AND {condition} ORDER BY id"
        last = 0
        while page := self._db.execute(f"{query} LIMIT {_PAGE_ITEMS}", (last,)).fetchall():
            last = page[-1][0]
            yield from (Item(*json.loads(item)) for _, item in page)

    def _id(self, key: str) -> int:
        return int(self._value("SELECT id FROM items WHERE key = ?", json.dumps(key)))

    def _value(self, query: str, *parameters: object) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row and row[0]


def _part(table_id: str) -> str:
    return table_id.partition("#")[2]
