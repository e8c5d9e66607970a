"""What the Wikipedia corpus adds to the built-in model's relations.

Small models learn relations from a sample of the recipe's tables, with and without the same share
of the corpus. Neither sees SOTAB or SemTab, or the pages of the corpus's reference.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

import cyclopts

import watchog
from benchmarks.built_in import false_relation_share, recall, unrelated_tables
from benchmarks.company import relation_scores
from benchmarks.options import Several
from benchmarks.results import markdown
from benchmarks.wiki_scoring import Data, score
from recipe.__main__ import SETTINGS, wikipedia_relations
from recipe.company import company_tables
from recipe.corpus import build_corpus
from recipe.encoder import pretrained_encoder
from recipe.labels import read_tables
from recipe.mapped import map_labels
from watchog import Table
from watchog.table import PAGE, Context
from watchog.wiki.rules import load_rules

IN_CORPUS = load_rules().relations.keys() - load_rules().literal_relations
SHARE, SHARE_OF_OTHERS = 0.33, 0.02
"""Of the tables that hold one of the corpus's relations, and of the rest."""
SMALL = {"epochs": 3, "batch_size": 16, "emptied_share": 0.0, "wide_rows": 4096}
UNSEEN = ("sotab", "wikidata")


def main(*, data: Path, work: Path = Path("build"), seeds: Several[int] = (0, 1)) -> None:
    """WORK is the recipe's folder, which holds its encoder."""
    encoder, (training, validation) = pretrained_encoder(data, work), build_corpus(data)
    corpus = list(wikipedia_relations(data / "wikipedia"))
    tests = Tests(data)
    rows = []
    for seed in seeds:
        own, valid = (sample_for_relations(x, seed) for x in (training, validation))
        added = sample_for_relations(corpus, seed)
        for name, tables in ("Without", own), ("With", own + added):
            with tempfile.TemporaryDirectory() as folder:
                settings = SETTINGS | SMALL | {"seed": seed}
                out = Path(folder, "model")
                model = watchog.train(tables, out, valid=valid, start=encoder, **settings)
            rows.append([name, str(seed), f"{len(tables):,}", *tests.scores(model)])
            print(rows[-1], flush=True)
    print(markdown(["Corpus", "Seed", "Tables", *tests.names], rows))


def sample_for_relations(tables: list[Table], seed: int) -> list[Table]:
    """Without types, which take most of the time."""
    rng = Random(seed)
    return [
        replace(table, types={}, possible_types={})
        for table in tables
        if (table.relations or table.unrelated)
        and not table.id.startswith(UNSEEN)
        and rng.random()
        < (SHARE if any(r.label in IN_CORPUS for r in table.relations) else SHARE_OF_OTHERS)
    ]


class Tests:
    names = (
        "SOTAB and SemTab recall: the corpus's relations",
        "other relations",
        "Company precision",
        "recall",
        "Unrelated pairs named",
        "Wikipedia",
        "without the page",
    )

    def __init__(self, data: Path) -> None:
        # Of SOTAB's splits, only the first names each table's subject, which the mapping needs.
        public = [
            map_labels(table, source)
            for source, split in (("sotab-relations", "train"), ("wikidata", "valid"))
            for table in read_tables(data, f"{source}/{split}", source)
        ]
        self.public = [
            [
                replace(table, relations=kept)
                for table in public
                if (kept := [r for r in table.relations if (r.label in IN_CORPUS) == wanted])
            ]
            for wanted in (True, False)
        ]
        print([sum(len(t.relations) for t in each) for each in self.public], "public relations")
        self.company = [table for table in company_tables(data, "valid") if table.types]
        pool = read_tables(data, "unlabelled/wikipedia-2", "wikipedia")
        self.unrelated = unrelated_tables(pool, "valid")
        wikipedia = Data(data / "wikipedia")
        self.pages, self.reference = wikipedia.split()[0], wikipedia.reference()

    def scores(self, model: watchog.Annotator) -> list[str]:
        shares = [
            *(recall(model, tables) for tables in self.public),
            *relation_scores(model, self.company),
            false_relation_share(model, self.unrelated, headers=True),
        ]
        bare = [replace(table, context=Context()) for table in self.pages]
        between_columns = {
            id_: entry | {"relations": [r for r in entry["relations"] if PAGE not in r]}
            for id_, entry in self.reference.items()
        }
        return [
            *(f"{share:.1%}" for share in shares),
            self._on_reference(model, self.pages, self.reference),
            self._on_reference(model, bare, between_columns),
        ]

    def _on_reference(self, model: watchog.Annotator, tables: list[Table], reference: dict) -> str:
        found = [
            (each.id, [r[:3] for r in each.relations if r.relation in IN_CORPUS])
            for each in model.annotate_tables(tables)
        ]
        return score(found, reference)


if __name__ == "__main__":
    cyclopts.run(main)
