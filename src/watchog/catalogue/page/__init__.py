"""The catalogue as one HTML page that needs no other file, and may load nothing."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from watchog.catalogue.entries import Column, Entry, Join, Overview, Writer, json_members, types_of
from watchog.output import replacing
from watchog.report.page import page_head

_SCRIPTS = "dom", "data", "lists", "overview", "table", "filters", "main"
_LONGEST_HEADER = 200
_LONGEST_COMMENT = 500
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@contextmanager
def page_writer(path: Path, overview: Overview, *, private: bool) -> Iterator[Writer]:
    """The data is JSON Lines: a line a table, then the scan's facts, as data.js unpacks them."""
    script = '"use strict";\n' + "\n".join(_text(f"{name}.js") for name in _SCRIPTS)
    synonyms = tomllib.loads(_text("synonyms.toml"))
    types = [
        [x.name, x.description or "", x.parent, synonyms.get(x.name, "")]
        for x in overview.types.values()
    ]
    with (
        replacing(path, overwrite=True, private=private) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):

        def write(entry: Entry) -> None:
            file.write(_json(_packed(entry)) + "\n")

        file.write(page_head("Watchog catalogue", _text("layout.css"), script) + _text("body.html"))
        file.write('<script id="data" type="application/jsonl">')
        yield write
        facts = {"types": types, "sources": overview.sources, "updated": overview.updated}
        lists = {"failed": overview.failed(), "unread": overview.unread()}
        file.write(_json(facts).removesuffix("}"))
        file.writelines(json_members({**lists, "joins": map(_packed_join, overview.joins)}, _json))
        file.write(f"}}\n</script>\n<script>{script}</script>\n</html>\n")


def _packed(entry: Entry) -> list[Any]:
    return [
        *(entry.id, entry.short_name, entry.source, entry.n_rows, int(entry.is_current)),
        *(entry.skipped, entry.primary_key),
        [_packed_column(column, entry) for column in entry.columns],
        [
            [x["subject"], x["relation"], x["object"], _percent(x["confidence"]), _origin(x)]
            for x in entry.relations
        ],
        entry.samples or [],
    ]


def _packed_column(column: Column, entry: Entry) -> list[Any]:
    privacy, origin = column["privacy"], _origin(column)
    has_guess = column["candidates"] and not (column["type"] or origin)
    return [
        (column["header"] or "")[:_LONGEST_HEADER],
        types_of(column),
        column["candidates"][0]["label"] if has_guess else "",
        _percent(column["confidence"]),
        origin,
        column["data_type"] or "",
        column["format"] or "",
        privacy["verdict"],
        privacy["categories"],
        " ".join(privacy["reasons"]),
        entry.comment(column["index"])[:_LONGEST_COMMENT],
    ]


def _packed_join(join: Join) -> list[Any]:
    origin = "declared" if join.declared else "by a person" if join.by_person else ""
    start = join.join_number, join.from_table_number, join.from_position
    if join.to_position is None:
        return [*start, join.to_table_id, join.to_header, 100, origin]
    return [*start, join.to_table_number, join.to_position, _percent(join.confidence), origin]


def _origin(answer: dict[str, Any]) -> str:
    # A rule that gave only the verdict leaves the model's confidence.
    is_ruled = "rule" in answer and answer["confidence"] == 1
    return "by a person" if "by_person" in answer else "by a rule" * is_ruled


def _percent(confidence: float) -> int:
    return round(100 * confidence)


def _text(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _json(value: object) -> str:
    # With no `<`, nothing in a table can close the script element that holds it.
    return _encode(value).replace("<", "\\u003c")
