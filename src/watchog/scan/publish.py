"""Making a scan's catalogue. Most of it is written while the workers are still busy."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import astuple
from itertools import batched, chain
from pathlib import Path

from watchog.catalogue.entries import Entry, Overview
from watchog.catalogue.files import FILES, catalogue_writer
from watchog.catalogue.joins import Joins
from watchog.catalogue.schemas import SCHEMAS, schema_names
from watchog.catalogue.stored import UNFINISHED
from watchog.labels import Answer
from watchog.output import remove_own
from watchog.scan.sketches import decrypted
from watchog.scan.state import State
from watchog.scan.work import Job, digest

_TABLES_AT_ONCE = 64


class Publisher(ExitStack):
    """Leaving its block before `finish` leaves the earlier catalogue as it was."""

    def __init__(
        self,
        path: Path,
        state: State,
        job: Job,
        source_errors: list[tuple[str, str]],
        answers: list[Answer],
    ) -> None:
        """`answers` are people's, about joins."""
        super().__init__()
        self._path, self._state, self._job, self._answers = path, state, job, answers
        self._joins = self.enter_context(closing(Joins(answers, path)))
        self._overview = Overview(
            types=job.types(),
            sources=[location.name for location in job.locations.values()],
            is_listed=not source_errors,
            joins=self._joins,
            failed=lambda: chain(source_errors, state.errors()),
            unread=state.unread,
        )
        self._own_schemas = set(state.fact("schemas"))
        self._write: Callable[[Sequence[Entry]], None] | None = None
        self._next_item = 0

    def catch_up(self) -> None:
        """Once the catalogue is known to be out of date, draft the tables that are settled."""
        if self._state.fact("catalogue") is not None:
            return
        job, overview = self._job, self._overview
        self._write = self._write or self.enter_context(
            catalogue_writer(
                self._path,
                overview,
                samples=job.samples,
                own_schemas=self._own_schemas if job.schemas else None,
            )
        )
        start, self._next_item = self._next_item, self._state.first_waiting()
        tables = self._state.tables(overview.types, start, self._next_item)
        # A step at a time for many tables is much faster than a table at a time.
        for batch in batched(tables, _TABLES_AT_ONCE, strict=False):
            self._write(entries := [entry for entry, _ in batch])
            sketches = [decrypted(sketch, job.sketch_key) for _, sketch in batch]
            for entry, sketch in zip(entries, sketches, strict=True):
                self._joins.add(entry.id, _place(entry), sketch)

    def finish(self) -> None:
        """Put the catalogue in place, unless it is there and nothing has changed."""
        path, state, job, own = self._path, self._state, self._job, self._own_schemas
        version, schemas = self._version(), path / SCHEMAS
        expected = chain((path / x for x in FILES), (schemas / x for x in own if job.schemas))
        if state.fact("catalogue") != version or not all(map(Path.exists, expected)):
            wanted = schema_names(x for x, _ in (state.tables({}) if job.schemas else ()))
            # Noted before they are written, so that a kill leaves none that seems someone else's.
            own |= {name for name in wanted - own if not (schemas / name).exists()}
            state.set_fact("schemas", list(own))
            state.set_fact("catalogue", None)
            state.commit()
            self.catch_up()
            self.close()
            if own and not job.schemas:
                remove_own(schemas, own)
            state.set_fact("schemas", list(wanted))
            state.set_fact("catalogue", version)
        state.commit()
        (path / UNFINISHED).unlink()

    def _version(self) -> str:
        """Of all that the catalogue is made from, apart from the results."""
        job, overview, gaps = self._job, self._overview, hashlib.sha256()
        for rows in overview.failed(), overview.unread(), self._state.not_current():
            gaps.update(b"\n")
            for row in rows:
                gaps.update(ascii(row).encode())
        said = [
            (x.snapshot.table.id, x.columns, x.label, x.key and x.key[0].table.id)
            for x in self._answers
        ]
        labels = list(map(astuple, overview.types.values()))
        return digest([labels, overview.sources, gaps.hexdigest(), said, job.samples, job.schemas])


def _place(table: Entry) -> str:
    is_own = table.id.startswith(table.source)
    return table.location + (table.id.removeprefix(table.source) if is_own else f"#{table.id}")
