"""Column population (section 5.5.2): given a table's first columns, rank its other headers.

The collection is the unlabelled Wikipedia tables, as indexed by `benchmarks.similar`. The queries
are other Wikipedia tables, less near-copies of the collection's, split by page.
"""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import log2
from pathlib import Path
from random import Random
from typing import Literal
from zlib import crc32

import cyclopts
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import watchog
from watchog.headers import header_key
from watchog.io import read_tables
from watchog.model.layout import in_batches
from watchog.table import Table
from watchog.vectors import ColumnIndex, suggest_columns

LEAST_TABLES = 10
"""A header is a possible answer if this many tables of the collection have it."""
DEPTH = 1000
NEAR_COPY_SHARE = 0.5
_PUNCTUATION = re.compile(r"[\W_]+")


def main(
    *,
    data: Path,
    index: Path,
    split: Literal["valid", "test"] = "valid",
    n_queries: int = 1000,
    classifier_from: Path | None = None,
    epochs: int = 2,
) -> None:
    """CLASSIFIER-FROM is an encoder to fine-tune as the paper does, for comparison."""

    collection = list(read_tables(data / "unlabelled/wikipedia-*"))
    counts = Counter(name for table in collection for name in set(names_of(table)) if name)
    known = {name for name, count in counts.items() if count >= LEAST_TABLES}
    splits = held_out(list(read_tables(data / "wikipedia/tables*")), collection)
    loaded = ColumnIndex.load(index)
    print(f"{len(known):,} possible headers;", {name: len(part) for name, part in splits.items()})
    for n_given in (1, 2):
        queries = as_tasks(splits[split], n_given, known)[:n_queries]
        methods = {
            "Header co-occurrence": co_occurrence(queries, collection, by_place=False),
            "Co-occurrence, header in the same place": co_occurrence(queries, collection, True),
            "suggest-columns": suggested(queries, loaded),
            "suggest-columns, cells alone": suggested(map(Table.without_headers, queries), loaded),
        }
        if classifier_from and n_given == 1:
            labelled, valid = as_tasks(collection, 1, known), as_tasks(splits["valid"], 1, known)
            methods["Classifier"] = classified(queries, labelled, valid, classifier_from, epochs)
        print(f"\n{n_given} given, {len(queries)} queries: MAP, MRR, NDCG@10")
        for method, rankings in methods.items():
            scores = [score(*pair, known) for pair in zip(rankings, queries, strict=True)]
            print(f"{method:42}", (100 * np.mean(scores, axis=0)).round(1), flush=True)


def names_of(table: Table) -> list[str]:
    return list(map(header_key, table.headers))


def held_out(tables: list[Table], collection: list[Table]) -> dict[str, list[Table]]:
    """Drop each table that holds half of the texts of some table of the collection."""

    def texts(table: Table) -> set[str]:
        # The collection has a link's target in place of its cell.
        targets = [title for column in table.links or [] for cell in column for title in cell]
        cells = {cell for column in [*table.columns, targets] for cell in column}
        folded = (_PUNCTUATION.sub("", cell).lower() for cell in cells)
        return {text for text in folded if text and not text.isdigit()}

    counter, theirs = CountVectorizer(analyzer=list), list(map(texts, collection))
    held = counter.fit_transform(map(texts, tables))
    # A table with very few texts, such as yes and no, is not evidence of copying.
    sizes = np.array([[max(len(each), 8)] for each in theirs])
    shares = counter.transform(theirs).multiply(1 / sizes).T.tocsr()
    splits: dict[str, list[Table]] = {"valid": [], "test": []}
    for row, table in enumerate(tables):
        if (held[row] @ shares).data.max(initial=0) < NEAR_COPY_SHARE:
            is_valid = crc32(table.context.page_title.encode()) % 4 == 0
            splits["valid" if is_valid else "test"].append(table)
    for part in splits.values():
        Random(0).shuffle(part)
    return splits


def as_tasks(tables: list[Table], n_given: int, known: set[str]) -> list[Table]:
    """Each table's first columns, without context. The labels are its other headers."""
    tasks = []
    for table in tables:
        names = names_of(table)
        if answers := sorted(known.intersection(names) - set(names[:n_given])):
            tasks.append(
                Table(table.id, table.columns[:n_given], table.headers[:n_given], {0: answers})
            )
    return tasks


def co_occurrence(
    queries: list[Table], collection: list[Table], by_place: bool
) -> Iterator[list[str]]:
    """P(answer | given header), summed over the given headers, and backing off to frequency."""
    together: dict[object, Counter[str]] = defaultdict(Counter)
    for names in map(names_of, collection):
        present = list(dict.fromkeys(names))
        for key in {None, *names, *enumerate(names)}:
            together[key].update(present)
    commonest = [name for name, _ in together[None].most_common(DEPTH)]
    for query in queries:
        scores: Counter[str] = Counter()
        for place, given in enumerate(names_of(query)):
            counts = (by_place and together[place, given]) or together[given]
            scores.update({name: count / counts[given] for name, count in counts.items()})
        yield [name for name, _ in scores.most_common()] + commonest


def suggested(queries: Iterable[Table], index: ColumnIndex) -> Iterator[list[str]]:
    for result in suggest_columns(list(queries), index, top=DEPTH):
        yield [header_key(each.header) for each in result.suggestions]


def classified(
    queries: list[Table], labelled: list[Table], valid: list[Table], start: Path, epochs: int
) -> Iterator[list[str]]:
    """The paper's way: a multi-label classifier of the first column, with a class a header."""
    with tempfile.TemporaryDirectory() as scratch:
        model = watchog.train(
            labelled,
            Path(scratch, "model"),
            valid=valid,
            start=start,
            epochs=epochs,
            batch_size=128,
            views=1,
            precedents=False,
            balance=0,
            hidden_header_share=0,
            dropout=0.1,
            wide_tasks=(),
        )
    names = model.tasks["types"].names
    for batch in in_batches(queries):
        encoded = model.scorer.encode(batch)
        for confidences in model.scorer.types(encoded)[encoded.layout.column == 0]:
            yield [names[label] for label in np.argsort(-confidences)[:DEPTH]]


def score(ranking: list[str], query: Table, known: set[str]) -> tuple[float, float, float]:
    """Average precision, reciprocal rank and NDCG at 10, among the headers that can be right."""
    given, truth = set(names_of(query)), set(query.types[0])
    ranked = [
        name for name in dict.fromkeys(ranking[:DEPTH]) if name in known and name not in given
    ]
    hits = [rank for rank, name in enumerate(ranked, start=1) if name in truth]
    precision = sum(n_found / rank for n_found, rank in enumerate(hits, start=1)) / len(truth)
    gain = sum(1 / log2(rank + 1) for rank in hits if rank <= 10)
    ideal = sum(1 / log2(rank + 1) for rank in range(1, min(len(truth), 10) + 1))
    return precision, 1 / hits[0] if hits else 0, gain / ideal


if __name__ == "__main__":
    cyclopts.run(main)
