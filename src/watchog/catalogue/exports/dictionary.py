"""A data dictionary: CSV with a line for each column."""

import csv
from typing import TextIO

from watchog.catalogue.entries import Catalogue, types_of
from watchog.catalogue.exports.common import joins_by_column, meaning_of
from watchog.report.plain import for_spreadsheet, for_terminal

_HEADERS = (
    *("table_id", "position", "header", "comment", "type", "description", "broader"),
    *("confidence", "by_person", "declared_type", "data_type", "format"),
    *("privacy", "categories", "reasons", "primary_key", "refers_to", "is_current"),
)


def write_dictionary(catalogue: Catalogue, file: TextIO) -> None:
    writer, joins = csv.writer(file, lineterminator="\n"), joins_by_column(catalogue)
    writer.writerow(_HEADERS)
    for number, entry in enumerate(catalogue.tables(), 1):
        for position, column in enumerate(entry.columns):
            privacy, keys = column["privacy"], joins.get((number, position), [])
            row = (
                *(entry.id, position, column["header"], entry.comment(position)),
                *(types_of(column), meaning_of(column, catalogue), column["broader"]),
                *(column["type"] and column["confidence"], "by_person" in column),
                *(entry.declared_type(position), column["data_type"], column["format"]),
                *(privacy["verdict"], privacy["categories"], " ".join(privacy["reasons"])),
                position in entry.primary_key,
                [f"{x.to_table_id} ({x.to_header or f'#{x.to_position}'})" for x in keys],
                entry.is_current,
            )
            writer.writerow(map(_cell, row))


def _cell(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case list():
            return _cell("; ".join(value))
        case str():
            return for_terminal(for_spreadsheet(value)).plain
    return value
