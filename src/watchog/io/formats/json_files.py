"""JSON and JSON Lines: rows in any of their usual shapes, or records that are whole tables."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, starmap, takewhile, zip_longest
from typing import Any

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.finder import find_table
from watchog.io.formats.records import from_record, parse_records
from watchog.io.input_file import InputFile, read_lines
from watchog.io.nested import (
    are_proper_names,
    entry,
    have_data_for_keys,
    is_data_key,
    objects_table,
    with_fields_beside,
)
from watchog.io.options import ReadOptions
from watchog.io.values import cell_text
from watchog.table import Table

type Rows = Iterable[Any]

_JSON_START = re.compile(r'\{\s*("|\}\s*$)|\[\s*([{\["]|-?[\d.]+\s*,|\]\s*$)')
# Comments and code fences. No line of JSON starts like one.
_ASIDE = re.compile(r"^[ \t]*(//|#|```).*", re.MULTILINE)
_STREAMED_BYTES = 10 * limits.MB
_HELD_ITEMS = 1_000
_WRAPPER_LEVELS = 4
_MOST_TABLES = 100
_decode = json.JSONDecoder(strict=False).decode


class _LongArray(list[Any]):
    """The start of an array, or of an object's entries, that was sampled while it was parsed."""

    table: Table
    is_a_table = False
    """Whether `table` was asked for. If not, the array is only a part of some row."""


def is_json(start: str) -> bool:
    has_brackets = "{" in start or "[" in start
    return has_brackets and bool(_JSON_START.match(_ASIDE.sub("", start).lstrip()))


def is_record_line(line: str) -> bool:
    try:
        return '"columns"' in line and _is_record(json.loads(line))
    except ValueError, RecursionError:
        return False


def read_json(file: InputFile) -> Iterator[Table]:
    try:
        yield from _read(file)
    except RecursionError:
        raise Unreadable("it passes the limit of about 900 levels of nesting") from None


def _read(file: InputFile) -> Iterator[Table]:
    with file.open_text() as text:
        # A document may be one long line, of which a piece is enough.
        longest = limits.MB if text.read(1) == "[" else limits.LINE_CHARACTERS
        text.seek(0)
        start = list(islice(filter(_has_content, iter(lambda: text.readline(longest), "")), 2))
        if not start:
            raise Unreadable("it is empty")
        is_lines = len(start) == 2 and start[0].rstrip()[-1] in "]}" and start[1][0] in "[{"
        text.seek(0)
        if is_record_line(start[0]):
            yield from parse_records(read_lines(text), file.id)
        elif is_lines and file.is_large:
            blocks = file.spread_blocks(len(start[0])).values()
            lines = chain(start, (line for block in blocks for line in block.split("\n")))
            table = _lines_table(file, (("a line", line) for line in lines))
            yield replace(table, sampled=True, source_rows=None)
        elif is_lines:
            numbered = enumerate(read_lines(text), start=1)
            yield _lines_table(file, ((f"line {number}", line) for number, line in numbered))
        else:
            del start
            if file.size > _STREAMED_BYTES and (tables := _streamed_tables(file)) is not None:
                yield from tables
                return
            limits.check(file.size, limits.DOCUMENT_BYTES, "bytes in a JSON document")
            document = _parse(_ASIDE.sub("", text.read()))
            yield from _document_tables(file.id, document, file.options)


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not _ASIDE.match(line)


def _parse(text: str, where: str | None = None) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        where = where or f"line {error.lineno}"
        raise Unreadable(f"{where} is not valid JSON ({error.msg})") from error
    except ValueError as error:
        raise Unreadable("it passes the limit of 4,300 digits in a number") from error


def _lines_table(file: InputFile, lines: Iterable[tuple[str, str]]) -> Table:
    """A log's lines of plain text, such as tracebacks, are kept as a column of their own."""
    is_log = ".log" in file.id.lower()

    def rows() -> Rows:
        for where, line in lines:
            try:
                if _has_content(line):
                    yield _parse(line, where)
            except Unreadable:
                if not is_log:
                    raise
                yield {"text": line.strip()}

    return _rows_table(file.id, rows(), file.options)


