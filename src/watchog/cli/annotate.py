import sys
from collections import Counter
from itertools import chain
from pathlib import Path

from watchog.cli.console import (
    Model,
    NoHeaders,
    OutFile,
    Overwrite,
    Reading,
    Sources,
    other_inputs,
    results_file,
    show_error,
)
from watchog.errors import WatchogError, at_least_one
from watchog.io import input_files, read_tables
from watchog.io.finder import count_of
from watchog.labels.files import read_overrides
from watchog.model.annotator import Annotator
from watchog.report.annotation_page import Gap
from watchog.report.annotations import Format, write_annotations
from watchog.report.plain import for_terminal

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
    gaps: list[Gap] = []

    def fail(error: WatchogError) -> None:
        show_error(error)
        gaps.append(Gap("failed", str(error)))

    def pass_over(name: str, reason: str) -> None:
        gaps.append(Gap("passed over", reason, name))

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
        _show_passed_over([gap for gap in gaps if gap.outcome == "passed over"])
    return int(any(gap.outcome == "failed" for gap in gaps))


def _show_passed_over(gaps: list[Gap]) -> None:
    """A line for each reason, with the first of its files."""
    if gaps:
        print(f"watchog: Passed over {count_of(len(gaps), 'file')}:", file=sys.stderr)
    firsts = {gap.why: gap.name for gap in reversed(gaps)}
    for why, count in Counter(gap.why for gap in gaps).most_common():
        others = f" and {count - 1:,} more" if count > 1 else ""
        print(for_terminal(f"{firsts[why]}{others}: {why}.").plain, file=sys.stderr)
