"""Avro container files."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import fastavro

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.input_file import InputFile, stem_of
from watchog.io.nested import objects_table
from watchog.table import Table

_DECODED_BYTES = 16 * limits.MB


def read_avro(file: InputFile) -> Table:
    """Decoding is slow, so a large file's blocks are all counted, and only some decoded."""
    size, n_rows, is_cut = file.options.sample_rows, 0, False
    step = max(1, file.size // _DECODED_BYTES) if size and not file.is_costly else 1

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal n_rows, is_cut
        for number, block in enumerate(blocks):
            n_rows += block.num_records
            if number % step == 0:
                yield from (row if isinstance(row, dict) else {"value": row} for row in block)
            if is_cut := file.is_costly and file.is_large and block.offset > _DECODED_BYTES:
                return

    try:
        with file.open() as stream:
            blocks = fastavro.block_reader(stream)
            fields = {path: facts for path, *facts in _fields(blocks.writer_schema, "", "")}
            table = objects_table(file.id, rows(), size, first=fields)
    except Unreadable, OSError:
        raise
    except Exception as error:  # Each codec has errors of its own.
        raise Unreadable("it is a damaged Avro file") from error
    facts = [fields.get(header, ["", ""]) for header in table.headers or []]
    comments = [comment for _, comment in facts]
    table = replace(
        table,
        name=stem_of(file.id),
        declared_types=[declared_type for declared_type, _ in facts],
        comments=comments if any(comments) else None,
    )
    if is_cut:
        note = f"the rows after the first {n_rows:,}"
        return replace(table, sampled=True, source_rows=None, skipped=[note])
    return replace(table, sampled=True, source_rows=n_rows) if step > 1 else table


def _fields(schema: Any, path: str, doc: str) -> Iterator[tuple[str, str, str]]:
    """The dotted path, type and comment of each field that holds plain values."""
    match schema:
        case [*union]:
            for each in [each for each in union if each != "null"][:1]:
                yield from _fields(each, path, doc)
        case {"type": "record", "fields": fields}:
            for field in fields:
                inner = f"{path}.{field['name']}" if path else field["name"]
                yield from _fields(field["type"], inner, field.get("doc") or "")
        case {"type": "array", "items": items}:
            yield from _fields(items, f"{path}[]", doc)
        case {"logicalType": str(name)} | {"type": str(name)} | str(name):
            yield path or "value", name, doc
