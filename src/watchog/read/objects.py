"""JSON arrays and JSON Lines: of objects that are rows, or of records that are whole tables."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from watchog.read import limits
from watchog.read.failures import Unreadable
from watchog.read.finder import find_table
from watchog.read.options import ReadOptions
from watchog.read.records import from_record, parse_records
from watchog.read.sampling import ENOUGH_VALUES, Row, sample_rows
from watchog.read.text import LARGE_FILE_BYTES, open_text, read_lines, spread_blocks
from watchog.read.values import cell_text
from watchog.table import Table

_JSON_START = re.compile(r'\{\s*("|\}\s*$)|\[\s*([{\[]|\]\s*$)')
_FLATTENED_LEVELS = 4
_BATCH_CELLS = 500_000
# Numbers stay as they were written, so long ids and trailing zeros survive.
_parse = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


def is_json(start: str) -> bool:
    return bool(_JSON_START.match(start))


def is_record(line: str | bytes) -> bool:
    """Whether a line is meant as a whole table, however faulty, rather than as a row."""
    try:
        return _is_record(json.loads(line))
    except (ValueError, RecursionError):
        return False


def read_json(path: Path, name: str, encoding: str, options: ReadOptions) -> Iterator[Table]:
    try:
        with open_text(path, encoding) as file:
            is_array = file.read(4096).lstrip("\ufeff \t\r\n").startswith("[")
            file.seek(0)
            lines = (line.removeprefix("\ufeff") for line in read_lines(file))
            start = [] if is_array else list(islice(filter(str.strip, lines), 2))
            is_lines = len(start) == 2 and start[1].startswith("{")
            file.seek(0)
            lines = (line.removeprefix("\ufeff") for line in read_lines(file))
            if start and is_record(start[0]):
                yield from parse_records(lines, name)
            elif not is_lines:
                limits.check(path.stat().st_size, limits.DOCUMENT_BYTES, "bytes of JSON")
                yield from _document_tables(file.read().removeprefix("\ufeff"), name, options)
            elif path.stat().st_size <= LARGE_FILE_BYTES or not options.sample_rows:
                yield _objects_table(name, _parse_lines(lines), options.sample_rows)
            else:
                blocks = spread_blocks(path, encoding, len(start[0]))
                spread = chain(start, (line for block in blocks for line in block.split("\n")))
                objects = _parse_lines(spread, numbered=False)
                yield _objects_table(name, objects, options.sample_rows, counted=False)
    except RecursionError:
        raise Unreadable("it passes the limit of about 900 levels of nesting") from None


def _is_record(value: Any) -> bool:
    if not isinstance(value, dict) or "columns" not in value:
        return False
    columns = value["columns"]
    is_grid = isinstance(columns, list) and any(isinstance(column, list) for column in columns)
    return is_grid or ("id" in value and value.keys() <= {"id", "columns", "headers", "types"})


def _parse_lines(lines: Iterable[str], *, numbered: bool = True) -> Iterator[Any]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                yield _parse(line)
            except json.JSONDecodeError as error:
                where = f"line {number}" if numbered else "a line"
                raise Unreadable(f"{where} is not valid JSON ({error.msg})") from error


def _document_tables(text: str, name: str, options: ReadOptions) -> Iterator[Table]:
    try:
        document = _parse(text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno} is not valid JSON ({error.msg})") from error
    items = document if isinstance(document, list) else [document]
    if not any(items):
        raise Unreadable("it is empty")
    if _is_record(items[0]):
        # Parsed again, since a record's numbers are numbers.
        records = json.loads(text, strict=False)
        for number, record in enumerate(records if items is document else [records], start=1):
            try:
                yield from_record(record)
            except ValueError as error:
                raise Unreadable(f"in record {number}, {error}") from error
    elif all(isinstance(item, list) for item in items):
        yield find_table(name, (list(map(cell_text, item)) for item in items), options)
    else:
        # An API's answer wraps its rows: {"count": 2, "results": [...]}.
        arrays = {key: value for key, value in _flatten(document) if _is_rows(value)}
        for key, objects in (arrays or {"": items}).items():
            table_id = f"{name}#{key}" if len(arrays) > 1 else name
            yield _objects_table(table_id, objects, options.sample_rows)


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _flatten(value: Any, prefix: str = "", level: int = 1) -> Iterator[tuple[str, Any]]:
    """An object's fields, with those of nested objects named as `address.city`."""
    for key, field in value.items() if isinstance(value, dict) else ():
        if isinstance(field, dict) and level < _FLATTENED_LEVELS:
            yield from _flatten(field, f"{prefix}{key}.", level + 1)
        else:
            yield prefix + key, field


def _objects_table(name: str, objects: Iterable[Any], size: int, *, counted: bool = True) -> Table:
    positions: dict[str, int] = {}
    kept: list[Row] = []
    batch: list[Row] = []
    n_rows = 0

    def sampled(rows: list[Row], share: int) -> list[Row]:
        return sample_rows([row + [""] * (len(positions) - len(row)) for row in rows], share)

    def share() -> int:
        return size and max(ENOUGH_VALUES, size * len(batch) * len(positions) // _BATCH_CELLS)

    for item in objects:
        if item is None:
            continue
        n_rows += 1
        if not isinstance(item, dict):
            raise Unreadable(f"item {n_rows} is not a JSON object")
        row = [""] * len(positions)
        for key, value in _flatten(item):
            if key not in positions:
                positions[key] = len(row)
                limits.check(len(positions), limits.COLUMNS, "columns")
                row.append("")
            row[positions[key]] = value if type(value) is str else cell_text(value)
        batch.append(row)
        if len(batch) * len(positions) >= _BATCH_CELLS:
            kept += sampled(batch, share())
            batch.clear()
    rows = sampled(kept + sampled(batch, share()) if kept else batch, size)
    is_sampled = len(rows) < n_rows or not counted
    table = Table(
        id=name,
        columns=[list(cells) for cells in zip(*rows, strict=True)],
        headers=list(positions),
        sampled=is_sampled,
        source_rows=n_rows if is_sampled and counted else None,
    )
    # A null in place of a nested object is no column beside that object's fields.
    parents = {key.rpartition(".")[0] for key in positions if "." in key}
    return table.select_columns(
        [
            index
            for key, index in positions.items()
            if key not in parents or any(table.columns[index])
        ]
    )
