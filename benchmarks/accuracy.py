"""`train` with its defaults on each benchmark: python -m benchmarks.accuracy --data DIR"""

import tempfile
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import cyclopts

import watchog
from benchmarks.datasets import N_FOLDS, has_folds, load_splits, name_and_task
from benchmarks.results import Result, f1_text, markdown, remembered
from recipe.encoder import pretrained_encoder
from watchog.training.split import hold_out

DATASETS = ("sotab-types", "sotab-relations", "viznet", "gittables-dbpedia", "gittables-schema")


def main(
    datasets: tuple[str, ...] = DATASETS,
    *,
    data: Path,
    work: Path = Path("build"),
    seeds: int = 1,
    preset: str | None = None,
    folds: int = N_FOLDS,
    start: Path | None = None,
    tuning: bool = False,
) -> None:
    """Results are kept under WORK/accuracy: delete that folder to measure again.

    Parameters
    ----------
    start
        The model to start from, in place of the built-in one or the recipe's encoder.
    tuning
        Score on a fifth of the training tables, and leave the test tables unseen.
    """
    rows = []
    for dataset in datasets:
        name, task = name_and_task(dataset)
        # The built-in model has seen the training labels of every benchmark but GitTables.
        origin = start or (None if name.startswith("gittables") else pretrained_encoder(data, work))
        key = f"{preset or 'default'} {start or ''} {'tuning' if tuning else ''}".strip()
        options = {"tuning": tuning, "start": origin, "preset": preset}
        results = [
            remembered(
                work / "accuracy",
                f"{dataset} {fold} {seed} {key}",
                partial(train_and_score, data / name, task, fold, seed=seed, **options),
            )
            for fold in range(folds if has_folds(data / name) else 1)
            for seed in range(seeds)
        ]
        slowest = max(result["seconds"] for result in results)
        rows.append([dataset, len(results), f1_text(results), f"{slowest:.0f}"])
    print(markdown(["Data", "Runs", "Micro / macro F1", "Longest training, s"], rows))


def train_and_score(folder: Path, task: str, fold: int, tuning: bool, **options: Any) -> Result:
    splits, started = load_splits(folder, task, fold), time.perf_counter()
    training, scored = hold_out(splits.train, 0.2, 0) if tuning else (splits.train, splits.test)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "model")
        model = watchog.train(training, out, valid=splits.valid, **options)
    seconds = time.perf_counter() - started
    return asdict(watchog.evaluate(scored, model)[task]) | {"seconds": seconds}


if __name__ == "__main__":
    cyclopts.run(main)
