import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import watchog
from watchog.catalogue.files import PAGE_FILE
from watchog.catalogue.stored import ERRORS, UNREAD
from watchog.cli.console import Failures, Model, NoHeaders, Reading
from watchog.cli.progress import showing_progress
from watchog.engines import EngineName
from watchog.report.plain import for_terminal
from watchog.scan import Summary
from watchog.scan.run import DEFAULT_TIMEOUT

_SHOWN_ERRORS = 20


def scan(
    sources: Annotated[
        list[str], Parameter(help="Files, folders, globs, database URLs, or URLs such as s3://.")
    ],
    /,
    *,
    out: Path,
    model: Model = None,
    labels: Path | None = None,
    rules: Path | None = None,
    engine: EngineName = "local",
    workers: int | None = None,
    address: str | None = None,
    no_headers: NoHeaders = False,
    samples: bool = False,
    write_schemas: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    overwrite: bool = False,
    reading: Reading = None,
) -> int:
    """Annotate a data lake into a catalogue. Run it again to resume, or to update what changed.

    Parameters
    ----------
    out
        The scan's folder: new, empty, or from an earlier scan.
    labels
        People's answers, such as `watchog review` saves. They replace the model's.
    rules
        A TOML file of your own rules for types and personal data.
    engine
        Run the workers as local processes, or on Ray Data.
    workers
        One for each core by default.
    address
        The Ray cluster to join. Without it or RAY_ADDRESS, a private Ray is started.
    samples
        Put three values of each column in the catalogue.
    write_schemas
        Also write Frictionless and CSVW schemas.
    timeout
        The seconds after which a file that gives no table is stopped.
    overwrite
        Drop earlier results for whatever this scan does not name, choose or reach.
    """
    with showing_progress("scanned") as progress:
        summary = watchog.scan(
            sources,
            out,
            model=model,
            labels=labels,
            rules=rules,
            engine=engine,
            workers=workers,
            address=address,
            headers=not no_headers,
            samples=samples,
            write_schemas=write_schemas,
            timeout=timeout,
            overwrite=overwrite,
            options=reading,
            on_progress=progress,
            on_error=Failures(_SHOWN_ERRORS),
        )
    for line in _describe(summary, out):
        print(for_terminal(line).plain, file=sys.stderr)
    return 1 if summary.errors else 0


def _describe(summary: Summary, out: Path) -> list[str]:
    counts = {name: getattr(summary, name) for name in ("scanned", "unchanged", "dropped")}
    lines = [", ".join(f"{count:,} {name}" for name, count in counts.items()) + "."]
    if summary.unreachable:
        lines.append(
            f"{summary.unreachable:,} out of reach, with results kept (--overwrite drops them)."
        )
    lines.append(f"{summary.read:,} read, {summary.errors:,} failed, {summary.unread:,} not read.")
    if lists := [out / x for x, n in ((ERRORS, summary.errors), (UNREAD, summary.unread)) if n]:
        lines.append(f"See {' and '.join(map(str, lists))}")
    tables = f"{summary.tables:,} table{'s' * (summary.tables != 1)}"
    return [*lines, f"{tables} in {out / PAGE_FILE}"]
