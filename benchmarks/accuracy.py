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

DATASETS = ("sotab-types", "sotab-relations", "viznet", "gittables-dbpedia", "gittables-schema")


def main(
    datasets: tuple[str, ...] = DATASETS,
    *,
    data: Path,
    work: Path = Path("build"),
    seeds: int = 1,
    preset: str | None = None,
    folds: int = N_FOLDS,
) -> None:
    """Results are kept under WORK/accuracy: delete that folder to measure again."""
    rows = []
    for dataset in datasets:
        name, task = name_and_task(dataset)
        # The built-in model has seen the training labels of every benchmark but GitTables.
        start = None if name.startswith("gittables") else pretrained_encoder(data, work)
        results = [
            remembered(
                work / "accuracy",
                f"{dataset} {fold} {seed} {preset or 'default'}",
                partial(
                    train_and_score, data / name, task, fold, start=start, seed=seed, preset=preset
                ),
            )
            for fold in range(folds if has_folds(data / name) else 1)
            for seed in range(seeds)
        ]
        slowest = max(result["seconds"] for result in results)
        rows.append([dataset, len(results), f1_text(results), f"{slowest:.0f}"])
    print(markdown(["Data", "Runs", "Micro / macro F1", "Longest training, s"], rows))


def train_and_score(folder: Path, task: str, fold: int, **options: Any) -> Result:
    splits, started = load_splits(folder, task, fold), time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "model")
        model = watchog.train(splits.train, out, valid=splits.valid, **options)
    seconds = time.perf_counter() - started
    return asdict(watchog.evaluate(splits.test, model)[task]) | {"seconds": seconds}


if __name__ == "__main__":
    cyclopts.run(main)
