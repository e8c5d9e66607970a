"""Trains the extractor without the reference's pages, and scores it there with no graph.

Each ablation (Table 4 of the paper) trains and tests with one part of the context blanked.
"""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import watchog
from benchmarks.wiki_scoring import parser, score
from watchog.table import Table
from watchog.wiki import label_tables
from watchog.wiki.build import split_of

# A page needs some title to have a subject, so the title is masked. The tables have no captions.
ABLATIONS = {
    "full": {},
    "headers": {},
    "section-title": {"section_title": ""},
    "section-text": {"section_text": ""},
    "page": {"page_title": "Page", "page_intro": ""},
}
MOST_WITHOUT_RELATIONS = 1500


def ablated(tables: list[Table], name: str) -> list[Table]:
    tables = [replace(t, context=replace(t.context, **ABLATIONS[name])) for t in tables]
    return [table.without_headers() for table in tables] if name == "headers" else tables


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--without", nargs="+", choices=ABLATIONS, default=list(ABLATIONS))
    arguments.add_argument("--from", dest="start", help="the encoder; by default the built-in one")
    args = arguments.parse_args()
    tested, others = args.data.split()
    labelled = list(label_tables(others, *args.data.graph))
    valid = [table for table in labelled if split_of(table) == "valid"]
    rest = [table for table in labelled if split_of(table) != "valid"]
    plain = [table for table in rest if not table.relations]
    train = [table for table in rest if table.relations]
    train += random.Random(0).sample(plain, MOST_WITHOUT_RELATIONS)
    print(f"{len(train)} tables to train, {len(valid)} to validate")
    for name in args.without:
        with tempfile.TemporaryDirectory() as folder:
            extractor = watchog.train(
                ablated(train, name),
                Path(folder, "model"),
                valid=ablated(valid, name),
                start=args.start,
            )
            found = [
                (annotation.id, [relation[:3] for relation in annotation.relations])
                for annotation in extractor.annotate_tables(ablated(tested, name))
            ]
        print(f"{name:14}", score(found, args.data.reference()), flush=True)


if __name__ == "__main__":
    main()
