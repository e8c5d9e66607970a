"""The built-in model's accuracy and restraint: python -m benchmarks.built_in --data DIR"""

from dataclasses import replace
from pathlib import Path
from random import Random

import cyclopts

import watchog
from benchmarks.results import markdown
from watchog import Annotation, Annotator, Table
from watchog.table import OTHER

N_TABLES = 1000


def main(*, data: Path, split: str = "test", model: Path | None = None) -> None:
    annotator = Annotator.load(model)
    labelled = list(watchog.read_tables(data / "opendata" / f"{split}.jsonl.gz"))
    everyday = [
        replace(table, types={i: x for i, x in table.types.items() if x != [OTHER]})
        for table in labelled
    ]
    # The recipe takes no labels from this part of the Wikipedia tables.
    unlabelled = list(watchog.read_tables(data / "unlabelled" / "wikipedia-2.jsonl.gz"))
    rows = []
    for headers in (True, False):
        scores = watchog.evaluate(labelled, annotator, headers=headers, min_support=10)["types"]
        on_everyday = watchog.evaluate(everyday, annotator, headers=headers)["types"]
        rows.append(
            [
                f"{100 * scores.micro_f1:.1f} / {100 * scores.macro_f1:.1f}",
                f"{on_everyday.calibration_error:.3f}",
                f"{scores.calibration_error:.3f}",
                f"{false_relation_share(annotator, unlabelled, headers):.2%}",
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


def false_relation_share(annotator: Annotator, pool: list[Table], headers: bool) -> float:
    """Over the unordered pairs of tables whose columns each come from a different table."""
    rng, tables = Random(0), []
    for _ in range(N_TABLES):
        picks = [(t, rng.randrange(len(t.columns))) for t in rng.sample(pool, rng.randint(3, 6))]
        height = min(len(table.columns[i]) for table, i in picks)
        columns = [table.columns[i][:height] for table, i in picks]
        tables.append(Table("", columns, [table.headers[i] for table, i in picks]))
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
