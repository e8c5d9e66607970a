"""Simulated labelling: the columns that `review` chooses against random ones.

The benchmark's labels stand in for the person. Both kinds of answers go to the same learner, and
the model that it saves is scored.
"""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Literal

import cyclopts
import numpy as np

import watchog
from watchog.model.folder import ModelFolder
from watchog.review.selection import Diversity
from watchog.review.trainer import Fit, TrainingSet
from watchog.table import Table
from watchog.training.adaptation.frozen import FrozenModel
from watchog.training.adaptation.pool import Item, Pool

ANSWERS_PER_ROUND = 10


def labelled_items(tables: list[Table]) -> dict[Item, str]:
    return {
        Item(index, columns): labels[0]
        for index, table in enumerate(tables)
        for columns, labels in table.labels("types").items()
    }


def annotator_taught(pool: Pool, labels: dict[Item, str]) -> watchog.Annotator:
    adapters = {"types": pool.fit("types", labels)}
    return watchog.Annotator(pool.extended_model(adapters, labels, [], "review"))


def chosen_items(pool: Pool, truth: dict[Item, str], first: list[Item]) -> Iterator[Item]:
    """The questions in the order in which they are asked, after the `first`."""
    sample, labels = pool.samples["types"], {item: truth[item] for item in first}
    diversity = Diversity(sample)
    diversity.cover(pool.features(first))
    is_open = np.array([item in truth and item not in labels for item in sample.items])
    yield from first
    while True:
        worth = Fit.of(pool, "types", TrainingSet(dict(labels), [], len(labels))).usefulness
        for _ in range(ANSWERS_PER_ROUND):
            index = (worth * diversity.weights() * is_open).argmax()
            item, is_open[index] = sample.items[index], False
            labels[item] = truth[item]
            diversity.cover(pool.features([item]))
            yield item


def main(
    *,
    data: Path,
    model: Path | None = None,
    fresh: bool = False,
    benchmark: str = "viznet",
    split: Literal["valid", "test"] = "test",
    seeds: int = 3,
) -> None:
    """Micro and macro F1 for 300 chosen labels, and for 300 and 600 random ones.

    Parameters
    ----------
    model
        Where to start, such as an encoder from `watchog pretrain`. The built-in model by default.
    """
    tables = list(watchog.read_tables(data / benchmark / "train.jsonl.gz"))
    held_out = list(watchog.read_tables(data / benchmark / f"{split}.jsonl.gz"))
    frozen = FrozenModel(ModelFolder.read(model), fresh=fresh)
    pool = Pool(frozen, dict(enumerate(tables)), ["types"])
    truth, results = labelled_items(tables), {}
    for seed in range(seeds):
        shuffled = Random(seed).sample(list(truth), len(truth))
        chosen = chosen_items(pool, truth, shuffled[:ANSWERS_PER_ROUND])
        for name, items in {
            "300 chosen": [next(chosen) for _ in range(300)],
            "300 random": shuffled[:300],
            "600 random": shuffled[:600],
        }.items():
            annotator = annotator_taught(pool, {item: truth[item] for item in items})
            results.setdefault(name, []).append(watchog.evaluate(held_out, annotator)["types"])
    for name, scores in results.items():
        micro, macro = ([100 * getattr(x, f) for x in scores] for f in ("micro_f1", "macro_f1"))
        by_seed = ", ".join(f"{each:.1f}" for each in macro)
        print(f"{name}: micro F1 {fmean(micro):.1f}, macro F1 {fmean(macro):.1f} ({by_seed})")


if __name__ == "__main__":
    cyclopts.run(main)
