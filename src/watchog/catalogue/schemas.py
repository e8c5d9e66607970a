"""A Frictionless Table Schema for each table, and CSVW metadata for each delimited file.

No column is given a narrower data type than text: a sample cannot vouch for every row.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from watchog.catalogue.entries import Entry, Writer
from watchog.model.task import Label
from watchog.output import replacing_folder

SCHEMAS = "schemas"
_LONGEST_STEM = 60


@contextmanager
def schema_writer(folder: Path, types: dict[str, Label], own: set[str]) -> Iterator[Writer]:
    """Of the files that are in the folder already, only those in `own` are touched."""
    taken: set[str] = set()

    def write(entry: Entry) -> None:
        labels = [x["type"] and types.get(x["type"], Label(x["type"])) for x in entry.columns]
        documents = [table_schema(entry, labels)]
        if entry.dialect:
            documents.append(csvw_metadata(entry, labels, _url(entry, folder)))
        for name, document in zip(_file_names(entry, taken), documents, strict=True):
            (draft / name).write_text(json.dumps(document, indent=1) + "\n")

    with replacing_folder(folder, own=own) as draft:
        yield write


def schema_names(entries: Iterable[Entry]) -> set[str]:
    """The files that `schema_writer` makes of these entries."""
    taken: set[str] = set()
    return {name for entry in entries for name in _file_names(entry, taken)}


def _file_names(entry: Entry, taken: set[str]) -> list[str]:
    # Tables in different folders, or in one record file, can share a name.
    readable = re.sub(r"[^A-Za-z0-9_.-]+", "-", entry.id.rpartition("/")[2]).lstrip(".-")
    digests = (hashlib.sha256(json.dumps([entry.location, entry.id, n]).encode()) for n in count())
    stems = (f"{readable[:_LONGEST_STEM]}-{digest.hexdigest()[:8]}" for digest in digests)
    taken.add(stem := next(stem for stem in stems if stem not in taken))
    return [f"{stem}.schema.json", *[f"{stem}.csv-metadata.json"] * bool(entry.dialect)]


def table_schema(entry: Entry, labels: list[Label | None]) -> dict[str, Any]:
    fields = []
    for name, column, label in zip(_unique_names(entry), entry.columns, labels, strict=True):
        field = {"name": name, "type": "string" if entry.dialect else "any"}
        if label:
            field |= _present(
                description=label.description,
                rdfType=label.iri if _is_class(label) else None,
                watchog=_verdict(column, label),
            )
        fields.append(field)
    return {"title": entry.id, "fields": fields}


def csvw_metadata(entry: Entry, labels: list[Label | None], url: str) -> dict[str, Any]:
    columns = []
    for name, column, label in zip(_unique_names(entry), entry.columns, labels, strict=True):
        # A name is a URI template's variable, and may not start with an underscore.
        variable = re.sub(
            r"^_|[.~-]", lambda x: f"%{ord(x[0]):02X}", quote(name, "", errors="replace")
        )
        described = _present(name=variable, titles=column["header"], datatype="string")
        if label:
            described |= _present(**{"dc:type": label.name, "dc:description": label.description})
            if label.iri:
                is_class = _is_class(label)
                described |= (
                    {"rdfs:range": {"@id": label.iri}} if is_class else {"propertyUrl": label.iri}
                )
        columns.append(described)
    return {
        "@context": "http://www.w3.org/ns/csvw",
        "url": url,
        "dc:title": entry.id,
        "dialect": entry.dialect,
        "tableSchema": {"columns": columns},
    }


def _unique_names(entry: Entry) -> list[str]:
    """As Frictionless names them: `field3` for a blank header, and `name2` for a second `name`."""
    names: dict[str, None] = {}
    for column in entry.columns:
        name = header = column["header"] or f"field{column['index'] + 1}"
        numbers = count(2)
        while name in names:
            name = f"{header}{next(numbers)}"
        names[name] = None
    return list(names)


def _url(entry: Entry, folder: Path) -> str:
    if not os.path.isabs(entry.location):
        return entry.location
    if Path(entry.location).drive != folder.resolve().drive:
        # On Windows no relative path leads to another drive or share.
        return Path(entry.location).as_uri()
    # Only what would change the URL's meaning is escaped, since the csvw package unescapes nothing.
    path = Path(os.path.relpath(entry.location, folder.resolve())).as_posix()
    return re.sub("[%#?]", lambda mark: quote(mark[0]), path)


def _is_class(label: Label) -> bool:
    """By RDF's convention a class's name is capitalised, and a property's is not."""
    return re.split("[/#]", label.iri or "")[-1][:1].isupper()


def _verdict(column: dict[str, Any], label: Label) -> dict[str, Any]:
    return {
        "type": label.name,
        "confidence": column["confidence"],
        "personal": label.personal,
        "by_person": "by_person" in column,
    }


def _present(**properties: Any) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value}
