"""SemTab and SOTAB: CSVs of labels, beside a folder that holds a file for each table."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from watchog.errors import OnError, Unreadable, WatchogError, reporting
from watchog.io import expand_sources, limits
from watchog.io.benchmarks.files import column_number, csv_columns, csv_fields, csv_rows, lines
from watchog.io.values import cell_text
from watchog.output import check_destination
from watchog.table import Relation, Table

_EXTENSIONS = re.compile(r"(\.(csv|json|gz|bz2|xz))+$")
_ONTOLOGY_SUFFIX = re.compile(r"_(dbpedia|schema)$")
_PLACEHOLDER_HEADER = re.compile(r"col\d+")


class _Label(NamedTuple):
    table: str
    columns: tuple[int, ...]
    """One for a type. For a relation, the subject and then the object."""
    name: str


def read_labelled_tables(
    benchmark: str, paths: list[Path], folder: str | Path | None, on_error: OnError, out: Path
) -> Iterator[Table]:
    """Each table that the files at `paths` label, with the labels of them all. None is `out`."""
    read_labels, read_table = {
        "semtab": (_semtab_labels, _semtab_table),
        "sotab": (_sotab_labels, _sotab_table),
    }[benchmark]
    labels: dict[str, list[_Label]] = defaultdict(list)
    for path in paths:
        with reporting(str(path), on_error):
            for label in list(read_labels(path)):
                labels[_EXTENSIONS.sub("", label.table)].append(label)
    if not labels:
        return
    folder = Path(folder or paths[0].parent)
    files: dict[str, list[Path]] = defaultdict(list)
    for file in map(Path, expand_sources([folder], on_error=on_error)):
        files[_EXTENSIONS.sub("", file.name)].append(file)
    if files.keys().isdisjoint(labels):
        raise WatchogError(f"No labelled table is under {folder}: name their folder with --tables.")
    check_destination(out, overwrite=True, inputs=(x for name in labels for x in files[name]))
    for name, own_labels in labels.items():
        with reporting(f"table {name}", on_error):
            if len(files[name]) != 1:
                raise Unreadable(f"{len(files[name])} files under {folder} have that name")
            yield _labelled(read_table(name, files[name][0]), own_labels)


def _labelled(table: Table, labels: list[_Label]) -> Table:
    types: dict[int, list[str]] = {}
    relations = []
    for columns, name in dict.fromkeys((label.columns, label.name) for label in labels):
        if max(columns) >= len(table.columns):
            raise Unreadable(f"column {max(columns)} has a label, and is not in the table")
        if name and len(columns) == 1:
            types.setdefault(columns[0], []).append(name)
        elif name and columns[0] != columns[1]:
            relations.append(Relation(columns[0], columns[1], name))
    return replace(table, types=types, relations=relations)


def _semtab_labels(path: Path) -> Iterator[_Label]:
    """GitTables' files have a header. The other tracks' are bare: table, columns, IRI."""
    if "table_id" in next(csv_rows(path), []):
        rows = csv_fields(path, ["table_id", "target_column", "annotation_label"])
        for table, column, name in rows:
            yield _Label(_ONTOLOGY_SUFFIX.sub("", table), (column_number(column),), name)
        return
    for row in csv_rows(path):
        if len(row) not in (3, 4) or not row[-1].startswith("http"):
            raise Unreadable("each row must hold a table, one or two columns, and an IRI")
        # Further IRIs are equivalents of the first.
        name = re.split("[/#]", re.split(r"[\s,]+http", row[-1])[0])[-1]
        yield _Label(row[0], tuple(map(column_number, row[1:-1])), name)


def _semtab_table(name: str, path: Path) -> Table:
    headers, columns = csv_columns(path)
    if headers[:2] == ["", "col0"]:
        # GitTables' leading column of row numbers is not counted.
        headers, columns = headers[1:], columns[1:]
    is_unnamed = all(map(_PLACEHOLDER_HEADER.fullmatch, headers))
    return Table(name, columns, None if is_unnamed else headers)


def _sotab_labels(path: Path) -> Iterator[_Label]:
    subject = ["main_column_index"] if "main_column_index" in next(csv_rows(path), []) else []
    for table, *columns, name in csv_fields(
        path, ["table_name", *subject, "column_index", "label"]
    ):
        yield _Label(table, tuple(map(column_number, columns)), name)


def _sotab_table(name: str, path: Path) -> Table:
    try:
        rows = [json.loads(line) for line in lines(path)]
        width = 1 + max(map(int, set().union(*(row.keys() for row in rows))))
    except (ValueError, AttributeError, RecursionError) as error:
        raise Unreadable("each line must be a JSON object of column numbers and cells") from error
    limits.check(width, limits.COLUMNS, "columns")
    keys = map(str, range(width))
    return Table(name, [[_sotab_cell(row.get(key)) for row in rows] for key in keys])


def _sotab_cell(value: object) -> str:
    return ", ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)
