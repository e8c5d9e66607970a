"""What every export says of a column, and where a table is."""

import re
from collections import defaultdict
from typing import NamedTuple
from urllib.parse import unquote

from watchog.catalogue.entries import Catalogue, Column, Entry, Join, types_of

_URL = re.compile(r"(?P<scheme>\w+)[\w+]*://[^/]*/?(?P<path>[^?#]*)")
_PERSONAL = {
    "yes": "Personal data",
    "possible": "Possibly personal data",
    "unread": "Not checked for personal data",
}


class Database(NamedTuple):
    kind: str
    """Its URL's scheme, such as `postgresql`, or "" for a database in a file."""
    name: str


def database_of(entry: Entry) -> Database | None:
    if entry.schema is None:
        return None
    url = _URL.match(entry.source)
    if url and url["scheme"] not in ("sqlite", "duckdb") and entry.location.endswith(("'", '"')):
        return Database(url["scheme"], unquote(url["path"]))
    return Database("", re.split(r"[/\\]", entry.source.partition("#")[0])[-1].partition(".")[0])


def joins_by_column(catalogue: Catalogue) -> dict[tuple[int, int], list[Join]]:
    """Under a table's number and a column's position."""
    found = defaultdict(list)
    for join in catalogue.joins:
        found[join.from_table_number, join.from_position].append(join)
    return dict(found)


def meaning_of(column: Column, catalogue: Catalogue) -> str:
    label = catalogue.types.get(column["type"])
    return (label and label.description) or ""


def description_of(column: Column, catalogue: Catalogue) -> str:
    """Its type with that type's meaning, and any verdict but `no`."""
    types, privacy = ", ".join(types_of(column)), column["privacy"]
    meaning = meaning_of(column, catalogue)
    sentences = [f"{types}: {meaning}" if meaning else f"{types}."] * bool(types)
    if verdict := _PERSONAL.get(privacy["verdict"]):
        categories = ", ".join(privacy["categories"])
        sentences.append(f"{verdict} ({categories})." if categories else f"{verdict}.")
    return " ".join(sentences)


def tags_of(column: Column) -> list[str]:
    tag = {"yes": "personal", "possible": "possibly_personal"}.get(column["privacy"]["verdict"])
    return [tag, *(f"{tag}_{x}" for x in column["privacy"]["categories"])] if tag else []


def facts_of(column: Column) -> dict[str, object]:
    """For tools that take properties."""
    facts = {name: column[name] for name in ("type", "broader", "data_type", "format")}
    facts |= {"confidence": column["type"] and column["confidence"]}
    facts |= {"privacy": column["privacy"]["verdict"], "by_person": "by_person" in column}
    facts |= {name: column["privacy"][name] for name in ("categories", "reasons")}
    return {name: value for name, value in facts.items() if value}
