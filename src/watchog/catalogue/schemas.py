"""A Frictionless Table Schema for each table, and CSVW metadata for each delimited file."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from watchog.catalogue.entries import Column, Entry, Writer, is_personal, unique_names
from watchog.model.task import Label
from watchog.output import replacing_folder
from watchog.table import MISSING_WORDS

SCHEMAS = "schemas"
_LONGEST_STEM = 60


def _spellings(*words: str) -> list[str]:
    return sorted({case(word) for word in words for case in (str, str.upper, str.title)})


_MISSING = _spellings(*MISSING_WORDS, "NaN", "NaT", "Not available")
_BOOLEANS = {
    "trueValues": _spellings("true", "t", "yes", "y", "1"),
    "falseValues": _spellings("false", "f", "no", "n", "0"),
}
_NUMBERS = {"integer": "integer", "decimal": "number"}
_TEMPORAL = ("date", "time", "datetime")

# CSVW requires its readers to know only these patterns. `d` and `M` take one digit or two.
_CSVW_DAYS = {"%Y-%m-%d": "yyyy-MM-dd", "%Y%m%d": "yyyyMMdd"} | {
    mark.join(ours): mark.join(theirs)
    for mark in "-/."
    for ours, theirs in [
        (("%d", "%m", "%Y"), ("d", "M", "yyyy")),
        (("%m", "%d", "%Y"), ("M", "d", "yyyy")),
    ]
}
_CSVW_TIMES = {"%H:%M": "HH:mm", "%H:%M:%S": "HH:mm:ss"}
_CSVW_PATTERNS = (
    _CSVW_DAYS
    | _CSVW_TIMES
    | {f"%Y-%m-%dT{time}": f"yyyy-MM-ddT{pattern}" for time, pattern in _CSVW_TIMES.items()}
    | {
        f"{day} {time}": f"{_CSVW_DAYS[day]} {_CSVW_TIMES[time]}"
        for day in _CSVW_DAYS
        for time in _CSVW_TIMES
    }
)


@contextmanager
def schema_writer(folder: Path, types: dict[str, Label], own: set[str]) -> Iterator[Writer]:
    """Of the files that are in the folder already, only those in `own` are touched."""
    taken: set[str] = set()

    def write(entry: Entry) -> None:
        labels = [_label(column, types) for column in entry.columns]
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
    for name, column, label in zip(unique_names(entry), entry.columns, labels, strict=True):
        field = {"name": name, **_frictionless_type(column, entry)}
        if label:
            iri = label.iri if _is_class(label) else None
            field |= _present(description=label.description, rdfType=iri)
        fields.append(field | {"watchog": _findings(column)})
    return {"title": entry.id, "fields": fields}


def csvw_metadata(entry: Entry, labels: list[Label | None], url: str) -> dict[str, Any]:
    columns = []
    for name, column, label in zip(unique_names(entry), entry.columns, labels, strict=True):
        # A name is a URI template's variable, and may not start with an underscore.
        variable = re.sub(
            r"^_|[.~-]", lambda x: f"%{ord(x[0]):02X}", quote(name, "", errors="replace")
        )
        described = _present(name=variable, titles=column["header"]) | _csvw_type(column)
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


def _label(column: Column, types: dict[str, Label]) -> Label | None:
    """The column's type, with the IRI of its nearest ancestor that has one if it has none."""
    if column["type"] is None:
        return None
    line = [types.get(name, Label(name)) for name in (column["type"], *column["broader"])]
    return replace(line[0], iri=next((label.iri for label in line if label.iri), None))


def _frictionless_type(column: Column, entry: Entry) -> dict[str, Any]:
    kind, format_ = column["data_type"], column["format"]
    is_declared = bool(entry.declared_type(column["index"]))
    if kind in _NUMBERS:
        return {"type": _NUMBERS[kind], "missingValues": _MISSING}
    if kind == "boolean":
        return {"type": kind, **_BOOLEANS, "missingValues": _MISSING}
    if kind in _TEMPORAL and (format_ or is_declared):
        return _present(type=kind, format=format_, missingValues=_MISSING)
    return {"type": "string" if entry.dialect else "any"}


def _csvw_type(column: Column) -> dict[str, Any]:
    """Booleans stay text, since CSVW must be told their one spelling."""
    kind = column["data_type"]
    if kind in _NUMBERS:
        return {"datatype": _NUMBERS[kind], "null": _MISSING}
    if kind in _TEMPORAL and (pattern := _CSVW_PATTERNS.get(column["format"])):
        return {"datatype": {"base": kind, "format": pattern}, "null": _MISSING}
    return {"datatype": "string"}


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


def _findings(column: Column) -> dict[str, Any]:
    return {
        **{name: column[name] for name in ("type", "broader", "confidence", "privacy")},
        "personal": is_personal(column),
        "by_person": "by_person" in column,
    }


def _present(**properties: Any) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value}
