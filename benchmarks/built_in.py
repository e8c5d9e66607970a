"""The built-in model's accuracy and restraint: python -m benchmarks.built_in --data DIR"""

from dataclasses import replace
from pathlib import Path
from random import Random

import cyclopts

import watchog
from benchmarks.company import relation_scores
from benchmarks.results import markdown
from recipe.__main__ import with_relation_threshold
from recipe.company import company_tables
from recipe.corpus import build_corpus
from watchog import Annotation, Annotator, Table
from watchog.table import OTHER

N_TABLES = 1000
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)


def main(
    *, data: Path, split: str = "test", model: Path | None = None, thresholds: bool = False
) -> None:
    """With --thresholds, what each threshold for relations finds in validation data."""
    annotator = Annotator.load(model)
    # The recipe takes no labels from this part of the Wikipedia tables.
    unlabelled = list(watchog.read_tables(data / "unlabelled" / "wikipedia-2.jsonl.gz"))
    if thresholds:
        compare_thresholds(annotator, data, unrelated_tables(unlabelled, "valid"))
        return
    unrelated = unrelated_tables(unlabelled, split)
    labelled = list(watchog.read_tables(data / "opendata" / f"{split}.jsonl.gz"))
    everyday = [
        replace(table, types={i: x for i, x in table.types.items() if x != [OTHER]})
        for table in labelled
    ]
    rows = []
    for headers in (True, False):
        scores = watchog.evaluate(labelled, annotator, headers=headers, min_support=10)["types"]
        on_everyday = watchog.evaluate(everyday, annotator, headers=headers)["types"]
        rows.append(
            [
                f"{100 * scores.micro_f1:.1f} / {100 * scores.macro_f1:.1f}",
                f"{on_everyday.calibration_error:.3f}",
                f"{scores.calibration_error:.3f}",
                f"{false_relation_share(annotator, unrelated, headers):.2%}",
                f"{shuffled_agreement(annotator, unlabelled[:N_TABLES], headers):.1%}",
            ]
        )
    names = [
        f"opendata/{split}, micro / macro F1",
        "Calibration error, everyday columns",
        "Calibration error, with `other` columns",
        "Pairs of unrelated columns with a relation",
        "Relations kept when columns are shuffled",
    ]
    print(markdown(["", "With headers", "Without"], zip(names, *rows, strict=True)))


def compare_thresholds(annotator: Annotator, data: Path, unrelated: list[Table]) -> None:
    company = [table for table in company_tables(data, "valid") if table.types]
    others = [
        table
        for table in build_corpus(data)[1]
        if table.relations and not table.id.startswith(("company", "generated"))
    ]
    print(f"{sum(len(table.relations) for table in others):,} relations in other real tables")
    rows = []
    for threshold in THRESHOLDS:
        model = Annotator(with_relation_threshold(annotator.folder, threshold))
        shares = [
            *(false_relation_share(model, unrelated, headers) for headers in (True, False)),
            *relation_scores(model, company),
            recall(model, others),
        ]
        rows.append([f"{threshold}", *(f"{share:.1%}" for share in shares)])
    names = ["Unrelated pairs named", "without headers", "Company precision", "Company recall"]
    print(markdown(["Threshold", *names, "Other recall"], rows))


def recall(annotator: Annotator, tables: list[Table]) -> float:
    found = [
        relation in [named[:3] for named in annotation.relations]
        for table, annotation in zip(tables, annotator.annotate_tables(tables), strict=True)
        for relation in table.relations
    ]
    return sum(found) / len(found)


def unrelated_tables(pool: list[Table], split: str) -> list[Table]:
    """Tables whose columns each come from a different table."""
    rng, tables = Random(0 if split == "test" else split), []
    for _ in range(N_TABLES):
        picks = [(t, rng.randrange(len(t.columns))) for t in rng.sample(pool, rng.randint(3, 6))]
        height = min(len(table.columns[i]) for table, i in picks)
        columns = [table.columns[i][:height] for table, i in picks]
        tables.append(Table("", columns, [table.headers[i] for table, i in picks]))
    return tables


def false_relation_share(annotator: Annotator, tables: list[Table], headers: bool) -> float:
    """Over the unordered pairs of columns."""
    named = sum(len(a.relations) for a in annotator.annotate_tables(tables, headers=headers))
    return named / sum(len(t.columns) * (len(t.columns) - 1) // 2 for t in tables)


def shuffled_agreement(annotator: Annotator, tables: list[Table], headers: bool) -> float:
    def relations(annotation: Annotation, order: list[int]) -> set[tuple[int, int, str]]:
        return {(order[r.subject], order[r.object], r.relation) for r in annotation.relations}

    rng, kept, named = Random(0), 0, 0
    for table in tables:
        indices = list(range(len(table.columns)))
        order = rng.sample(indices, len(indices))
        both = [table, table.select_columns(order)]
        before, after = map(
            relations,
            annotator.annotate_tables(both, headers=headers),
            [indices, order],
            strict=False,
        )
        kept, named = kept + len(before & after), named + len(before | after)
    return kept / named


if __name__ == "__main__":
    cyclopts.run(main)
