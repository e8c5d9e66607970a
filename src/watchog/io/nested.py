"""Objects, lists and maps as dotted columns: `customer.address.zip`, `items[].sku`.

Some objects have data for keys, such as e-mail addresses. Such a key must never become a header,
so the object is read as a list of entries, with the key in a column named `key`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.finder import count_of
from watchog.io.sampling import BATCH_CELLS, Reservoir, spread
from watchog.io.values import cell_text, column_text
from watchog.table import Table

_LEVELS = 8
"""What lies deeper stays in one cell, as JSON."""
_JUDGED_OBJECTS = 100
_NESTED = (dict, list)
# An e-mail address, a URL, a hash, or digits that are no year: a date, a phone, an IP address.
_DATA_KEY = re.compile(r"\w@[\w-]+\.\w|^\w+://|^[\da-fA-F-]{16,}$|^(?=.*\d)[\W\dTZ]{5,}$")
_PROPER_NAME = re.compile(r"[^\W\da-z_][^\W\d_'’.-]*+[\w'’.-]*(,? [^\W\da-z_][\w'’.-]*)+")
# What an API says about its answer, beside the rows.
_ENVELOPE = re.compile(
    r"[_@$]?(meta|link|pag|next|prev|status|type|kind|object|version|crs|schema|odata|url|self)",
    re.IGNORECASE,
)
_PATH_STEP = re.compile(r"\.|\[\]")


class _Several(list[Any]):
    """The values that one row has for a field inside a list."""


class _Fields(dict[str, Any]):
    """One row's values, by dotted path."""

    def __missing__(self, path: str) -> None:
        return None

    def add(self, value: Any, path: str, maps: Collection[str], levels: int = _LEVELS) -> None:
        if isinstance(value, dict) and value and levels:
            prefix, is_map = path and f"{path}.", path in maps
            for key, field in value.items():
                if is_map or is_data_key(key):
                    self.add(entry(key, field), f"{path}[]", maps, levels - 1)
                elif (name := f"{prefix}{key}") in self or isinstance(field, _NESTED):
                    self.add(field, name, maps, levels - 1)
                else:
                    self[name] = field
        elif isinstance(value, list) and value and levels:
            for item in value:
                self.add(item, f"{path}[]", maps, levels - 1)
        elif value is None or (isinstance(value, _NESTED) and not value):
            if path:
                self.setdefault(path, None)
        elif (earlier := self[path]) is None:
            self[path] = value
        elif isinstance(earlier, _Several):
            earlier.append(value)
        else:
            self[path] = _Several([earlier, value])


def objects_table(
    id_: str, objects: Iterable[Any], size: int, *, first: Iterable[str] = ()
) -> Table:
    """The table that has a row for each object. `first` names columns that it has in any case."""
    objects = iter(objects)
    head = list(islice(objects, _JUDGED_OBJECTS))
    maps = set(_map_paths(head, ""))
    sample, paths = Reservoir(size), dict.fromkeys(first)
    batch: list[_Fields] = []
    n_cells = 0
    for number, item in enumerate(chain(head, objects), start=1):
        if not isinstance(item, dict):
            raise Unreadable(f"item {number} is not a JSON object")
        batch.append(fields := _Fields())
        fields.add(item, "", maps)
        paths |= fields
        limits.check(len(paths), limits.COLUMNS, "columns")
        n_cells += len(fields) + 1
        if n_cells >= BATCH_CELLS:
            sample.add(batch, paths)
            batch, n_cells = [], 0
    sample.add(batch, paths)
    columns = _columns(sample.rows(), paths, size)
    headers = [path.removeprefix("[].") for path in columns]
    return _counted(sample.mark(Table(id_, list(columns.values()), headers)), sample.n_rows)


def values_table(
    table: Table, columns: Sequence[Sequence[Any]], size: int, types: Mapping[str, str] = {}
) -> Table:
    """Fill in a table's columns from typed values. `types` has those declared for nested fields."""
    kept: list[int] = []
    found: list[tuple[str, list[str]]] = []
    for index, values in enumerate(columns):
        header = table.headers[index] if table.headers else ""
        fields = {}
        if header and not {dict, list}.isdisjoint(map(type, values)):
            maps = set(_map_paths(values[:_JUDGED_OBJECTS], header))
            rows = [_Fields() for _ in values]
            for row, value in zip(rows, values, strict=True):
                row.add(value, header, maps)
            fields = _columns(rows, dict.fromkeys(chain.from_iterable(rows)), size)
        found += fields.items() or [(header, column_text(values))]
        kept += [index] * (len(fields) or 1)
    limits.check(len(found), limits.COLUMNS, "columns")
    table = replace(table, columns=[[] for _ in columns]).select_columns(kept)
    headers, declared = [header for header, _ in found], table.declared_types
    table = replace(
        table,
        columns=[cells for _, cells in found],
        headers=table.headers and headers,
        declared_types=declared and list(map(types.get, headers, declared, strict=True)),
    )
    return _counted(table, len(columns[0]) if columns else 0)


