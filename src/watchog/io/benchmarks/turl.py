"""TURL's WikiTable files: column types, relations, and the unlabelled corpus."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from watchog.errors import OnError, Unreadable, first_line, reporting
from watchog.io.benchmarks.files import json_items, lines
from watchog.io.formats.records import from_record
from watchog.table import Table

Record = dict[str, Any]

_FAILURES_OF_A_WRONG_FILE = 5


def read_types(path: Path, on_error: OnError) -> Iterator[Table]:
    return _tables(path, json_items(path), _with_types, on_error)


def read_relations(path: Path, on_error: OnError) -> Iterator[Table]:
    return _tables(path, json_items(path), _with_relations, on_error)


def read_corpus(path: Path, on_error: OnError) -> Iterator[Table]:
    return _tables(path, lines(path), _corpus_record, on_error)


def _tables(
    path: Path, entries: Iterable[Any], to_record: Callable[[Any], Record], on_error: OnError
) -> Iterator[Table]:
    n_failures = 0
    for number, entry in enumerate(entries, start=1):
        with reporting(f"{path}, table {number}", on_error):
            try:
                table = from_record(to_record(entry))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                n_failures += 1
                problem = f"it has no {error}" if isinstance(error, KeyError) else first_line(error)
                raise Unreadable(f"it is not in the layout named ({problem})") from error
            yield table
        if n_failures == number == _FAILURES_OF_A_WRONG_FILE:
            raise Unreadable(f"its first {number} tables all failed, so the rest was not tried")


def _with_types(entry: list[Any]) -> Record:
    record, labels = _entity_table(entry)
    if len(labels) != len(record["columns"]):
        raise ValueError("turl-types has a list of labels for each column")
    return record | {"types": {str(column): types for column, types in enumerate(labels)}}


def _with_relations(entry: list[Any]) -> Record:
    record, labels = _entity_table(entry)
    if len(labels) != len(record["columns"]) - 1 or not all(isinstance(x, list) for x in labels):
        raise ValueError("turl-relations has a list of labels for each column after the first")
    relations = [[0, column, name] for column, names in enumerate(labels, 1) for name in names]
    return record | {"relations": relations}


def _entity_table(entry: list[Any]) -> tuple[Record, list[Any]]:
    """Only linked cells are listed. Blanks fill the gaps, so that rows stay aligned."""
    table_id, page_title, _, section_title, caption, headers, cells, labels = entry
    columns = [{row: text for (row, _), (_, text) in column} for column in cells]
    rows = sorted(set().union(*columns))
    record = {
        "id": table_id,
        "columns": [[column.get(row, "") for row in rows] for column in columns],
        "headers": headers,
        "page_title": page_title,
        "section_title": section_title,
        "caption": caption,
    }
    return record, labels


def _corpus_record(line: bytes) -> Record:
    entry = json.loads(line)
    header_row = [{"text": header} for header in entry["processed_tableHeaders"]]
    columns = list(zip_longest(header_row, *entry["tableData"], fillvalue={"text": ""}))
    return {
        "id": entry["_id"],
        "columns": [[cell["text"] for cell in column[1:]] for column in columns],
        "headers": [column[0]["text"] for column in columns],
        "links": [[_linked_titles(cell) for cell in column[1:]] for column in columns],
        "page_title": entry.get("pgTitle"),
        "section_title": entry.get("sectionTitle"),
        "caption": entry.get("tableCaption"),
    }


def _linked_titles(cell: dict[str, Any]) -> list[str]:
    titles = ((link.get("target") or {}).get("title") for link in cell.get("surfaceLinks", ()))
    return [title.replace("_", " ") for title in titles if title]
