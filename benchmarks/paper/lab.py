"""Running one method on one sample of labels. Every encoder and result is kept for reuse."""

import shutil
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from zlib import crc32

import watchog
from benchmarks.datasets import load_splits, name_and_task
from benchmarks.results import Result, remembered
from recipe.encoder import pretrained_encoder
from watchog.training.split import sample_balanced, sample_uniformly


@dataclass(frozen=True)
class Pretraining:
    name: str
    corpus: str = "unlabelled/wikipedia-0"
    n_tables: int | None = 8000
    settings: Mapping[str, Any] = field(default_factory=dict)


FULL = Pretraining("full")
"""Stands for the encoder of the built-in model's recipe."""
WORDS_ONLY = Pretraining("words-only", n_tables=None, settings={"epochs": 0})


@dataclass(frozen=True)
class Method:
    name: str
    pretraining: Pretraining | None = None
    unlabelled: str | None = None
    """`own` for the training tables without their labels, or a file's name."""
    preset: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Lab:
    """Where to work.

    Parameters
    ----------
    data
        The data folder.
    work
        The folder for encoders, results, tables and plots.
    seeds
        How many runs each figure is the mean of.
    """

    data: Path
    work: Path = Path("build")
    seeds: int = 3

    def results(self, dataset: str, labels: str, method: Method) -> list[Result]:
        """`labels` is a share such as `2%`, a number for each class such as `20`, or `all`."""
        settings = " ".join(f"{key} {Path(str(x)).name}" for key, x in method.settings.items())
        start = method.pretraining and method.pretraining.name
        key = f"{dataset} {labels} {start} {method.unlabelled} {method.preset} {settings}"
        return [
            remembered(
                self.work / "paper" / "runs",
                f"{key} {seed}",
                lambda seed=seed: self._run(dataset, labels, method, seed),
            )
            for seed in range(self.seeds)
        ]

    def encoder(self, pretraining: Pretraining) -> Path:
        if pretraining is FULL:
            return pretrained_encoder(self.data, self.work)
        out = self.work / "paper" / "encoders" / pretraining.name
        if not out.exists():
            source = watchog.read_tables(self.data / f"{pretraining.corpus}.jsonl.gz")
            settings = dict(pretraining.settings)
            if "encoder" not in settings and settings.get("epochs") != 0:
                # All start from the same word vectors, which are distilled once.
                settings = {"start": self.encoder(WORDS_ONLY), "epochs": 3} | settings
            watchog.pretrain(list(islice(source, pretraining.n_tables)), out, **settings)
        return out

    def _run(self, dataset: str, labels: str, method: Method, seed: int) -> Result:
        name, task = name_and_task(dataset)
        splits = load_splits(self.data / name, task)
        if labels.endswith("%"):
            labelled = sample_uniformly(splits.train, task, float(labels[:-1]) / 100, seed)
        elif labels != "all":
            labelled = sample_balanced(splits.train, task, int(labels), seed)
        else:
            labelled = splits.train
        unlabelled = splits.train if method.unlabelled == "own" else []
        if method.unlabelled not in (None, "own"):
            unlabelled = list(watchog.read_tables(self.data / f"{method.unlabelled}.jsonl.gz"))

        start = self.encoder(method.pretraining) if method.pretraining else "none"
        out = self.work / "paper" / "models" / f"{name}-{labels}-{crc32(repr(method).encode())}"
        started = time.process_time()
        model = watchog.train(
            labelled,
            out,
            valid=splits.valid,
            unlabelled=unlabelled,
            start=start,
            preset=method.preset,
            overwrite=True,
            seed=seed,
            # No paper's method has these.
            second_look=False,
            precedents=False,
            mine_up_to=0,
            **method.settings,
        )
        seconds = time.process_time() - started
        shutil.rmtree(out)
        return asdict(watchog.evaluate(splits.test, model)[task]) | {"processor_seconds": seconds}
