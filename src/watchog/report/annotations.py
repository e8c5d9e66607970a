"""Annotations as a table to read, as JSON Lines and as CSV."""

import csv
import json
from collections.abc import Iterable
from typing import Literal, TextIO

from watchog.annotation import BY_PERSON, Annotation
from watchog.report.annotation_page import Gaps, write_annotation_page
from watchog.report.grid import print_grids
from watchog.report.plain import for_spreadsheet, for_terminal
from watchog.table import PAGE

Format = Literal["table", "json", "csv", "html"]
_CSV_HEADERS = (
    *("id", "index", "header", "type", "confidence", "relations", "by_person", "broader"),
    *("data_type", "format", "privacy", "categories", "reasons", "rule"),
)


def write_annotations(
    annotations: Iterable[Annotation], format_: Format, file: TextIO, gaps: Gaps = ()
) -> None:
    if format_ == "json":
        file.writelines(json.dumps(annotation.to_dict()) + "\n" for annotation in annotations)
    elif format_ == "csv":
        _write_csv(annotations, file)
    elif format_ == "html":
        write_annotation_page(annotations, file, gaps)
    else:
        print_grids((grid for annotation in annotations for grid in annotation.grids()), file)


def _write_csv(annotations: Iterable[Annotation], file: TextIO) -> None:
    """A line a column. A relation is listed with its object, unless that is the page."""

    def text(cell: str | None) -> str:
        return for_terminal(for_spreadsheet(cell or "")).plain

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_CSV_HEADERS)
    for annotation in annotations:
        relations: dict[int, list[str]] = {}
        for subject, object_, label, _, by_person in annotation.relations:
            column = subject if object_ == PAGE else object_
            mark = f" {BY_PERSON}" * by_person
            relations.setdefault(column, []).append(f"{label}({subject},{object_}){mark}")
        writer.writerows(
            [
                text(annotation.id),
                column.index,
                text(column.header),
                text("; ".join(column.types) if column.types else column.type),
                column.confidence,
                text("; ".join(relations.get(column.index, []))),
                str(column.by_person).lower(),
                text("; ".join(column.broader)),
                column.data_type,
                column.format,
                column.privacy.verdict,
                "; ".join(column.privacy.categories),
                text(" ".join(column.privacy.reasons)),
                text(column.rule),
            ]
            for column in annotation.columns
        )
