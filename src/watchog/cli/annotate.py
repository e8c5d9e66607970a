from itertools import chain
from pathlib import Path

from watchog.cli.console import (
    Failures,
    Model,
    NoHeaders,
    OutFile,
    Overwrite,
    PassedOver,
    Reading,
    Sources,
    other_inputs,
    results_file,
)
from watchog.errors import WatchogError, at_least_one
from watchog.io import input_files, read_tables
from watchog.labels.files import read_overrides
from watchog.model.annotator import Annotator
from watchog.report.annotations import Format, write_annotations

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".json": "json",
    ".jsonl": "json",
    ".csv": "csv",
    ".html": "html",
}


def annotate(
    sources: Sources,
    /,
    *,
    model: Model = None,
    no_headers: NoHeaders = False,
    labels: Path | None = None,
    rules: Path | None = None,
    format: Format | None = None,
    out: OutFile = None,
    overwrite: Overwrite = False,
    reading: Reading = None,
) -> int:
    """Name the columns of tables, their personal data, and the relations between them.

    Parameters
    ----------
    labels
        A label store from `watchog review`. Its answers replace the model's.
    rules
        A TOML file of your own rules for types and personal data.
    format
        By default what the suffix of --out says, or else a table.
    """
    overrides, annotator = read_overrides(rules, labels), Annotator.load(model)
    failures, unread = Failures(), PassedOver()
    gaps: list[tuple[str, str]] = []

    def fail(error: WatchogError) -> None:
        failures(error)
        gaps.append(("failed", str(error)))

    def pass_over(name: str, reason: str) -> None:
        unread(name, reason)
        gaps.append(("passed over", f"{name}: {reason}."))

    tables = read_tables(sources, reading, on_error=fail, on_unread=pass_over)
    format = format or _FORMAT_OF_SUFFIX.get(out.suffix if out else "", "table")
    inputs = chain(input_files(sources), other_inputs(model, labels, rules))
    shows_cells = format in ("table", "html")
    try:
        with results_file(out, overwrite, inputs, private=shows_cells) as file:
            if out is not None:
                tables = at_least_one(tables, f"No table was read, so {out} was not written.")
            annotations = annotator.annotate_tables(
                tables, headers=not no_headers, overrides=overrides
            )
            write_annotations(annotations, format, file, gaps)
    finally:
        unread.show()
    return failures.status
