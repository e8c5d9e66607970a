"""How well five answers teach a type, on real columns of company tables from unseen sources.

One type at a time is taken out of the model, and taught again from five of its columns. The
encoder was trained with that type, so one that it has never met may be harder: `review_extend`
has made-up types of that kind.
"""

from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean, median
from typing import Literal

import cyclopts
import numpy as np
from scipy.special import log_softmax

from benchmarks.results import markdown
from recipe.company import SKIP, ColumnLabel, column_labels, company_tables
from watchog.model.folder import ModelFolder
from watchog.model.task import Task
from watchog.training.adaptation.adapter import fit_adapter
from watchog.training.adaptation.frozen import Features, FrozenModel
from watchog.training.adaptation.pool import Pool, Sample
from watchog.training.evaluation import f1

N_EXAMPLES = 5
FEWEST_COLUMNS = 20


def without(features: Features, number: int) -> Features:
    return replace(features, logits=log_softmax(np.delete(features.logits, number, 1), axis=1))


def taught_f1(task: Task, sample: Sample, truth: list[ColumnLabel], name: str, seed: int) -> float:
    """Over the split's other columns, less those for which the type is only acceptable."""
    number = task.names.index(name)
    unlabelled = without(sample.unlabelled, number)
    examples = Random(seed).sample([i for i, x in enumerate(truth) if x.type == name], N_EXAMPLES)
    adapter = fit_adapter(
        replace(task, labels=[x for x in task.labels if x.name != name]),
        sample.kernel,
        unlabelled[np.array(examples)],
        [name] * N_EXAMPLES,
        unlabelled=unlabelled,
        definitions={name: task.labels[number]},
    )
    is_named = adapter.predict(unlabelled).chosen == adapter.names.index(name)
    scored = [
        (bool(is_named[i]), x.type == name)
        for i, x in enumerate(truth)
        if i not in examples and x.type != SKIP and name not in x.accepted
    ]
    return f1(sum(map(all, scored)), *map(sum, zip(*scored, strict=True)))


def main(
    *,
    data: Path,
    split: Literal["valid", "test"] = "test",
    model: Path | None = None,
    seeds: int = 1,
) -> None:
    """The F1 of each type that has no narrower one, and has enough columns in the split."""
    tables = company_tables(data, split)
    pool = Pool(FrozenModel(ModelFolder.read(model)), dict(enumerate(tables)), ["types"])
    task, sample = pool.model.tasks["types"], pool.samples["types"]
    truth = [column_labels()[tables[table].id][column] for table, (column,) in sample.items]
    parents, true_types = {x.parent for x in task.labels}, [x.type for x in truth]
    scores = {
        name: fmean(taught_f1(task, sample, truth, name, seed) for seed in range(seeds))
        for name in task.names
        if name not in parents and true_types.count(name) >= FEWEST_COLUMNS
    }
    rows = [[name, str(true_types.count(name)), f"{x:.2f}"] for name, x in scores.items()]
    print(markdown(["Type", "Columns", "F1"], rows))
    print(f"{len(scores)} types: mean {fmean(scores.values()):.2f}, ", end="")
    print(
        f"median {median(scores.values()):.2f}; {sum(x >= 0.9 for x in scores.values())} reach 0.9"
    )


if __name__ == "__main__":
    cyclopts.run(main)
