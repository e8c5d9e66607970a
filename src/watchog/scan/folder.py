"""The scan folder: locking it, and keeping its files in step with its state."""

import csv
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from watchog.catalogue.schemas import schema_names
from watchog.catalogue.stored import ERRORS, MANIFEST, RESULTS, STATE, UNFINISHED, UNREAD
from watchog.errors import UsageError, WatchogError
from watchog.output import refuse_url, remove_abandoned_drafts, replacing
from watchog.report.plain import for_spreadsheet, for_terminal
from watchog.scan.state import State

_LATER_FILES = {"unread": [UNREAD], "joins": [MANIFEST, "joins.parquet"]}
"""Under the fact that says they are Watchog's, the files that format 1 did not have."""


@contextmanager
def open_folder(path: Path, *, private: bool) -> Iterator[State]:
    """The folder's state, locked against other scans. The system unlocks it after a kill.

    A `private` state, which is one that will hold cells, is for its owner alone.
    """
    try:
        refuse_url(path)
        path.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")}
        if names and STATE not in names:
            raise FileExistsError
        if private:
            (path / STATE).touch(mode=0o600)
            for file in path.glob(f"{STATE}*"):  # With the journal that a kill may have left.
                # Some file systems, such as FAT, have no permissions to set.
                with suppress(PermissionError):
                    file.chmod(0o600)
        with closing(State(path / STATE)) as state:
            for fact, later in _LATER_FILES.items():
                for file in (path / name for name in later):
                    if file.exists() and not state.fact(fact):
                        raise UsageError(f"{file} was not written by Watchog: move it away.")
                state.set_fact(fact, True)
            remove_abandoned_drafts(path)
            if state.fact("schemas") is None:
                # Format 1 kept no list of the schemas, but their names follow from its results.
                state.set_fact("schemas", list(schema_names(x for x, _ in state.tables({}))))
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


def save(path: Path, state: State, source_errors: list[tuple[str, str]]) -> tuple[int, int]:
    """Commit, then rewrite the results and the two lists. Return the lengths of those.

    A kill in between leaves parts that the state knows to be out of date.
    """
    (path / UNFINISHED).touch()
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
    return (
        _write_list(path / ERRORS, "error", chain(source_errors, state.errors())),
        _write_list(path / UNREAD, "reason", state.unread()),
    )


def _write_list(path: Path, header: str, rows: Iterable[tuple[str, str]]) -> int:
    count = 0
    with (
        replacing(path, overwrite=True) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["source", header])
        for row in rows:
            writer.writerow([for_terminal(for_spreadsheet(text)).plain for text in row])
            count += 1
    return count


def _find_tampered_parts(path: Path, state: State) -> None:
    """A part that someone removed, or that a power cut left short, is written again."""
    for number, written in state.parts().items():
        part = _part(path, number)
        if written != (part.stat().st_size if part.exists() else 0):
            state.note_written(number, None)


def _part(path: Path, number: int) -> Path:
    return path / RESULTS / f"part-{number:05}.jsonl"
