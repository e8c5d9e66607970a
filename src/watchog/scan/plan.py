"""Comparing what the sources hold now with what the last scan found."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from watchog.errors import UsageError, WatchogError
from watchog.labels.answers import locate
from watchog.scan.items import Item
from watchog.scan.job import Job
from watchog.scan.state import State


@dataclass(frozen=True)
class Plan:
    listed: int
    to_do: int
    dropped: int
    unreachable: int
    errors: list[tuple[str, str]]
    """The key of each source that could not be listed in full, with each message."""


def make_plan(job: Job, state: State, out: Path, labels: Path | None, overwrite: bool) -> Plan:
    """Mark what is to do, and drop what is gone. Nothing is committed."""
    errors: list[tuple[str, str]] = []
    listed = state.take_listing(_list(job, out, labels, errors), job.fingerprint())
    failed = {key for key, _ in errors}
    verdicts: Counter[bool] = Counter()
    for item in state.unlisted():
        is_gone = overwrite or _is_gone(item, job, failed, out)
        verdicts[is_gone] += 1
        if is_gone:
            state.drop(item)
    _redo_relabelled(job, state)
    if state.fact("samples") and not job.samples:
        state.forget_samples()
    state.set_fact("samples", job.samples)
    return Plan(listed, state.count_to_do(), verdicts[True], verdicts[False], errors)


def _list(
    job: Job, out: Path, labels: Path | None, errors: list[tuple[str, str]]
) -> Iterator[Item]:
    """The scan's own folder and its labels may lie among the sources, and are left out."""
    own_folder, own_labels = os.path.join(out.resolve(), ""), labels and str(labels.resolve())
    for key, source in job.sources.items():
        failures: list[WatchogError] = []
        for item in source.items(job.options, failures.append):
            if item.key != own_labels and not item.key.startswith(own_folder):
                yield item
        errors += [(key, str(failure)) for failure in failures]


def _is_gone(item: Item, job: Job, failed: set[str], out: Path) -> bool:
    if item.source in job.sources:
        return job.sources[item.source].is_deleted(item, item.source in failed)
    # A pattern that the shell expands stops naming a file once it is deleted.
    if os.path.isabs(item.key) and not os.path.exists(item.key):
        return True
    raise UsageError(
        f"{out} holds results for {item.source}, which this scan does not name: "
        "name it too, or pass --overwrite to drop them."
    )


def _redo_relabelled(job: Job, state: State) -> None:
    before, now = state.fact("labels") or {}, job.label_fingerprints()
    if changed := {name for name, _ in before.items() ^ now.items()}:
        state.redo_tables(lambda table_id: table_id in changed or locate(table_id) in changed)
        state.set_fact("labels", now)
