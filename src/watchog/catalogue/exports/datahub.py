"""Metadata change proposals, as DataHub's `file` source reads them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any, TextIO
from urllib.parse import quote

from watchog.catalogue.entries import Catalogue, Entry, Join, unique_names
from watchog.catalogue.exports.common import database_of, description_of, facts_of, tags_of

type Json = dict[str, Any]

_PLATFORMS = {"postgresql": "postgres", "gs": "gcs"}
_FIELD_TYPES: dict[str | None, str] = {
    "integer": "Number",
    "decimal": "Number",
    "boolean": "Boolean",
    "date": "Date",
    "time": "Time",
    "datetime": "Time",
    "json": "Record",
    "binary": "Bytes",
    None: "Null",
}


def write_datahub(catalogue: Catalogue, file: TextIO) -> None:
    file.write("[")
    for number, proposal in enumerate(_proposals(catalogue)):
        file.write(",\n" if number else "\n")
        file.write(json.dumps(proposal))
    file.write("\n]\n")


def _proposals(catalogue: Catalogue) -> Iterator[Json]:
    datasets = [(_urn(entry), unique_names(entry)) for entry in catalogue.tables()]
    keys = defaultdict(list)
    for _, parts in groupby(catalogue.joins, lambda join: join.join_number):
        key = list(parts)
        if all(part.to_position is not None for part in key):
            keys[key[0].from_table_number].append(_foreign_key(key, datasets))
    tags: set[str] = set()
    for number, entry in enumerate(catalogue.tables(), 1):
        urn, names = datasets[number - 1]
        schema = {
            "schemaName": entry.short_name,
            "platform": f"urn:li:dataPlatform:{_dataset(entry)[0]}",
            "version": 0,
            "hash": "",
            "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
            "fields": [_field(entry, position, x, catalogue) for position, x in enumerate(names)],
            "foreignKeys": keys[number],
        }
        yield _proposal("dataset", urn, "status", {"removed": False})
        yield _proposal("dataset", urn, "schemaMetadata", schema)
        tags.update(tag for column in entry.columns for tag in tags_of(column))
    # Its key makes a tag exist, and replaces nothing that people gave it.
    yield from (_proposal("tag", f"urn:li:tag:{x}", "tagKey", {"name": x}) for x in sorted(tags))


def _proposal(entity: str, urn: str, name: str, aspect: Json) -> Json:
    return {
        "entityType": entity,
        "entityUrn": urn,
        "changeType": "UPSERT",
        "aspectName": name,
        "aspect": {"json": aspect},
    }


def _field(entry: Entry, position: int, name: str, catalogue: Catalogue) -> Json:
    column = entry.columns[position]
    kind = _FIELD_TYPES.get(column["data_type"], "String")
    written = entry.comment(position)
    return {
        "fieldPath": name,
        "nullable": position not in entry.primary_key,
        "isPartOfKey": position in entry.primary_key,
        "description": "\n\n".join(filter(None, [written, description_of(column, catalogue)])),
        "type": {"type": {f"com.linkedin.schema.{kind}Type": {}}},
        "nativeDataType": entry.declared_type(position) or column["data_type"] or "",
        "globalTags": {"tags": [{"tag": f"urn:li:tag:{tag}"} for tag in tags_of(column)]},
        "jsonProps": json.dumps({"watchog": facts_of(column)}),
    }


def _foreign_key(parts: list[Join], datasets: list[tuple[str, list[str]]]) -> Json:
    def field(table: int | None, position: int | None) -> str:
        urn, names = datasets[(table or 0) - 1]
        return f"urn:li:schemaField:({urn},{_encoded(names[position or 0])})"

    first = parts[0]
    return {
        "name": f"{'declared' if first.declared else 'inferred'}_{first.join_number}",
        "sourceFields": [field(x.from_table_number, x.from_position) for x in parts],
        "foreignFields": [field(x.to_table_number, x.to_position) for x in parts],
        "foreignDataset": datasets[(first.to_table_number or 0) - 1][0],
    }


def _urn(entry: Entry) -> str:
    platform, name = _dataset(entry)
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{_encoded(name)},PROD)"


def _dataset(entry: Entry) -> tuple[str, str]:
    """A platform and a name. A database's tables get those that DataHub's own sources give."""
    database = database_of(entry)
    if database and database.kind:
        is_mysql = database.kind in ("mysql", "mariadb")
        schema = entry.schema or database.name * is_mysql
        names = filter(None, [database.name * (not is_mysql), schema, entry.name])
        return _PLATFORMS.get(database.kind, database.kind), ".".join(names)
    scheme, _, path = entry.id.partition("://")
    return (_PLATFORMS.get(scheme, scheme), path) if scheme in ("s3", "gs") else ("file", entry.id)


def _encoded(name: str) -> str:
    return re.sub("[,()␟]", lambda mark: quote(mark[0]), name)
