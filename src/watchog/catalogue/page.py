"""The catalogue as one HTML page that needs no other file, and may load nothing."""

import base64
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from watchog.catalogue.entries import Catalogue, Entry, Writer, types_of
from watchog.output import replacing

_LONGEST_HEADER = 200
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@contextmanager
def page_writer(path: Path, catalogue: Catalogue, *, private: bool) -> Iterator[Writer]:
    """The data is JSON Lines: the scan's facts, then a line a table, as page.js unpacks them."""
    style, script, frame = (
        (files(__package__) / f"page.{suffix}").read_text("utf-8")
        for suffix in ("css", "js", "html")
    )
    page = Template(frame).substitute(
        style=style, script=script, style_hash=_hash(style), script_hash=_hash(script), data="\0"
    )
    before, after = page.split("\0")
    about = {name: [label.description, label.personal] for name, label in catalogue.types.items()}
    with (
        replacing(path, overwrite=True, private=private) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):

        def write(entry: Entry) -> None:
            file.write(_line(_packed(entry)))

        file.write(before + _line({"types": about, "failed": len(catalogue.failed)}))
        yield write
        file.write(after)


def _packed(entry: Entry) -> list[Any]:
    columns = [
        [
            (column["header"] or "")[:_LONGEST_HEADER],
            types_of(column),
            round(100 * column["confidence"]),
            int("by_person" in column),
        ]
        for column in entry.columns
    ]
    relations = [[x["subject"], x["relation"], x["object"]] for x in entry.relations]
    return [entry.id, entry.n_rows, columns, relations, entry.samples or []]


def _line(value: object) -> str:
    # With no `<`, nothing in a table can close the script element that holds it.
    return _encode(value).replace("<", "\\u003c") + "\n"


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
