"""The files of published benchmarks, as tables."""

import codecs
import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import ijson

from watchog.errors import OnError, Unreadable, WatchogError, first_line, reporting
from watchog.io import expand_sources, limits
from watchog.io.compression import open_decompressed
from watchog.io.formats.records import from_record
from watchog.io.input_file import read_lines
from watchog.io.values import cell_text
from watchog.output import check_destination
from watchog.table import Relation, Table

# Sato's VizNet tables, raw or as Doduo ships them. The labels were headers, so none are kept.

# pandas names the second `city` of a table `city.1`.
_REPEAT_NUMBER = re.compile(r"(\.\d+)+$")
_UNLABELLED_CLASS_ID = "-1"


class _Column(NamedTuple):
    number: int
    label: str
    cells: list[str]


def read_sato(path: Path) -> Table:
    headers, columns = _csv_columns(path)
    labels = (_REPEAT_NUMBER.sub("", header.strip()) for header in headers)
    return Table(str(path), columns, types={i: [label] for i, label in enumerate(labels) if label})


def read_doduo(path: Path, separator: str | None) -> Iterator[Table]:
    """A row a column. A first pass counts each table's rows, so they need not be neighbours."""
    widths: Counter[str] = Counter()
    n_with_semicolons = 0
    for table_id, data in _csv_fields(path, ["table_id", "data"]):
        widths[table_id] += 1
        n_with_semicolons += ";" in data
    # Doduo joins cells by spaces, and REVEAL's files of the same layout by semicolons.
    separator = separator or (";" if 2 * n_with_semicolons > widths.total() else " ")

    unfinished: dict[str, list[_Column]] = defaultdict(list)
    rows = _csv_fields(path, ["table_id", "col_idx", "class", "class_id", "data"])
    for table_id, number, name, class_id, data in rows:
        label = "" if class_id == _UNLABELLED_CLASS_ID else name
        cells = data.split(separator) if data else []
        unfinished[table_id].append(_Column(_column_number(number), label, cells))
        if len(unfinished[table_id]) == widths[table_id]:
            columns = sorted(unfinished.pop(table_id))
            types = {i: [column.label] for i, column in enumerate(columns) if column.label}
            yield Table(table_id, [column.cells for column in columns], types=types)


# TURL's WikiTable files: column types, relations, and the unlabelled corpus.

type Record = dict[str, Any]

_FAILURES_OF_A_WRONG_FILE = 5


def read_turl_types(path: Path, on_error: OnError) -> Iterator[Table]:
    return _turl_tables(path, _json_items(path), _with_types, on_error)


def read_turl_relations(path: Path, on_error: OnError) -> Iterator[Table]:
    return _turl_tables(path, _json_items(path), _with_relations, on_error)


def read_turl_corpus(path: Path, on_error: OnError) -> Iterator[Table]:
    return _turl_tables(path, _lines(path), _corpus_record, on_error)


def _turl_tables(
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


# SemTab and SOTAB: CSVs of labels, beside a folder that holds a file for each table.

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
    if "table_id" in next(_csv_rows(path), []):
        rows = _csv_fields(path, ["table_id", "target_column", "annotation_label"])
        for table, column, name in rows:
            yield _Label(_ONTOLOGY_SUFFIX.sub("", table), (_column_number(column),), name)
        return
    for row in _csv_rows(path):
        if len(row) not in (3, 4) or not row[-1].startswith("http"):
            raise Unreadable("each row must hold a table, one or two columns, and an IRI")
        # Further IRIs are equivalents of the first.
        name = re.split("[/#]", re.split(r"[\s,]+http", row[-1])[0])[-1]
        yield _Label(row[0], tuple(map(_column_number, row[1:-1])), name)


def _semtab_table(name: str, path: Path) -> Table:
    headers, columns = _csv_columns(path)
    if headers[:2] == ["", "col0"]:
        # GitTables' leading column of row numbers is not counted.
        headers, columns = headers[1:], columns[1:]
    is_unnamed = all(map(_PLACEHOLDER_HEADER.fullmatch, headers))
    return Table(name, columns, None if is_unnamed else headers)


def _sotab_labels(path: Path) -> Iterator[_Label]:
    subject = ["main_column_index"] if "main_column_index" in next(_csv_rows(path), []) else []
    for table, *columns, name in _csv_fields(
        path, ["table_name", *subject, "column_index", "label"]
    ):
        yield _Label(table, tuple(map(_column_number, columns)), name)


def _sotab_table(name: str, path: Path) -> Table:
    try:
        rows = [json.loads(line) for line in _lines(path)]
        width = 1 + max(map(int, set().union(*(row.keys() for row in rows))))
    except (ValueError, AttributeError, RecursionError) as error:
        raise Unreadable("each line must be a JSON object of column numbers and cells") from error
    limits.check(width, limits.COLUMNS, "columns")
    keys = map(str, range(width))
    return Table(name, [[_sotab_cell(row.get(key)) for row in rows] for key in keys])


def _sotab_cell(value: object) -> str:
    return ", ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)


# Files a piece at a time. They are UTF-8, and may be compressed.


def _csv_rows(path: Path) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    with _open(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        rows = csv.reader(read_lines(text), strict=True)
        try:
            yield from filter(None, rows)
        except csv.Error as error:
            raise Unreadable(f"line {rows.line_num} is not valid CSV ({error})") from error
        except UnicodeDecodeError as error:
            raise Unreadable("it is not UTF-8 text") from error


def _csv_fields(path: Path, names: Sequence[str]) -> Iterator[list[str]]:
    """The named fields of each row below the header."""
    rows = _csv_rows(path)
    header = next(rows, [])
    if missing := [name for name in names if name not in header]:
        raise Unreadable(f"its header lacks {', '.join(missing)}")
    places = [header.index(name) for name in names]
    for number, row in enumerate(rows, start=2):
        if len(row) != len(header):
            raise Unreadable(f"row {number} has {len(row)} fields, and the header {len(header)}")
        yield [row[place] for place in places]


def _csv_columns(path: Path) -> tuple[list[str], list[list[str]]]:
    """The headers and the columns of one table."""
    columns = list(zip_longest(*_csv_rows(path), fillvalue=""))
    if not columns:
        raise Unreadable("it is empty")
    return [column[0] for column in columns], [list(column[1:]) for column in columns]


def _json_items(path: Path) -> Iterator[Any]:
    """The items of a JSON list, which is never held whole."""
    with _open(path) as file:
        if not file.peek().lstrip().startswith(b"["):
            raise Unreadable("it is not a JSON list")
        try:
            yield from ijson.items(file, "item")
        except (ijson.JSONError, UnicodeDecodeError) as error:
            raise Unreadable(f"it is not valid JSON ({first_line(error)})") from error


def _lines(path: Path) -> Iterator[bytes]:
    with _open(path) as file:
        yield from filter(bytes.strip, read_lines(file))


def _column_number(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 9:
        raise Unreadable("a column's number is not a number")
    return int(text)


@contextmanager
def _open(path: Path) -> Iterator[io.BufferedReader]:
    with open_decompressed(path) as file:
        if file.peek().startswith(codecs.BOM_UTF8):
            file.read(len(codecs.BOM_UTF8))
        yield file
