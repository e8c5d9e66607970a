"""`watchog.scan`: list, annotate what changed, and write the catalogue."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from watchog.catalogue import Coverage
from watchog.engines import Engine, EngineName
from watchog.errors import OnError, UsageError, WatchogError
from watchog.io import ReadOptions
from watchog.labels.files import read_corrections
from watchog.model.folder import ModelFolder
from watchog.scan.folder import open_folder, update_catalogue, write_errors, write_results
from watchog.scan.items import Outcome, in_batches
from watchog.scan.job import Job
from watchog.scan.plan import Plan, make_plan
from watchog.scan.sources import parse_sources
from watchog.scan.state import State
from watchog.scan.work import Scanner, crashed

Location = str | os.PathLike[str]

DEFAULT_TIMEOUT = 60.0
_LONGEST_TIMEOUT = 1_000_000
_SAVE_SECONDS = 1


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Apart from `tables` and `errors`, it counts files and database tables."""

    tables: int
    """In the folder now."""
    scanned: int
    unchanged: int
    dropped: int
    unreachable: int
    """Not found, but not known to be deleted. Their results are kept."""
    errors: int


def scan(
    sources: Location | Iterable[Location],
    out: Location,
    *,
    model: str | Path | None = None,
    labels: str | Path | None = None,
    engine: EngineName = "local",
    workers: int | None = None,
    address: str | None = None,
    headers: bool = True,
    samples: bool = False,
    write_schemas: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    overwrite: bool = False,
    options: ReadOptions | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    on_error: OnError = None,
) -> Summary:
    """Bring the folder `out` up to date with every table of `sources`, as `watchog scan` does.

    An input that fails raises nothing: it is listed in `errors.csv`, and passed to `on_error`.
    `on_progress` is told how many files and database tables are done, and how many were to do.
    """
    runner = Engine(engine, workers, address)
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise UsageError(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds.")
    job = Job(
        sources=parse_sources([sources] if isinstance(sources, str | os.PathLike) else sources),
        model=ModelFolder.read(model),
        corrections=read_corrections(labels),
        options=options or ReadOptions(),
        headers=headers,
        samples=samples,
        schemas=write_schemas,
    )
    job.model.require_labels()
    folder = Path(out)
    with open_folder(folder) as state:
        plan = make_plan(job, state, folder, Path(labels) if labels else None, overwrite)
        recorder = _Recorder(folder, state, plan, on_progress, on_error)
        if plan.to_do:
            batches = in_batches(state.to_do())
            finished = runner.map(Scanner(job), batches, timeout=timeout, on_crash=crashed)
            with closing(finished):
                for outcomes in finished:
                    recorder.take(outcomes)
        recorder.save()
        errors = list(recorder.errors())
        update_catalogue(folder, state, job, Coverage(state.count_read(), len(errors), 0))
        return Summary(
            tables=state.count_tables(),
            scanned=plan.to_do,
            unchanged=plan.listed - plan.to_do,
            dropped=plan.dropped,
            unreachable=plan.unreachable,
            errors=len(errors),
        )


class _Recorder:
    """Stores outcomes, tells the caller of them, and saves the folder about once a second."""

    def __init__(
        self,
        folder: Path,
        state: State,
        plan: Plan,
        on_progress: Callable[[int, int], None] | None,
        on_error: OnError,
    ) -> None:
        self._folder, self._state, self._plan = folder, state, plan
        self._on_progress, self._on_error = on_progress, on_error
        self._n_done = 0
        self._report([message for _, message in plan.errors])
        self.save()

    def take(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            self._state.record(outcome)
        if time.monotonic() >= self._next_save:
            self.save()
        self._n_done += len(outcomes)
        self._report([message for outcome in outcomes for message in outcome.errors])

    def errors(self) -> Iterator[tuple[str, str]]:
        return chain(self._plan.errors, self._state.errors())

    def save(self) -> None:
        start = time.monotonic()
        write_results(self._folder, self._state)
        write_errors(self._folder, self.errors())
        # However large the files grow, saving takes at most a tenth of the time.
        self._next_save = start + max(_SAVE_SECONDS, 10 * (time.monotonic() - start))

    def _report(self, messages: list[str]) -> None:
        if self._on_error:
            for message in messages:
                self._on_error(WatchogError(message))
        if self._on_progress:
            self._on_progress(self._n_done, self._plan.to_do)
