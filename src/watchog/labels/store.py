"""The label store: one SQLite file, to which each step of a review is committed as it is taken.

Steps are only ever added, or the last one removed. What they come to is worked out on reading.
"""

import hashlib
import json
import math
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import compress, count, islice
from pathlib import Path
from weakref import WeakKeyDictionary

from watchog.errors import WatchogError
from watchog.io.databases.sqlite import file_uri
from watchog.io.formats.records import from_record, to_record
from watchog.io.label_files import STORE_APPLICATION_ID, is_label_store
from watchog.labels.answers import (
    Answer,
    Definition,
    Rename,
    Snapshot,
    Step,
    replay,
    with_labels,
)
from watchog.labels.corrections import Corrections
from watchog.labels.matching import header_names
from watchog.model.task import Label
from watchog.table import Table

_ROWS_KEPT, _VALUES_KEPT = 200, 10

_FORMAT_1 = f"""
PRAGMA application_id = {int.from_bytes(STORE_APPLICATION_ID)};
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    taken_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE snapshots (
    digest TEXT PRIMARY KEY,
    paths TEXT NOT NULL,  -- JSON: the file's path from this store's folder, and its absolute one
    record TEXT NOT NULL
);
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    snapshot TEXT NOT NULL REFERENCES snapshots,
    subject INTEGER NOT NULL,
    object INTEGER,  -- NULL for a column's type
    label TEXT  -- NULL for a skipped question
);
CREATE TABLE new_labels (
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    task TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT,
    personal INTEGER NOT NULL
);
"""
_FORMAT_2 = """
ALTER TABLE answers ADD topic TEXT NOT NULL DEFAULT 'label';
ALTER TABLE answers ADD key_snapshot TEXT REFERENCES snapshots;
ALTER TABLE answers ADD join_columns TEXT;  -- JSON: the columns that refer, and the key's
ALTER TABLE answers ADD is_withdrawal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE new_labels ADD parent TEXT;
ALTER TABLE new_labels ADD category TEXT;
CREATE TABLE renames (
    step INTEGER PRIMARY KEY REFERENCES steps ON DELETE CASCADE,
    task TEXT NOT NULL,
    old TEXT NOT NULL,
    new TEXT  -- NULL for a deleted label
);
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(16))));
CREATE INDEX answers_by_snapshot ON answers (snapshot);
CREATE INDEX answers_by_key ON answers (key_snapshot);
"""
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)
"""Each makes its format of the one before."""
FORMAT_VERSION = len(_MIGRATIONS)


