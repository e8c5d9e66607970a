"""`catalogue.json`, and reading a scan's folder back. It needs none of the scan's private files."""

import csv
import glob
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from watchog.catalogue.entries import (
    Catalogue,
    Entry,
    Join,
    Overview,
    Writer,
    entry_of,
    json_members,
)
from watchog.errors import UsageError, WatchogError, first_line
from watchog.model.task import Label
from watchog.output import replacing

MANIFEST = "catalogue.json"
STATE = "scan.sqlite"
RESULTS = "results"
ERRORS = "errors.csv"
UNREAD = "unread.csv"
UNFINISHED = "scan.unfinished"
"""An empty file that is there from a scan's start to its end."""

FORMAT_VERSION = 1
_TABLE_FIELDS = (
    *("source", "location", "is_current", "name", "schema"),
    *("declared_types", "comments", "primary_key"),
)


def read_catalogue(folder: str | os.PathLike[str]) -> Catalogue:
    """Read what `watchog scan` wrote in a folder. A scan that has not finished is refused.

    The result has `tables()`, `joins`, `types`, and the `failed` and `unread` inputs.
    """
    path = Path(folder)
    if (path / UNFINISHED).exists():
        raise UsageError(f"The scan in {path} has not finished: run it again, or wait for it.")
    if not any((path / name).is_file() for name in (MANIFEST, "tables.parquet")):
        raise UsageError(f"{path} is not the folder of a finished scan.")
    with _reading(path):
        has_manifest = (path / MANIFEST).exists()
        stored = json.loads((path / MANIFEST).read_bytes()) if has_manifest else _released(path)
        if stored["format_version"] > FORMAT_VERSION:
            raise WatchogError(f"The scan in {path} is from a newer Watchog: upgrade to use it.")
        types = {label["name"]: Label(**label) for label in stored["types"]}

        def tables() -> Iterator[Entry]:
            with _reading(path):
                for result, facts in zip(_results(path), stored["tables"], strict=True):
                    yield entry_of(result, types, facts)

        return Catalogue(
            tables=tables,
            joins=[Join(*join) for join in stored["joins"]],
            types=types,
            failed=[(source, why) for source, why in stored["failed"]],
            unread=[(source, why) for source, why in stored["unread"]],
            **{name: stored[name] for name in ("sources", "updated", "is_listed")},
        )


@contextmanager
def manifest_writer(path: Path, overview: Overview) -> Iterator[Writer]:
    """What the results do not say. Its `tables` are in the order of their lines."""
    # A type's example would pass for a cell.
    types = [asdict(label) | {"example": None} for label in overview.types.values()]
    head = {"format_version": FORMAT_VERSION, "types": types}
    head |= {"sources": overview.sources, "is_listed": overview.is_listed}
    separator = "\n"
    with replacing(path, overwrite=True) as draft, draft.open("w", encoding="ascii") as file:

        def write(entry: Entry) -> None:
            nonlocal separator
            file.write(separator + json.dumps({x: getattr(entry, x) for x in _TABLE_FIELDS}))
            separator = ",\n"

        file.write(json.dumps(head).removesuffix("}") + ', "tables": [')
        yield write
        lists = {"failed": overview.failed(), "unread": overview.unread()}
        file.write("]")
        file.writelines(json_members({**lists, "joins": overview.joins}, json.dumps))
        file.write(f', "updated": "{overview.updated}"}}\n')


def _results(path: Path) -> Iterator[dict[str, Any]]:
    for part in sorted((path / RESULTS).glob("part-[0-9][0-9][0-9][0-9][0-9].jsonl")):
        with part.open("rb") as lines:
            yield from map(json.loads, lines)


def _released(path: Path) -> dict[str, Any]:
    """As much of a manifest as the releases that wrote none left in their other files."""
    import duckdb

    from watchog.io.formats.duck import connect

    try:
        with connect() as database:
            tables, columns = (
                database.read_parquet(glob.escape(str(path / f"{name}.parquet")))
                for name in ("tables", "columns")
            )
            sources = tables.order("table_number").select("source").fetchall()
            personal = columns.filter("personal").select("type").distinct().fetchall()
    except duckdb.Error as error:
        raise ValueError(first_line(error)) from error
    with (path / ERRORS).open(encoding="utf-8", newline="") as file:
        failed = list(csv.reader(file))[1:]
    names = {source for source, _ in failed}
    return {
        "format_version": 0,
        "types": [{"name": name, "personal": True} for (name,) in personal],
        "tables": [{"source": source, "is_current": source not in names} for (source,) in sources],
        "failed": failed,
        "is_listed": not failed,
        "updated": None,
        **{name: [] for name in ("sources", "unread", "joins")},
    }


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WatchogError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise WatchogError(
            f"A file in {path} is missing or damaged: run its scan again to restore it."
        ) from error
