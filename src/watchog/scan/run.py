"""`watchog.scan`: list the sources, annotate what changed, and write the catalogue."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from watchog.engines import Engine, EngineName
from watchog.errors import OnError, UsageError, WatchogError
from watchog.io import ReadOptions
from watchog.io.files import STANDARD_INPUT
from watchog.io.label_files import is_label_store
from watchog.io.sources import LocalFiles, Location, resolve
from watchog.labels import Answer, LabelStore
from watchog.labels.answers import replay
from watchog.labels.files import read_corrections
from watchog.labels.rules import read_rules
from watchog.model.folder import ModelFolder
from watchog.scan.folder import open_folder, save
from watchog.scan.plan import in_batches, is_filtered_out, make_plan
from watchog.scan.publish import Publisher
from watchog.scan.sketches import sketch_key
from watchog.scan.work import Job, Outcome

type StrPath = str | os.PathLike[str]

DEFAULT_TIMEOUT = 60.0
_LONGEST_TIMEOUT = 1_000_000
_SAVE_SECONDS = 1


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a scan did. An input is a file, an object, a data set or a database's table."""

    tables: int
    """The tables in the folder now."""
    read: int
    """The inputs that those tables come from."""
    errors: int
    """The rows of `errors.csv`."""
    unread: int
    """The rows of `unread.csv`: what was seen and passed over."""
    scanned: int
    """The inputs that this scan opened."""
    unchanged: int
    """The inputs that it had no need to open."""
    dropped: int
    """The inputs that are gone, and whose results it removed."""
    unreachable: int
    """The inputs that were not found, but are not known to be deleted. Their results are kept."""


def scan(
    sources: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    model: str | Path | None = None,
    labels: str | Path | None = None,
    rules: str | Path | None = None,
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

    Parameters
    ----------
    sources
        Files, folders, patterns, database URLs, or URLs such as `s3://bucket/raw`.
    out
        The scan's folder: new, empty, or from an earlier scan.
    model
        A model folder. The built-in model by default.
    labels
        People's answers, such as `review` saves. They replace the model's.
    rules
        A TOML file of your own rules for types and personal data.
    engine
        Run the workers as local processes, or on Ray Data.
    workers
        One for each core by default.
    address
        The Ray cluster to join. Without it or RAY_ADDRESS, a private Ray is started.
    headers
        Whether the model sees the headers' text.
    samples
        Put three values of each column in the catalogue, which only its owner can then read.
    write_schemas
        Also write Frictionless and CSVW schemas.
    timeout
        The seconds after which a file that gives no table is stopped.
    overwrite
        Drop earlier results for whatever this scan does not name, choose or reach.
    options
        How to read the sources.
    on_progress
        Told how many inputs are done, and how many were to do.
    on_error
        Told of each input that fails. That raises nothing, and is also listed in `errors.csv`.
    """
    runner = Engine(engine, workers, address)
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise UsageError(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds.")
    job = Job(
        locations=_resolve_all([sources] if isinstance(sources, str | os.PathLike) else sources),
        model=ModelFolder.read(model),
        corrections=read_corrections(labels),
        rules=read_rules(rules),
        options=options or ReadOptions(),
        headers=headers,
        samples=samples,
        schemas=write_schemas,
    )
    job.model.require_labels()
    join_answers = _join_answers(labels)
    folder, n_done = Path(out), 0

    def report(messages: Iterable[str]) -> None:
        if on_error:
            for message in messages:
                on_error(WatchogError(message))
        if on_progress:
            on_progress(n_done, plan.to_do)

    def stays(outcome: Outcome, table_id: str) -> bool:
        is_in_doubt = not outcome.is_reached or is_filtered_out(outcome, table_id, job.options)
        return is_in_doubt and not overwrite

    with open_folder(folder, private=samples) as state, ExitStack() as stack:
        job.sketch_key = sketch_key(folder)
        plan = make_plan(job, state, folder, Path(labels) if labels else None, overwrite)
        report(message for _, message in plan.errors)
        save(folder, state, plan.errors)
        next_save = time.monotonic() + _SAVE_SECONDS
        publisher = stack.enter_context(Publisher(folder, state, job, plan.errors, join_answers))
        batches = in_batches(state.to_do(), plan.to_do)
        with closing(runner.map(job, batches, timeout=timeout, on_crash=Outcome.of_crash)) as done:
            for outcomes in done:
                for outcome in outcomes:
                    state.record(outcome, partial(stays, outcome))
                if (start := time.monotonic()) >= next_save:
                    save(folder, state, plan.errors)
                    # However large the files grow, saving takes at most a tenth of the time.
                    next_save = start + max(_SAVE_SECONDS, 10 * (time.monotonic() - start))
                n_done += len(outcomes)
                report(message for outcome in outcomes for message in outcome.errors)
                publisher.catch_up()
        n_errors, n_unread = save(folder, state, plan.errors)
        publisher.finish()
        return Summary(
            tables=state.count_tables(),
            read=state.count_read(),
            errors=n_errors,
            unread=n_unread,
            scanned=plan.to_do,
            unchanged=plan.listed - plan.to_do,
            dropped=plan.unlisted["dropped"],
            unreachable=plan.unlisted["unreachable"],
        )


def _join_answers(labels: str | Path | None) -> list[Answer]:
    if labels is None or not is_label_store(labels):
        return []
    answers, _ = replay(LabelStore(labels).steps())
    return [answer for _, answer in answers if answer.topic == "joins"]


def _resolve_all(sources: Iterable[StrPath]) -> dict[str, Location]:
    locations: dict[str, Location] = {}
    for source in sources:
        if source == STANDARD_INPUT:
            raise UsageError(
                "Standard input cannot be scanned again later: use `watchog annotate -`."
            )
        try:
            location = resolve(source)
        except WatchogError as error:
            raise UsageError(str(error)) from None
        first = locations.setdefault(location.key, location)
        is_other = first.text.rstrip("/") != location.text.rstrip("/")
        if is_other and not isinstance(location, LocalFiles):
            raise UsageError(
                f"Two sources would both be named {location.key}: scan them into different folders."
            )
    if not locations:
        raise UsageError("Name at least one source to scan.")
    return locations
