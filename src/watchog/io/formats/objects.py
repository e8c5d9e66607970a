"""Parsed JSON to tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.finder import find_table
from watchog.io.formats.records import from_record
from watchog.io.options import ReadOptions
from watchog.io.sampling import BATCH_CELLS, Reservoir
from watchog.io.values import cell_text
from watchog.table import Table

_FLATTENED_LEVELS = 4


class _Fields(dict[str, Any]):
    def __missing__(self, key: str) -> None:
        return None


def is_record(value: Any) -> bool:
    """Whether a value is meant as a whole table, however faulty, rather than as a row."""
    if not isinstance(value, dict) or "columns" not in value or "data" in value:
        return False
    columns = value["columns"]
    is_grid = isinstance(columns, list) and any(isinstance(column, list) for column in columns)
    has_only_record_keys = "id" in value and value.keys() <= {"id", "columns", "headers", "types"}
    return is_grid or has_only_record_keys or ("id" in value and columns == [])


def document_tables(name: str, document: Any, options: ReadOptions) -> Iterator[Table]:
    items = document if isinstance(document, list) else [document]
    if items and is_record(items[0]):
        for number, record in enumerate(items, start=1):
            try:
                yield from_record(record)
            except ValueError as error:
                raise Unreadable(f"in record {number}, {error}") from error
    elif arrays := {key: value for key, value in _flatten(document) if _are_objects(value)}:
        # An API's answer wraps its rows: {"count": 2, "results": [...]}.
        for key, rows in arrays.items():
            yield rows_table(f"{name}#{key}" if len(arrays) > 1 else name, rows, options)
    else:
        yield rows_table(name, items if items is document else _unfold(document), options)


def rows_table(name: str, items: Iterable[Any], options: ReadOptions) -> Table:
    """The table whose rows are these objects, arrays or plain values."""
    rows = (item for item in items if item is not None)
    first = next(rows, None)
    if first is None:
        raise Unreadable("it is empty")
    if isinstance(first, dict):
        return _objects_table(name, chain([first], rows), options.sample_rows)
    if not isinstance(first, list):
        options = replace(options, header_row=options.header_row or 0)
    arrays = (row if isinstance(row, list) else [row] for row in chain([first], rows))
    return find_table(name, (list(map(cell_text, row)) for row in arrays), options)


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _unfold(document: dict[str, Any]) -> Iterable[Any]:
    """The rows of one object, in the shapes that pandas' `to_json` and `to_dict` write."""
    names, data, values = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(data, list) and data and all(isinstance(row, list) for row in data):
        if not isinstance(names, list):
            return data
        return (dict(zip(map(cell_text, names), row, strict=False)) for row in data)
    if all(isinstance(value, dict) for value in values):
        if not all(key.isdecimal() for value in values for key in value):
            return values
        values = [list(value.values()) for value in values]
    if all(isinstance(value, list) for value in values):
        return (dict(zip(document, row, strict=True)) for row in zip_longest(*values))
    return [document]


def _flatten(value: Any, prefix: str = "", level: int = 1) -> Iterator[tuple[str, Any]]:
    """An object's fields, with those of nested objects named as `address.city`."""
    for key, field in value.items() if isinstance(value, dict) else ():
        if isinstance(field, dict) and level < _FLATTENED_LEVELS:
            yield from _flatten(field, f"{prefix}{key}.", level + 1)
        else:
            yield prefix + key, field


def _objects_table(name: str, objects: Iterable[Any], size: int) -> Table:
    reservoir, keys = Reservoir(size), _Fields()
    batch: list[_Fields] = []
    n_cells = 0
    for number, item in enumerate(objects, start=1):
        if not isinstance(item, dict):
            raise Unreadable(f"item {number} is not a JSON object")
        batch.append(fields := _Fields(_flatten(item)))
        keys |= fields
        limits.check(len(keys), limits.COLUMNS, "columns")
        n_cells += len(fields) + 1
        if n_cells >= BATCH_CELLS:
            reservoir.add(batch, keys)
            batch, n_cells = [], 0
    reservoir.add(batch, keys)
    rows = reservoir.rows()
    columns = {key: [cell_text(row.get(key)) for row in rows] for key in keys}
    # A null in place of a nested object is no column beside that object's fields.
    parents = {key.rpartition(".")[0] for key in keys if "." in key}
    headers = [key for key in keys if key not in parents or any(columns[key])]
    return reservoir.mark(Table(name, [columns[key] for key in headers], headers))
