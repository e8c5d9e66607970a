"""The label store: one SQLite file, to which each step of a review is committed as it is taken."""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from watchog.errors import WatchogError
from watchog.io.formats.records import from_record, to_record
from watchog.io.label_files import STORE_APPLICATION_ID, is_label_store
from watchog.labels.answers import Answer, Snapshot, with_labels
from watchog.labels.corrections import Corrections
from watchog.model.task import Label

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {int.from_bytes(STORE_APPLICATION_ID)};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE IF NOT EXISTS steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    taken_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE IF NOT EXISTS snapshots (
    digest TEXT PRIMARY KEY,
    paths TEXT NOT NULL,  -- JSON: the file's path from this store's folder, and its absolute one
    record TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS answers (
    id INTEGER PRIMARY KEY,
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    snapshot TEXT NOT NULL REFERENCES snapshots,
    subject INTEGER NOT NULL,
    object INTEGER,  -- NULL for a column's type
    label TEXT  -- NULL for a skipped question
);
CREATE TABLE IF NOT EXISTS new_labels (
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    task TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT,
    personal INTEGER NOT NULL
);
COMMIT;
"""


class LabelStore:
    def __init__(self, path: str | Path, *, create: bool = False) -> None:
        self.path = Path(path).resolve()
        if create and (not self.path.exists() or self.path.stat().st_size == 0):
            self._create()
        if not is_label_store(self.path):
            raise WatchogError(f"{path} is not a label store made by `watchog review`.")
        with self._transaction() as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise WatchogError(
                f"The labels in {path} are from a newer Watchog (format {version}): "
                "upgrade to use them."
            )

    def add(self, answers: Sequence[Answer], new_labels: Mapping[str, Label] | None = None) -> int:
        """Commit one step, with a new label for each task in `new_labels`, and return its id."""
        with self._transaction() as db:
            step = db.execute("INSERT INTO steps DEFAULT VALUES").lastrowid
            snapshots = {answer.snapshot for answer in answers}
            digests = {snapshot: self._keep(snapshot, db) for snapshot in snapshots}
            db.executemany(
                "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?)",
                [(step, digests[x.snapshot], *(*x.columns, None)[:2], x.label) for x in answers],
            )
            db.executemany(
                "INSERT INTO new_labels VALUES (?, ?, ?, ?, ?)",
                [
                    (step, task, label.name, label.description, label.personal)
                    for task, label in (new_labels or {}).items()
                ],
            )
        assert step is not None
        return step

    def undo(self, step: int) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM steps WHERE id = ?", [step])
            db.execute("DELETE FROM snapshots WHERE digest NOT IN (SELECT snapshot FROM answers)")

    def read(self) -> Corrections:
        with self._transaction() as db:
            # One transaction, so that a review that is running cannot be read half way.
            db.execute("BEGIN")
            snapshots = {
                digest: Snapshot(from_record(json.loads(record)), self._locations(paths))
                for digest, paths, record in db.execute("SELECT * FROM snapshots")
            }
            answers = [
                Answer(snapshots[digest], (subject,) if other is None else (subject, other), label)
                for _, _, digest, subject, other, label in db.execute(
                    "SELECT * FROM answers ORDER BY id"
                )
            ]
            new_labels: dict[str, list[Label]] = {}
            for _, task, name, description, personal in db.execute("SELECT * FROM new_labels"):
                label = Label(name, description, personal=bool(personal))
                new_labels.setdefault(task, []).append(label)
        return Corrections(answers, new_labels)

    def _create(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # It will hold samples of the tables' cells.
            self.path.touch(mode=0o600)
        except OSError as error:
            raise WatchogError(f"Cannot write {self.path}: {error.strerror}.") from error
        with self._transaction() as db:
            db.executescript(_SCHEMA)

    def _keep(self, snapshot: Snapshot, db: sqlite3.Connection) -> str:
        record = json.dumps(to_record(with_labels(replace(snapshot.table, links=None), {})))
        paths = json.dumps(
            [path for at in snapshot.locations for path in (self._from_here(at), at)]
        )
        digest = hashlib.sha256((paths + record).encode()).hexdigest()[:32]
        db.execute("INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?)", [digest, paths, record])
        return digest

    def _from_here(self, location: str) -> str:
        """A path that holds when the store and the files are moved together."""
        is_reachable = Path(location).drive == self.path.drive
        return os.path.relpath(location, self.path.parent) if is_reachable else location

    def _locations(self, paths: str) -> tuple[str, ...]:
        absolute = (os.path.normpath(self.path.parent / path) for path in json.loads(paths))
        return tuple(dict.fromkeys(absolute))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # SQLite takes no host in a URI, so a Windows share is written as `file:////host/share`.
        uri = re.sub("^file://(?!/)", "file:////", self.path.as_uri())
        try:
            with closing(sqlite3.connect(f"{uri}?mode=rw", uri=True)) as db, db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")
                yield db
        except (sqlite3.Error, ValueError, KeyError) as error:
            raise WatchogError(f"Cannot use the labels in {self.path}: {error}.") from error
