"""Rebuild the built-in model and its card: `python -m recipe --data DIR`."""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

import cyclopts

import watchog
from recipe.card import built_in_card
from recipe.corpus import build_corpus
from recipe.encoder import pretrained_encoder
from recipe.joins import fit_joins
from recipe.privacy import fit_privacy
from recipe.vocabulary import load_vocabulary
from watchog.model.folder import BUILT_IN, ModelFolder
from watchog.model.task import Label
from watchog.table import PAGE, Context, Table
from watchog.wiki import label_tables

SETTINGS = {
    "epochs": 8,
    "patience": 8,
    "learning_rate": 1e-3,
    "batch_size": 64,
    "dropout": 0.15,
    "bag_dropout": 0.2,
    "reversed_share": 0.7,
    "embedding_rate": 0.1,
    "balance": 0.2,
    "restyle_share": 0.3,
    "augmented_share": 0.4,
    "hidden_header_share": 0.45,
    "emptied_share": 0.1,
    "stranger_share": 0.5,
    "views": 0,
    # Users' training starts from this encoder, so it must not narrow to the built-in labels.
    "header_weight": 0.3,
    "multi_label": False,
    # The same data in other letter case, or with its columns moved, must get the same answers.
    "keep_case": False,
    "keep_order": False,
    # Generated tables would teach it which of their made-up themes' labels go together.
    "second_look": False,
    # What fits in 45 MB.
    "precedents": False,
    "wide_tasks": ("types",),
    "wide_rows": 81_920,
}

TYPE_THRESHOLD = 0.5
"""The best on company validation tables, where a wrong answer costs what two right ones earn."""
HEADER_ONLY_THRESHOLD = 0.6
"""A column with no values gets a type only where its header is plain."""
RELATION_THRESHOLD = 0.7
"""The best by the same rule as for types. `benchmarks.built_in --thresholds` compares others."""


def rebuild(*, data: Path, work: Path = Path("build"), out: Path = BUILT_IN) -> None:
    """Pre-train an encoder, unless the work folder has one, and train the built-in model."""
    encoder = pretrained_encoder(data, work)
    training, validation = build_corpus(data)
    training += wikipedia_relations(data / "wikipedia")
    trained = work / "trained"
    watchog.train(training, trained, valid=validation, start=encoder, overwrite=True, **SETTINGS)

    folder = for_shipping(ModelFolder.read(trained))
    folder.write(out, built_in_card(folder), overwrite=True)
    if out == BUILT_IN:
        # Both are fitted to the built-in model's answers.
        fit_privacy(data)
        fit_joins(data=data)


def for_shipping(folder: ModelFolder) -> ModelFolder:
    vocabulary = load_vocabulary()
    tasks = {
        name: replace(task, labels=[Label(x, **vocabulary[name][x]) for x in task.names])
        for name, task in folder.tasks.items()
    }
    types = tasks["types"]
    tasks["types"] = replace(
        types,
        calibration=replace(types.calibration, threshold=TYPE_THRESHOLD),
        header_only=replace(types.header_only, threshold=HEADER_ONLY_THRESHOLD),
    )
    return with_relation_threshold(replace(folder, tasks=tasks), RELATION_THRESHOLD)


def with_relation_threshold(folder: ModelFolder, threshold: float) -> ModelFolder:
    task = folder.tasks["relations"]
    task = replace(task, calibration=replace(task.calibration, threshold=threshold))
    return replace(folder, tasks=folder.tasks | {"relations": task})


def wikipedia_relations(folder: Path) -> Iterator[Table]:
    """What `watchog wiki label` finds, on pages that its reference set has no table from."""
    with open(folder / "reference.jsonl", encoding="utf-8") as lines:
        reference = {json.loads(line)["id"] for line in lines}
    tables = list(watchog.read_tables(folder / "tables.jsonl.gz"))
    held_out = {table.context.page_title for table in tables if table.id in reference}
    tables = [table for table in tables if table.context.page_title not in held_out]
    known, rng = load_vocabulary()["relations"], Random(0)
    for table in label_tables(
        tables, [folder / "triples.tsv.gz"], [folder / "entity-types.tsv.gz"]
    ):
        # Most users' tables have no page around them.
        has_page = rng.random() < 0.6
        relations = [r for r in table.relations if r.label in known and (has_page or PAGE not in r)]
        # Two columns that hold none of the paper's relations may hold another of the model's.
        unrelated = [pair for pair in table.unrelated if has_page and PAGE in pair]
        if relations or (unrelated and rng.random() < 0.3):
            context = table.context if has_page else Context()
            yield replace(
                table, relations=relations, unrelated=unrelated, context=context, evidence=[]
            )


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("watchog").setLevel(logging.INFO)
    cyclopts.run(rebuild)
