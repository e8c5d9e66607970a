"""Annotations as a table to read, as JSON Lines and as CSV."""

import csv
import json
from collections.abc import Iterable, Iterator
from typing import Literal, TextIO

from watchog.annotation import Annotation, ColumnAnnotation, RelationAnnotation
from watchog.report.grid import Grid, print_grids, write_page
from watchog.report.plain import for_spreadsheet, for_terminal
from watchog.table import PAGE

Format = Literal["table", "json", "csv", "html"]

_SAMPLE_WIDTH = 48
_WORTH_A_HINT = 0.25
_BY_PERSON = "by a person"


def write_annotations(annotations: Iterable[Annotation], format_: Format, file: TextIO) -> None:
    if format_ == "json":
        file.writelines(json.dumps(annotation.to_dict()) + "\n" for annotation in annotations)
    elif format_ == "csv":
        _write_csv(annotations, file)
    else:
        grids = (grid for annotation in annotations for grid in annotation_grids(annotation))
        (write_page if format_ == "html" else print_grids)(grids, file)


def annotation_grids(annotation: Annotation) -> Iterator[Grid]:
    n_rows = annotation.table.n_rows
    size = "rows not counted" if n_rows is None else f"{n_rows:,} row{'s' * (n_rows != 1)}"
    skipped = "; ".join(annotation.table.skipped)
    yield Grid(
        f"{annotation.id} ({size})",
        ["#", "Column", "Type", "Confidence", "Sample values"],
        [
            [
                str(column.index),
                column.header or "",
                _type_text(column),
                _confidence_text(column) if column.type or column.by_person else "",
                _shortened(" · ".join(annotation.samples(column.index))),
            ]
            for column in annotation.columns
        ],
        numeric=[0, 3],
        note=skipped and f"Skipped: {skipped}",
    )
    if annotation.relations:
        rows = [
            [
                _name(annotation, each.subject),
                each.relation,
                _name(annotation, each.object),
                _confidence_text(each),
            ]
            for each in annotation.relations
        ]
        yield Grid("Relations", ["Subject", "Relation", "Object", "Confidence"], rows, numeric=[3])


def _write_csv(annotations: Iterable[Annotation], file: TextIO) -> None:
    """A line a column. A relation is listed with its object, unless that is the page."""

    def text(cell: str | None) -> str:
        return for_terminal(for_spreadsheet(cell or "")).plain

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", "index", "header", "type", "confidence", "relations", "by_person"])
    for annotation in annotations:
        relations: dict[int, list[str]] = {}
        for subject, object_, label, _, by_person in annotation.relations:
            column = subject if object_ == PAGE else object_
            mark = f" {_BY_PERSON}" * by_person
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
            ]
            for column in annotation.columns
        )


def _confidence_text(answer: ColumnAnnotation | RelationAnnotation) -> str:
    return _BY_PERSON if answer.by_person else f"{answer.confidence:.2f}"


def _type_text(column: ColumnAnnotation) -> str:
    if column.type:
        return ", ".join(column.types or [column.type])
    if column.by_person:
        return "(none)"
    return f"? ({column.candidates[0].label})" if column.confidence >= _WORTH_A_HINT else "?"


def _name(annotation: Annotation, column: int) -> str:
    return "(page)" if column == PAGE else annotation.columns[column].header or f"#{column}"


def _shortened(text: str) -> str:
    text = " ".join(text[: 4 * _SAMPLE_WIDTH].split())
    return text if len(text) <= _SAMPLE_WIDTH else text[: _SAMPLE_WIDTH - 1] + "…"