def _streamed_tables(file: InputFile) -> Iterable[Table] | None:
    """Those of a large document, in little memory. None where it must be parsed whole."""
    long_arrays: list[_LongArray] = []
    if (document := _parse_streaming(file, long_arrays)) is None:
        return None
    tables: Iterable[Table] = _document_tables(file.id, document, file.options)
    if long_arrays:
        tables = list(tables)
    return tables if all(array.is_a_table for array in long_arrays) else None


def _parse_streaming(file: InputFile, long_arrays: list[_LongArray]) -> Any:
    """None where it needs Python's more lenient parser. What is cut short goes in `long_arrays`."""
    import ijson

    def sampled(first: list[Any], rest: Rows) -> _LongArray:
        long_arrays.append(array := _LongArray(first))
        array.table = _rows_table(file.id, chain(first, rest), file.options)
        return array

    def held(items: Iterator[Any], row_types: tuple[type, ...] = (dict,)) -> list[Any]:
        first = list(islice(items, _HELD_ITEMS))
        if len(first) < _HELD_ITEMS or not isinstance(first[0], row_types) or _is_record(first[0]):
            return [*first, *items]
        return sampled(first, items)

    def held_object(fields: Iterator[tuple[str, Any]]) -> dict[str, Any] | _LongArray:
        first = dict(islice(fields, _HELD_ITEMS))
        if len(first) < _HELD_ITEMS or not _has_a_row_a_key(first):
            return first | dict(fields)
        return sampled(list(starmap(entry, first.items())), starmap(entry, fields))

    def build(first: tuple[str, Any], is_in_array: bool = False) -> Any:
        event, value = first
        if event not in ("start_map", "start_array"):
            return value
        inside = takewhile(lambda each: each[0] not in ("end_map", "end_array"), events)
        if event == "start_map":
            # Keys recur from row to row, and ijson makes each anew.
            fields = ((sys.intern(key), build(next(events), is_in_array)) for _, key in inside)
            return dict(fields) if is_in_array else held_object(fields)
        items = (build(each, True) for each in inside)
        return list(items) if is_in_array else held(items)

    try:
        with file.open() as stream:
            if re.match(rb"\s*\[\s*[{\[]", file.read(0, 4096)):
                return held(ijson.items(stream, "item"), (dict, list))
            limits.check(file.size, limits.DOCUMENT_BYTES, "bytes in a JSON document")
            events = ijson.basic_parse(stream)
            document = build(next(events))
            return None if next(events, None) else document
    except ijson.JSONError, UnicodeDecodeError:
        return None


def _is_record(value: Any) -> bool:
    """Whether a value is meant as a whole table, however faulty, rather than as a row."""
    if not isinstance(value, dict) or "columns" not in value or "data" in value:
        return False
    columns = value["columns"]
    is_grid = isinstance(columns, list) and any(isinstance(column, list) for column in columns)
    has_only_record_keys = "id" in value and value.keys() <= {"id", "columns", "headers", "types"}
    return is_grid or has_only_record_keys or ("id" in value and columns == [])


def _document_tables(id_: str, document: Any, options: ReadOptions) -> Iterator[Table]:
    items = document if isinstance(document, list) else [document]
    if items and _is_record(items[0]):
        for number, record in enumerate(items, start=1):
            try:
                yield from_record(record)
            except ValueError as error:
                raise Unreadable(f"in record {number}, {error}") from error
    elif items is document:
        yield _rows_table(id_, items, options)
    elif (rows := _unfold(document)) is not None:
        yield _rows_table(id_, rows, options)
    else:
        yield from _wrapped_tables(id_, document, options)