class LabelStore:
    """A store of an older format is read as it is, and upgraded when it is first written to."""

    def __init__(self, path: str | Path, *, create: bool = False) -> None:
        self.path = Path(path).resolve()
        self._digests: WeakKeyDictionary[Snapshot, str] = WeakKeyDictionary()
        if create and (not self.path.exists() or self.path.stat().st_size == 0):
            self._create()
        if not is_label_store(self.path):
            raise WatchogError(f"{path} is not a label store made by `watchog review`.")
        with self._connection() as db:
            version = _version(db)
        if version > FORMAT_VERSION:
            raise WatchogError(
                f"The labels in {path} are from a newer Watchog (format {version}): "
                "upgrade to use them."
            )

    def add(
        self,
        answers: Sequence[Answer] = (),
        new_labels: Mapping[str, Label] | None = None,
        *,
        category: str | None = None,
        rename: Rename | None = None,
        withdrawn: Sequence[Answer] = (),
    ) -> Step:
        """Commit one step.

        `new_labels` has, for a task, a label that is made or described anew, and `category` is
        its privacy category.
        """
        definitions = [Definition(*each, category) for each in (new_labels or {}).items()]
        with self._writing() as db:
            insert = "INSERT INTO steps DEFAULT VALUES RETURNING *"
            step, taken_at = db.execute(insert).fetchone()
            rows = [(step, *self._row(x, db), True) for x in withdrawn]
            rows += [(step, *self._row(x, db), False) for x in answers]
            db.executemany("INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            for task, label, _ in definitions:
                facts = label.name, label.description, label.personal, label.parent, category
                db.execute(
                    "INSERT INTO new_labels VALUES (?, ?, ?, ?, ?, ?, ?)", (step, task, *facts)
                )
            if rename:
                db.execute("INSERT INTO renames VALUES (?, ?, ?, ?)", (step, *rename))
        return Step(
            id=step,
            taken_at=taken_at,
            withdrawn=list(withdrawn),
            rename=rename,
            definitions=definitions,
            answers=list(answers),
        )

    def undo(self, step: Step) -> None:
        """Remove the step, with any cells that only it had need of."""
        with self._writing() as db:
            db.execute("DELETE FROM steps WHERE id = ?", [step.id])
            db.execute(
                """DELETE FROM snapshots WHERE NOT EXISTS
                (SELECT 1 FROM answers WHERE snapshot = digest OR key_snapshot = digest)"""
            )

    def read(self) -> Corrections:
        answers, definitions = replay(self.steps())
        new_labels: dict[str, list[Label]] = {}
        for task, label, _ in definitions.values():
            new_labels.setdefault(task, []).append(label)
        categories = {x.label.name: x.category for x in definitions.values() if x.category}
        return Corrections([answer for _, answer in answers], new_labels, categories)

    def steps(self) -> list[Step]:
        """Oldest first."""
        with self._reading() as db:
            snapshots = {
                digest: Snapshot(from_record(json.loads(record)), self._locations(paths))
                for digest, paths, record in db.execute("SELECT * FROM snapshots")
            }
            renames = {step: Rename(*rest) for step, *rest in db.execute("SELECT * FROM renames")}
            steps = {
                id_: Step(id=id_, taken_at=taken_at, rename=renames.get(id_))
                for id_, taken_at in db.execute("SELECT * FROM steps ORDER BY id")
            }
            for row in db.execute("SELECT * FROM answers ORDER BY id"):
                _, step, digest, subject, other, label, topic, key, joined, is_withdrawal = row
                columns = (subject,) if other is None else (subject, other)
                answer = Answer(snapshots[digest], columns, label, topic)
                if key:
                    columns, key_columns = map(tuple, json.loads(joined))
                    answer = answer._replace(columns=columns, key=(snapshots[key], key_columns))
                (steps[step].withdrawn if is_withdrawal else steps[step].answers).append(answer)
            for row in db.execute("SELECT * FROM new_labels"):
                step, task, name, description, personal, parent, category = row
                made = Label(name, description, personal=bool(personal), parent=parent)
                steps[step].definitions.append(Definition(task, made, category))
        self._digests |= {snapshot: digest for digest, snapshot in snapshots.items()}
        return list(steps.values())

    def extent(self) -> tuple[int, int]:
        """How many steps there are, and the last one's id. Any change changes one of them."""
        with self._connection() as db:
            n_steps, last = db.execute("SELECT count(*), ifnull(max(id), 0) FROM steps").fetchone()
        return n_steps, last

    def identity(self) -> str:
        """What tells this store from any other, wherever it is moved."""
        with self._writing() as db:
            return str(db.execute("SELECT id FROM identity").fetchone()[0])

    def _create(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # It will hold samples of the tables' cells.
            self.path.touch(mode=0o600)
        except OSError as error:
            raise WatchogError(f"Cannot write {self.path}: {error.strerror}.") from error
        self.identity()

    def _row(self, answer: Answer, db: sqlite3.Connection) -> tuple[object, ...]:
        own, (subject, *others) = self._keep(answer.snapshot, db), answer.columns
        if answer.key is None:
            return own, subject, next(iter(others), None), answer.label, answer.topic, None, None
        key, joined = self._keep(answer.key[0], db), json.dumps([answer.columns, answer.key[1]])
        return own, subject, None, answer.label, answer.topic, key, joined

    def _keep(self, snapshot: Snapshot, db: sqlite3.Connection) -> str:
        digest = self._digests.get(snapshot)
        if digest and db.execute("SELECT 1 FROM snapshots WHERE digest = ?", [digest]).fetchone():
            return digest
        record = json.dumps(to_record(with_labels(_thinned(snapshot.table), {})))
        paths = json.dumps(
            [path for at in snapshot.locations for path in (self._from_here(at), at)]
        )
        digest = hashlib.sha256((paths + record).encode()).hexdigest()[:32]
        db.execute("INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?)", [digest, paths, record])
        self._digests[snapshot] = digest
        return digest

    def _from_here(self, location: str) -> str:
        """A path that holds when the store and the files are moved together."""
        is_reachable = Path(location).drive == self.path.drive
        return os.path.relpath(location, self.path.parent) if is_reachable else location

    def _locations(self, paths: str) -> tuple[str, ...]:
        absolute = (os.path.normpath(self.path.parent / path) for path in json.loads(paths))
        return tuple(dict.fromkeys(absolute))

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db:
            if _version(db) == FORMAT_VERSION:
                # One transaction, so that a review that is running cannot be read half way.
                db.execute("BEGIN")
                yield db
                return
            with closing(sqlite3.connect(":memory:", autocommit=True)) as copy:
                db.backup(copy)
                _migrate(copy)
                yield copy

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. Closing the connection after a failure rolls it back."""
        with self._connection() as db:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE")
            _migrate(db)
            yield db
            db.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        uri = file_uri(self.path)
        try:
            with closing(sqlite3.connect(f"{uri}?mode=rw", uri=True, autocommit=True)) as db:
                yield db
        except (sqlite3.Error, ValueError, KeyError) as error:
            raise WatchogError(f"Cannot use the labels in {self.path}: {error}.") from error


def _thinned(table: Table) -> Table:
    """Rows enough to learn from, with some values of even the sparsest column."""
    names, height = header_names(table), max(map(len, table.columns), default=0)
    # Where headers do not tell the columns apart, all of their cells are needed for that.
    if height <= _ROWS_KEPT or not all(names) or len(set(names)) < len(names):
        return replace(table, links=None)
    rows = set(range(0, height, math.ceil(height / _ROWS_KEPT)))
    for column in table.columns:
        rows.update(islice(compress(count(), column), _VALUES_KEPT))
    kept = sorted(rows)
    columns = [[column[row] for row in kept if row < len(column)] for column in table.columns]
    return replace(table, columns=columns, links=None, sampled=True)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    for version in range(_version(db), FORMAT_VERSION):
        db.executescript(f"{_MIGRATIONS[version]} PRAGMA user_version = {version + 1}")
