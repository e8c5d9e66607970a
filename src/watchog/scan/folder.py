"""The scan folder: locking it, and keeping its result and error files in step with its state."""

import csv
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple
from pathlib import Path

import watchog.catalogue as catalogue
from watchog.errors import UsageError, WatchogError
from watchog.output import remove_abandoned_drafts, remove_own, replacing
from watchog.report.plain import for_spreadsheet, for_terminal
from watchog.scan.job import Job, digest
from watchog.scan.state import State

STATE = "scan.sqlite"
RESULTS = "results"
ERRORS = "errors.csv"


@contextmanager
def open_folder(path: Path) -> Iterator[State]:
    """The folder's state, locked against other scans. The system unlocks it after a kill."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")}
        if names and STATE not in names:
            raise FileExistsError
        with closing(State(path / STATE)) as state:
            remove_abandoned_drafts(path)
            if state.fact("schemas") is None:
                # Format 1 kept no list of the schemas, but their names follow from its results.
                state.set_fact("schemas", list(catalogue.schema_names(state.entries())))
            (path / RESULTS).mkdir(exist_ok=True)
            _find_tampered_parts(path, state)
            yield state
    except FileExistsError:
        raise UsageError(f"{path} exists and is not a scan folder: choose another path.") from None
    except OSError as error:
        raise WatchogError(f"Cannot write {path}: {error.strerror or error}.") from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise UsageError(f"Another scan is writing to {path}: wait for it to end.") from None
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise WatchogError(f"{path / STATE} is damaged: scan into a new folder.") from error
        raise WatchogError(f"Cannot write {path / STATE}: {error}.") from error


def write_results(path: Path, state: State) -> None:
    """Commit, then rewrite the parts that are out of date. A kill in between leaves them so."""
    state.commit()
    # Not `replacing`, whose draft a kill would leave behind with a name that ends in .jsonl.
    draft = path / RESULTS / ".draft"
    for number, written in state.parts().items():
        if written is None:
            with draft.open("wb") as file:
                size = sum(file.write(f"{line}\n".encode()) for line in state.lines_of(number))
            draft.replace(_part(path, number))
            if not size:
                _part(path, number).unlink()
            state.note_written(number, size)


def write_errors(path: Path, errors: Iterable[tuple[str, str]]) -> None:
    with (
        replacing(path / ERRORS, overwrite=True) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["source", "error"])
        writer.writerows([for_terminal(for_spreadsheet(x)).plain for x in row] for row in errors)


def update_catalogue(path: Path, state: State, job: Job, coverage: catalogue.Coverage) -> None:
    """Write it, unless it is there and nothing has changed."""
    types, schemas = job.types(), path / catalogue.SCHEMAS
    version = digest([list(map(astuple, types.values())), coverage, job.samples, job.schemas])
    own = set(state.fact("schemas"))
    expected = [*(path / x for x in catalogue.FILES), *(schemas / x for x in own if job.schemas)]
    if state.fact("catalogue") != version or not all(map(Path.exists, expected)):
        wanted = catalogue.schema_names(state.entries() if job.schemas else ())
        # Noted before they are written, so that a kill leaves none that seems someone else's.
        own |= {name for name in wanted - own if not (schemas / name).exists()}
        state.set_fact("schemas", list(own))
        state.set_fact("catalogue", None)
        state.commit()
        catalogue.write_catalogue(
            path,
            state.entries(),
            types,
            coverage,
            samples=job.samples,
            own_schemas=own if job.schemas else None,
        )
        if own and not job.schemas:
            remove_own(schemas, own)
        state.set_fact("schemas", list(wanted))
        state.set_fact("catalogue", version)
    state.commit()


def _find_tampered_parts(path: Path, state: State) -> None:
    """A part that someone removed, or that a power cut left short, is written again."""
    for number, written in state.parts().items():
        part = _part(path, number)
        if written != (part.stat().st_size if part.exists() else 0):
            state.note_written(number, None)


def _part(path: Path, number: int) -> Path:
    return path / RESULTS / f"part-{number:05}.jsonl"