def with_fields_beside(tables: list[Table], fields: dict[str, Any], id_: str) -> list[Table]:
    """A document's tables, and one row of its other fields if these are data.

    An API's answer only wraps its rows, but an order has its customer beside its items.
    """
    beside = objects_table(f"{id_}#.", [fields], 0)
    filled = {h: c[0] for h, c in zip(beside.headers or [], beside.columns, strict=True) if c[0]}
    texts = [
        cell
        for header, cell in filled.items()
        if "@" in cell or (any(map(str.isalpha, cell)) and not _ENVELOPE.match(header))
    ]
    if len(texts) >= 3 or any("@" in cell for cell in texts):
        return [*tables, beside]
    notes = [f"{count_of(len(filled), 'field')} beside the rows"] if filled else []
    return [replace(table, skipped=table.skipped + notes) for table in tables]


@lru_cache(maxsize=4096)
def is_data_key(key: object) -> bool:
    return bool(_DATA_KEY.search(str(key)[:200]))


def are_proper_names(keys: Collection[str]) -> bool:
    return len(keys) >= 4 and sum(
        bool(_PROPER_NAME.fullmatch(key[:99])) for key in keys
    ) >= 0.9 * len(keys)


def have_data_for_keys(objects: Sequence[dict[str, Any]]) -> bool:
    """Whether the keys of these objects, which stand at one path, are data that looks like names.

    The names of fields recur from row to row, and keys that are data hardly do.
    """
    counts = Counter(map(str, chain.from_iterable(objects)))
    if len(counts) <= 0.8 * counts.total():
        return False
    values = [value for each in objects for value in islice(each.values(), _JUDGED_OBJECTS)]
    are_records = (
        len(values) >= (2 if all(" " in key for key in counts) else 3)
        and all(isinstance(value, dict) for value in values)
        and all(2 * len(value.keys() & values[0].keys()) > len(values[0]) for value in values)
    )
    return len(objects) >= 8 or are_records or are_proper_names(counts)


def entry(key: object, value: object) -> dict[str, Any]:
    """A key and its value, as one row."""
    is_record = isinstance(value, dict) and "key" not in value
    return {"key": key} | (value if is_record and isinstance(value, dict) else {"value": value})


def _map_paths(values: Sequence[Any], path: str, levels: int = _LEVELS) -> Iterator[str]:
    """The paths at which these values hold objects that have data for keys."""
    objects = [value for value in values if isinstance(value, dict) and value]
    is_map = bool(objects) and have_data_for_keys(objects)
    if is_map:
        yield path
    inside: dict[str, list[Any]] = defaultdict(list)
    for value in values:
        if isinstance(value, list):
            inside[f"{path}[]"] += value[:_JUDGED_OBJECTS]
    for key, field in chain.from_iterable(map(dict.items, objects)):
        if is_map or is_data_key(key):
            inside[f"{path}[]"].append(entry(key, field))
        elif isinstance(field, _NESTED):
            inside[f"{path}.{key}" if path else str(key)].append(field)
    for inner, fields in inside.items() if levels else ():
        yield from _map_paths(fields[:_JUDGED_OBJECTS], inner, levels - 1)


def _columns(rows: list[_Fields], paths: Collection[str], size: int) -> dict[str, list[str]]:
    """A row's cell is its first value. The further values of lists follow the last row."""
    parents = {path[: step.start()] for path in paths for step in _PATH_STEP.finditer(path)}
    columns = {}
    for path in paths:
        values = [row[path] for row in rows]
        further = [x for value in values if isinstance(value, _Several) for x in value[1:]]
        values = [value[0] if isinstance(value, _Several) else value for value in values]
        cells = list(map(cell_text, values + [further[i] for i in spread(len(further), size)]))
        # A null in place of an object is no column beside that object's fields.
        if path not in parents or any(cells):
            columns[path] = cells
    return columns


def _counted(table: Table, n_rows: int) -> Table:
    return table if table.sampled or table.n_rows == n_rows else replace(table, source_rows=n_rows)
