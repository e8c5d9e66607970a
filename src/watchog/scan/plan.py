"""Comparing what the sources hold now with what the last scan found: what to redo, keep or drop."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from watchog.errors import UsageError, WatchogError, redact
from watchog.io import ReadOptions
from watchog.io.databases.base import matches
from watchog.io.sources import Item, LocalFiles
from watchog.io.sources.local import DATABASE_SUFFIXES
from watchog.scan.state import FORMAT_VERSION, State
from watchog.scan.work import Job, Outcome, digest

type Fate = Literal["dropped", "unreachable", "filtered"]

_MOST_ITEMS, _FEWEST_ITEMS = 128, 24
_BATCH_BYTES = 16_000_000
_WORKBOOK = re.compile(r"\.(xls[xmb]?|ods)\b", re.IGNORECASE)
_DATABASE = re.compile(rf"({'|'.join(map(re.escape, DATABASE_SUFFIXES))})\b", re.IGNORECASE)
_TEXT = re.compile(r"\.([ctp]sv|txt|(nd)?jsonl?|html?|xml|parquet)(\.\w+)?(#|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Plan:
    listed: int
    to_do: int
    unlisted: Counter[Fate]
    """What became of the items that an earlier scan listed, and this one did not."""
    errors: list[tuple[str, str]]
    """Each source that could not be listed in full, with each message."""


def make_plan(job: Job, state: State, out: Path, labels: Path | None, overwrite: bool) -> Plan:
    """Mark what is to do, and drop what is gone. Nothing is committed."""
    errors: list[tuple[str, str]] = []
    is_narrowed = any([job.options.sheet, job.options.schema, job.options.table])
    settings = digest([FORMAT_VERSION, job.fingerprint(), overwrite and is_narrowed])
    listed = state.take_listing(_list(job, out, labels, errors), settings)
    fates: Counter[Fate] = Counter()
    for item in state.unlisted():
        fate = "dropped" if overwrite else _fate(item, job, out)
        fates[fate] += 1
        if fate == "dropped":
            state.drop(item)
    _redo_relabelled(job, state)
    if state.fact("samples") and not job.samples:
        state.forget_samples()
    state.set_fact("samples", job.samples)
    return Plan(listed, state.queue(), fates, errors)


def in_batches(items: Iterable[Item], count: int) -> Iterator[list[Item]]:
    """Enough small items to fill the model's batches, and large ones apart to share them out.

    The last batches of the `count` items are smaller, so that the workers end together.
    """
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += item.size
        if len(batch) >= min(max(count // 4, _FEWEST_ITEMS), _MOST_ITEMS) or size >= _BATCH_BYTES:
            yield batch
            batch, size, count = [], 0, count - len(batch)
    if batch:
        yield batch


def is_filtered_out(outcome: Outcome, table_id: str, options: ReadOptions) -> bool:
    """Whether a table that its file gave before was not asked for now, and so may well be there."""
    if _TEXT.search(table_id) and not (_WORKBOOK.search(table_id) or _DATABASE.search(table_id)):
        return False
    _, has_part, part = table_id.split("#", outcome.item.name.count("#"))[-1].partition("#")
    if not has_part and outcome.results:
        return False  # Scans of format 1 named a file's only table by the file alone.
    if options.sheet is not None and not _DATABASE.search(table_id):
        return not table_id.endswith(f"#{options.sheet}")
    part = part.rpartition("#")[2]
    schema, name = part.split(".", 1) if "." in part else ("main", part)
    return not _WORKBOOK.search(table_id) and not _is_asked_for(schema, name, options)


def _is_asked_for(schema: str, name: str, options: ReadOptions) -> bool:
    return matches(options.schema, schema) and matches(options.table, name, f"{schema}.{name}")


def _list(
    job: Job, out: Path, labels: Path | None, errors: list[tuple[str, str]]
) -> Iterator[Item]:
    """The scan's own folder and its labels may lie among the sources, and are left out."""
    own_folder, own_labels = os.path.join(out.resolve(), ""), labels and str(labels.resolve())
    for location in job.locations.values():
        failures: list[WatchogError] = []
        for item in location.items(job.options, failures.append):
            if item.key != own_labels and not f"{item.key}{os.sep}".startswith(own_folder):
                yield item
        location.close()
        is_a_path = isinstance(location, LocalFiles) and redact(location.text) == location.text
        name = location.key if is_a_path else location.name
        errors += [(name, str(failure)) for failure in failures]


def _fate(item: Item, job: Job, out: Path) -> Fate:
    location = job.locations.get(item.source)
    # A pattern that the shell expands stops naming a file that is deleted, or out of reach.
    if location is None and os.path.isabs(item.key) and not os.path.exists(item.key):
        location = LocalFiles(item.source)
    if location is None:
        raise UsageError(
            f"{out} holds results for {item.source}, which this scan does not name: "
            "name it too, or pass --overwrite to drop them."
        )
    if location.is_database and not _is_asked_for(item.detail[0], item.detail[1], job.options):
        return "filtered"
    return "dropped" if location.is_deleted(item) else "unreachable"


def _redo_relabelled(job: Job, state: State) -> None:
    """Put back to do each table that has gained or lost an answer."""
    before, now = state.fact("labels") or {}, job.corrections.fingerprints()
    if changed := {key for key, _ in before.items() ^ now.items()}:
        state.redo_tables(
            lambda table_id: not changed.isdisjoint(job.corrections.keys_of(table_id))
        )
        state.set_fact("labels", now)
