"""A Frictionless Table Schema for each table, and CSVW metadata for each delimited file.

No column is given a narrower data type than text: a sample cannot vouch for every row.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from watchog.catalogue.entries import Entry, Writer
from watchog.model.task import Label
from watchog.output import replacing_folder
from watchog.scan.job import digest

_LONGEST_STEM = 60


@contextmanager
def schema_writer(folder: Path, types: dict[str, Label]) -> Iterator[Writer]:
    def write(entry: Entry) -> None:
        labels = [x["type"] and types.get(x["type"], Label(x["type"])) for x in entry.columns]
        documents = {"schema": table_schema(entry, labels)}
        if entry.dialect:
            documents["csv-metadata"] = csvw_metadata(entry, labels, _url(entry, folder))
        # Tables in different folders, or in one record file, can share a name.
        readable = re.sub(r"[^A-Za-z0-9_.-]+", "-", entry.id.rpartition("/")[2]).lstrip(".-")
        stems = (
            f"{readable[:_LONGEST_STEM]}-{digest([entry.item.key, entry.id, n])[:8]}"
            for n in count()
        )
        stem = next(stem for stem in stems if not (draft / f"{stem}.schema.json").exists())
        for kind, document in documents.items():
            (draft / f"{stem}.{kind}.json").write_text(json.dumps(document, indent=1) + "\n")

    with replacing_folder(folder, own=[x.name for x in folder.glob("*.json")]) as draft:
        yield write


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
    if not os.path.isabs(entry.item.key):
        return entry.item.key
    # Only what would change the URL's meaning is escaped, since the csvw package unescapes nothing.
    path = Path(os.path.relpath(entry.item.key, folder.resolve())).as_posix()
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
