"""The JSON files that the paper's authors released, as labelled tables."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import ijson

from watchog.errors import OnError, Unreadable, first_line, reporting
from watchog.io import limits
from watchog.io.compression import open_decompressed
from watchog.io.finder.header import merge_levels
from watchog.table import PAGE, Context, Relation, Table
from watchog.wiki.inputs import StrPath
from watchog.wiki.rules import load_rules
from watchog.wiki.titles import normal_title
from watchog.wiki.workers import report

# The anchor comes first, the reverse of wikitext.
_LINK = re.compile(r"\[\[([^\[\]|]*)(?:\|([^\[\]]*))?\]\]")


def read_release(path: StrPath, *, on_error: OnError = None) -> Iterator[Table]:
    """A table for each record of one file. Relations are named as in the paper's Table 1."""
    labels = {
        spec.released_as or path.replace("^", "").replace("fb:", "").replace("/", ".."): label
        for label, spec in load_rules().relations.items()
        for path in spec.paths[:1]
    }
    for number, record in enumerate(_records(Path(path), on_error), start=1):
        try:
            yield _table(record, labels)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            report(f"{path}, record {number}: not a table of the release ({error!r:.80})", on_error)


def _records(path: Path, on_error: OnError) -> Iterator[Any]:
    with reporting(str(path), on_error), open_decompressed(path) as file:
        try:
            yield from ijson.items(file, "data.item", use_float=True)
        except ijson.JSONError as error:
            raise Unreadable(f"it is not valid JSON ({first_line(error)})") from error


def _table(record: dict[str, Any], labels: dict[str, str]) -> Table:
    source, annotation = record["table"], record["relation"]
    article, section = source["context"]["article"], source["context"].get("section", {})
    head, body = ([_cells(row) for row in source.get(part, ())] for part in ("headers", "rows"))
    columns = list(zip_longest(*head, *body, fillvalue=""))
    levels = [[_plain(column[y]) for column in columns] for y in range(len(head))]
    pair = int(annotation["subj column"]), int(annotation["obj column"])
    is_pair = pair[0] != pair[1] and all(PAGE <= index < len(columns) for index in pair)
    relations = [Relation(*pair, labels.get(annotation["name"], annotation["name"]))] * is_pair
    return Table(
        id=f"{article['title'].replace(' ', '_')}_{source['context']['ordinal']}",
        columns=[[_plain(cell) for cell in column[len(head) :]] for column in columns],
        headers=merge_levels(levels) if levels else None,
        links=[[_targets(cell) for cell in column[len(head) :]] for column in columns],
        relations=relations,
        evidence=[{"method": "release", "matched_rows": annotation.get("pairs present")}] * is_pair,
        context=Context(
            page_title=article["title"],
            page_intro=_plain(article.get("abstract", "")),
            section_title=_plain(section.get("title", "")),
            section_text=_plain(section.get("paragraph", "")),
            caption=_plain(source.get("caption", "")),
        ),
    )


def _cells(row: dict[str, Any]) -> list[str]:
    """The release leaves out the cells that a span covers, and they stay blank here."""
    values = {int(cell["number"]): cell.get("value") or "" for cell in row["row"]["cells"]}
    width = max(values, default=-1) + 1
    if width > limits.COLUMNS:
        raise ValueError(f"more than {limits.COLUMNS:,} columns")
    return [values.get(x, "") for x in range(width)]


def _plain(text: str) -> str:
    return " ".join(re.sub("<(SEP|LI|br)>", " ", _LINK.sub(r"\1", text)).split())


def _targets(cell: str) -> list[str]:
    titles = (
        normal_title((target or anchor).partition("#")[0]) for anchor, target in _LINK.findall(cell)
    )
    return list(dict.fromkeys(filter(None, titles)))