def _wrapped_tables(id_: str, document: dict[str, Any], options: ReadOptions) -> Iterator[Table]:
    """An API's answer wraps its rows, as in {"count": 2, "results": [...]}."""
    arrays: dict[str, Rows] = {}

    def without_arrays(wrapper: dict[str, Any], prefix: str, levels: int) -> dict[str, Any]:
        rest = {}
        for key, value in wrapper.items():
            if isinstance(value, list) and value and isinstance(value[0], dict):
                arrays[prefix + key] = value
            elif not isinstance(value, dict) or not levels:
                rest[key] = value
            elif not _is_keyed(value):
                rest[key] = without_arrays(value, f"{prefix}{key}.", levels - 1)
            elif all(isinstance(field, dict) for field in value.values()):
                arrays[prefix + key] = starmap(entry, value.items())
            else:
                rest[key] = value
        return rest

    rest = without_arrays(document, "", _WRAPPER_LEVELS)
    if not arrays:
        yield _rows_table(id_, [document], options)
        return
    tables = [_rows_table(id_, rows, options) for rows in arrays.values()]
    if len(tables) > 1:
        tables = [replace(t, id=f"{id_}#{k}", name=k) for k, t in zip(arrays, tables, strict=True)]
    yield from with_fields_beside(tables, rest, id_)


def _unfold(document: dict[str, Any]) -> Rows | None:
    """The rows of an object that is keyed by row or by column, as pandas' `to_json` writes it."""
    names, data, values = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(data, list) and data and all(isinstance(row, list) for row in data):
        if not isinstance(names, list):
            return data
        return (dict(zip(map(cell_text, names), row, strict=False)) for row in data)
    if (rows := _by_column(document)) is not None:
        return rows
    if document and all(map(str.isdecimal, document)) and not any(map(is_data_key, document)):
        return values if all(isinstance(value, dict) for value in values) else None
    if _is_keyed(document):
        return starmap(entry, document.items())
    are_lists = all(isinstance(value, list) for value in values)
    if values and are_lists and not any(isinstance(x, dict | list) for v in values for x in v[:1]):
        return (dict(zip(document, row, strict=True)) for row in zip_longest(*values))
    return None if values else []


def _by_column(document: dict[str, Any]) -> Rows | None:
    """The rows of an object that has an object of cells for each column."""
    values = list(document.values())
    if not all(isinstance(value, dict) for value in values) or any(map(is_data_key, document)):
        return None
    labels = dict.fromkeys(chain.from_iterable(values))
    are_cells = not any(isinstance(x, dict | list) for each in values for x in each.values())
    rows = ({name: cells.get(n) for name, cells in document.items()} for n in labels)
    if all(map(str.isdecimal, labels)) and not all(map(str.isdecimal, document)):
        return rows
    are_row_labels = len(labels) > max(30, 2 * len(values)) or are_proper_names(labels)
    are_row_labels |= all(map(is_data_key, labels))
    if are_cells and are_row_labels and not are_proper_names(document):
        return map(entry, labels, rows, strict=True)
    return None


def _has_a_row_a_key(start: dict[str, Any]) -> bool:
    """Whether the start of a long object shows that it holds records, each under its id."""
    are_records = all(isinstance(value, dict) for value in start.values())
    # Whether numbers are ids or only count the rows depends on the last of them.
    may_count = all(map(str.isdecimal, start)) and not any(map(is_data_key, start))
    return are_records and not may_count and _is_keyed(start) and _by_column(start) is None


def _is_keyed(value: dict[str, Any]) -> bool:
    are_groups = len(value) > _MOST_TABLES and all(
        isinstance(each, list) and each and isinstance(each[0], dict) for each in value.values()
    )
    return are_groups or any(map(is_data_key, value)) or have_data_for_keys([value])


def _rows_table(id_: str, items: Rows, options: ReadOptions) -> Table:
    """The table whose rows are these objects, arrays or plain values."""
    if isinstance(items, _LongArray):
        items.is_a_table = True
        return items.table
    rows = (item for item in items if item is not None)
    first = next(rows, None)
    if first is None:
        raise Unreadable("it is empty")
    if isinstance(first, dict):
        return objects_table(id_, chain([first], rows), options.sample_rows)
    if not isinstance(first, list):
        options = replace(options, header_row=options.header_row or 0)
    arrays = (row if isinstance(row, list) else [row] for row in chain([first], rows))
    return find_table(id_, (list(map(cell_text, row)) for row in arrays), options)
