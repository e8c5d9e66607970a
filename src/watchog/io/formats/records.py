"""The record format: JSON Lines, one table a line, gzipped where the name ends in `.gz`."""

import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from watchog.errors import WatchogError
from watchog.output import replacing
from watchog.table import PAGE, Context, ForeignKey, Relation, Table

RECORD_VERSION = 1


def parse_records(lines: Iterable[bytes | str], name: str) -> Iterator[Table]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            yield from_record(json.loads(line))
        except json.JSONDecodeError as error:
            raise WatchogError(f"{name}, line {number}: not valid JSON ({error.msg}).") from error
        except (ValueError, RecursionError) as error:
            raise WatchogError(f"{name}, line {number}: {error}.") from error


def write_records(tables: Iterable[Table], path: str | Path, *, overwrite: bool = False) -> int:
    """Write tables in the record format, and return how many there were."""
    path, count = Path(path), 0
    with (
        replacing(path, overwrite=overwrite, private=True) as draft,
        gzip.open(draft, "wb", 5) if path.suffix == ".gz" else open(draft, "wb") as file,
    ):
        for table in tables:
            line = json.dumps(to_record(table), ensure_ascii=False) + "\n"
            # A lone surrogate comes out as its JSON escape.
            file.write(line.encode(errors="backslashreplace"))
            count += 1
    return count


def to_record(table: Table) -> dict[str, Any]:
    optional = {
        "name": table.name,
        "headers": table.headers,
        "header_in_doubt": table.header_in_doubt,
        "declared_types": table.declared_types,
        "comments": table.comments,
        "primary_key": list(table.primary_key),
        "foreign_keys": [[list(own), id_, list(to)] for own, id_, to in table.foreign_keys],
        "types": {str(i): labels for i, labels in table.types.items()},
        "possible_types": {str(i): labels for i, labels in table.possible_types.items()},
        "relations": [list(relation) for relation in table.relations],
        "unrelated": [list(pair) for pair in table.unrelated],
        "evidence": table.evidence,
        "links": table.links,
        **asdict(table.context),
    }
    present = {name: value for name, value in optional.items() if value}
    return {"id": table.id, "columns": table.columns, **present}


def from_record(record: Any) -> Table:
    """Check a parsed record. A `ValueError` says what is wrong with it."""
    _require(isinstance(record, dict), "a record must be a JSON object")
    version = record.get("version", 1)
    _require(type(version) is int, "'version' must be a whole number")
    _require(version <= RECORD_VERSION, f"record version {version} needs a newer Watchog")
    _require(isinstance(record.get("id"), str), "'id' must be a string")
    columns, headers, links = record.get("columns"), record.get("headers"), record.get("links")
    _require(_is_text_grid(columns), "'columns' must be a list of lists of strings")
    width = len(columns)
    _require(
        headers is None or _is_text_per_column(headers, width),
        "'headers' must hold one string for each column",
    )
    _require(
        links is None
        or (isinstance(links, list) and len(links) == width and all(map(_is_text_grid, links))),
        "'links' must hold, for each column and cell, a list of titles",
    )
    relations = [Relation(*entry) for entry in _pairs(record, "relations", width, n_labels=1)]
    evidence = record.get("evidence") or []
    _require(
        isinstance(evidence, list) and len(evidence) in (0, len(relations)),
        "'evidence' must hold one entry for each relation",
    )
    context = {field.name: record.get(field.name) or "" for field in fields(Context)}
    _require(_is_texts(list(context.values())), "titles, texts and captions must be strings")
    # Earlier releases let users keep anything under these keys, so other shapes are passed over.
    name, declared_types, comments = map(record.get, ("name", "declared_types", "comments"))
    primary_key = record.get("primary_key")
    return Table(
        id=record["id"],
        columns=columns,
        headers=headers,
        types=_column_labels(record, "types", width),
        possible_types=_column_labels(record, "possible_types", width),
        relations=relations,
        unrelated=[(a, b) for a, b in _pairs(record, "unrelated", width, n_labels=0)],
        evidence=evidence,
        links=links,
        context=Context(**context),
        name=name if isinstance(name, str) else "",
        declared_types=declared_types if _is_text_per_column(declared_types, width) else None,
        comments=comments if _is_text_per_column(comments, width) else None,
        primary_key=tuple(primary_key) if _are_columns(primary_key, width) else (),
        foreign_keys=list(_foreign_keys(record.get("foreign_keys"), width)),
        header_in_doubt=bool(headers) and record.get("header_in_doubt") is True,
    )


def _foreign_keys(entries: object, width: int) -> Iterator[ForeignKey]:
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case [own, str(table_id), headers] if _are_columns(own, width):
                if _is_text_per_column(headers, len(own)):
                    yield ForeignKey(tuple(own), table_id, tuple(headers))


def _are_columns(value: object, width: int) -> bool:
    return isinstance(value, list) and all(type(i) is int and 0 <= i < width for i in value)


def _column_labels(record: dict[str, Any], name: str, width: int) -> dict[int, list[str]]:
    entries = record.get(name) or {}
    _require(isinstance(entries, dict), f"'{name}' must map column indices to lists of labels")
    for key, labels in entries.items():
        _require(key.isdecimal() and int(key) < width, f"'{name}' names no such column: {key}")
        _require(
            _is_texts(labels) and all(labels), f"'{name}' of column {key} must be a list of labels"
        )
    return {int(key): labels for key, labels in entries.items() if labels}


def _pairs(record: dict[str, Any], name: str, width: int, n_labels: int) -> list[list[Any]]:
    entries: list[list[Any]] = record.get(name) or []
    _require(isinstance(entries, list), f"'{name}' must be a list")
    for number, entry in enumerate(entries, start=1):
        if not (
            isinstance(entry, list)
            and len(entry) == 2 + n_labels
            and all(type(index) is int and PAGE <= index < width for index in entry[:2])
            and entry[0] != entry[1]
            and _is_texts(entry[2:])
        ):
            shape = "two of the table's columns" + " and a label" * n_labels
            raise ValueError(f"entry {number} of '{name}' must be {shape}")
    return entries


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {str}


def _is_text_per_column(value: Any, width: int) -> bool:
    return _is_texts(value) and len(value) == width


def _is_text_grid(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_texts, value))


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
