"""Trains the extractor without the reference's pages, and scores it there with no graph.

Each ablation (Table 4 of the paper) trains and tests with one part of the context blanked.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import cyclopts

import watchog
from benchmarks.options import Several
from benchmarks.wiki_scoring import Data, score
from watchog.table import Table
from watchog.wiki import label_tables
from watchog.wiki.corpus import EXTRACTOR_SETTINGS, split_of, without_repeats

# A page needs some title to have a subject, so the title is masked. The tables have no captions.
ABLATIONS = {
    "full": {},
    "headers": {},
    "section-title": {"section_title": ""},
    "section-text": {"section_text": ""},
    "page": {"page_title": "Page", "page_intro": ""},
}


def ablated(tables: list[Table], name: str) -> list[Table]:
    tables = [replace(t, context=replace(t.context, **ABLATIONS[name])) for t in tables]
    return [table.without_headers() for table in tables] if name == "headers" else tables


def training_tables(wikipedia: Data, tables: list[Table]) -> tuple[list[Table], list[Table]]:
    by_page = sorted(tables, key=lambda table: table.context.page_title)
    labelled = list(without_repeats(label_tables(by_page, *wikipedia.graph)))
    return (
        [table for table in labelled if split_of(table) != "valid"],
        [table for table in labelled if split_of(table) == "valid"],
    )


def main(
    *,
    data: Path,
    without: Several[Literal[*ABLATIONS]] = tuple(ABLATIONS),
    start: Annotated[str | None, cyclopts.Parameter(name="--from")] = None,
) -> None:
    """FROM is the encoder: by default the built-in one."""
    wikipedia = Data(data / "wikipedia")
    tested, others = wikipedia.split()
    train, valid = training_tables(wikipedia, others)
    print(f"{len(train)} tables to train, {len(valid)} to validate")
    for name in without:
        with tempfile.TemporaryDirectory() as folder:
            extractor = watchog.train(
                ablated(train, name),
                Path(folder, "model"),
                valid=ablated(valid, name),
                start=start,
                **EXTRACTOR_SETTINGS,
            )
            found = [
                (annotation.id, [relation[:3] for relation in annotation.relations])
                for annotation in extractor.annotate_tables(ablated(tested, name))
            ]
        print(f"{name:14}", score(found, wikipedia.reference()), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
