"""`wiki label` and its baselines on the reference, and the shapes of `wiki tables`' grids."""

import gzip
import json
from collections import defaultdict
from pathlib import Path

import cyclopts

from benchmarks.wiki_scoring import Data, score
from watchog.table import Relation
from watchog.wiki import LabelOptions, extract_tables, label_tables
from watchog.wiki.label.distant import Profile


def most_covering(profile: Profile) -> list[Relation]:
    """The paper's baseline (Table 3): for each pair, the relation that covers the most rows."""
    support = profile.support
    ranked = sorted(support, key=lambda relation: (support[relation].rows, relation))
    return list({frozenset(relation[:2]): relation for relation in ranked}.values())


def score_labels(data: Data) -> None:
    reference, (tables, _) = data.reference(), data.split()
    with data.joined(tables) as joined:
        profiles = list(joined.profiles())
    labelled = list(label_tables(tables, *data.graph))
    unfiltered = list(label_tables(tables, *data.graph, LabelOptions(filter="none")))
    results = {
        "plain distant supervision": [(p.table.id, p.support) for p in profiles],
        "graph-only baseline": [(p.table.id, most_covering(p)) for p in profiles],
        "graph and queries, no filter": [(t.id, t.relations) for t in unfiltered],
        "queries alone, no filter": [
            (t.id, [r for r, e in zip(t.relations, t.evidence, strict=True) if "queries" in e])
            for t in unfiltered
        ],
        "defaults": [(t.id, t.relations) for t in labelled],
        "defaults, no entity types": [
            (t.id, t.relations) for t in label_tables(tables, data.graph[0])
        ],
    }
    for name, found in results.items():
        print(f"{name:30}", score(found, reference))
    for sample in ("uniform", "keyword"):
        part = {key: entry for key, entry in reference.items() if entry["sample"] == sample}
        found = [pair for pair in results["defaults"] if pair[0] in part]
        print(f"{'defaults, ' + sample:30}", score(found, part))
    related = [
        set(pair) in [set(relation[:2]) for relation in reference[table.id]["relations"]]
        for table in labelled
        for pair in table.unrelated
    ]
    print(f"{sum(related)} of {len(related)} unrelated pairs hold a relation in the reference")


def score_shapes(data: Data) -> None:
    path = data.folder / "pages.jsonl.gz"
    shapes = defaultdict(list)  # A few pages are there twice.
    for table in extract_tables(path):
        shapes[table.id].append((table.n_rows + bool(table.headers), len(table.columns)))
    with gzip.open(path) as file:
        pages = list(map(json.loads, file))
    n_right = 0
    for page in pages:
        found = shapes[f"{page['page_title'].replace(' ', '_')}_{page['table_index']}"]
        expected = len(page["expected"]), len(page["expected"][0])
        n_right += expected in found
        if expected not in found:
            print(f"  {page['page_title']}: {found} for {expected}")
    print(f"{n_right} of {len(pages)} grids have the expected shape")


def main(*, data: Path) -> None:
    wikipedia = Data(data / "wikipedia")
    score_labels(wikipedia)
    score_shapes(wikipedia)


if __name__ == "__main__":
    cyclopts.run(main)
