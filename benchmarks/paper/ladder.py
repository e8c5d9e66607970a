"""The paper's method with its own kind of encoder, built up one part at a time."""

import multiprocessing
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmarks.datasets import load_splits
from benchmarks.options import Several
from benchmarks.paper.lab import Lab, Pretraining
from benchmarks.results import Result, f1_text, markdown, remembered
from watchog.model.folder import ModelFolder
from watchog.table import Table
from watchog.training.ensemble import new_members
from watchog.training.evaluation import score
from watchog.training.loop import fit, this_process
from watchog.training.presets import choose_settings
from watchog.training.semi_supervised import PseudoLabelled, SemiSupervised
from watchog.training.settings import TrainSettings
from watchog.training.split import label_counts, sample_uniformly
from watchog.training.supervised import Supervised
from watchog.training.validation import (
    Validation,
    answers_of,
    calibrated,
    has_collapsed,
    outcomes_of,
)
from watchog.training.views import validation_views

N_COMMON = 10
"""How many of the commonest classes are counted apart from the rest."""


class Rung(NamedTuple):
    title: str
    below: str | None
    """The rung that its gain is over."""
    pretraining: str | None
    """The preset that its encoder is pre-trained with."""
    settings: dict[str, Any]
    """What differs from the `watchog` preset. With a method, it learns from unlabelled tables."""


FIXED, BALANCED = {"unlabelled_method": "fixed"}, {"unlabelled_method": "balanced"}
HEAVY = {"unlabelled_weight": 1}
RUNGS = {
    "marker": Rung("Doduo, read at the marker", None, None, {"pooling": "marker"}),
    "doduo": Rung("Doduo", "marker", None, {}),
    "starmie": Rung("Starmie: contrastive pre-training", "doduo", "starmie", {}),
    "metadata": Rung("With headers as positives", "starmie", "watchog", {}),
    "fixed": Rung("With pseudo-labels", "metadata", "watchog", FIXED),
    "balanced": Rung("Watchog: with balance-aware thresholds", "fixed", "watchog", BALANCED),
    "heavy-fixed": Rung("Pseudo-labels, λ = 1", "metadata", "watchog", FIXED | HEAVY),
    "heavy-balanced": Rung("Balance-aware, λ = 1", "heavy-fixed", "watchog", BALANCED | HEAVY),
}


@dataclass(frozen=True, kw_only=True)
class Ladder:
    """What to run.

    Parameters
    ----------
    dataset
        One with a single type a column.
    percents
        The shares of its labels to learn from.
    rate
        The encoder's learning rate. A smaller encoder than the paper's needs a higher one.
    unlabelled_ratio
        The paper's μ.
    jobs
        How many runs go side by side.
    """

    dataset: str = "viznet"
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    rungs: Several[str] = tuple(RUNGS)
    percents: Several[int] = (2, 10)
    epochs: int = 30
    rate: float = 5e-5
    unlabelled_ratio: int = 7
    pretraining_tables: int | None = None
    pretraining_epochs: int = 1
    jobs: int = 1

    def settings(self) -> dict[str, Any]:
        return {"encoder": self.encoder, "transformer_rate": self.rate}

    def pretraining(self, preset: str) -> Pretraining:
        size = f"{self.pretraining_tables or 'all'}-{self.pretraining_epochs}"
        settings = self.settings() | {"preset": preset, "epochs": self.pretraining_epochs}
        name = f"{Path(self.encoder).name}-{preset}-{size}-{self.rate}"
        return Pretraining(name, n_tables=self.pretraining_tables, settings=settings)


type Results = dict[tuple[str, int], list[Result]]
"""Each seed's, by rung and percent."""


def climb(lab: Lab, ladder: Ladder) -> Results:
    threads = max(torch.get_num_threads() // ladder.jobs, 1)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(ladder.jobs, spawn, torch.set_num_threads, (threads,)) as pool:
        presets = {RUNGS[name].pretraining for name in ladder.rungs} - {None}
        encoders = {x: pool.submit(lab.encoder, ladder.pretraining(x)) for x in presets}
        runs = {}
        for name in ladder.rungs:
            preset = RUNGS[name].pretraining
            start = encoders[preset].result() if preset else None
            origin = Path(start or ladder.encoder).name
            budget = f"{ladder.epochs} {ladder.rate} {ladder.unlabelled_ratio}"
            for percent in sorted(ladder.percents, reverse=True):
                runs[name, percent] = [
                    pool.submit(
                        remembered,
                        lab.work / "paper" / "runs",
                        f"ladder {ladder.dataset} {percent} {name} {origin} {budget} {seed}",
                        partial(run, lab, ladder, RUNGS[name], start, percent, seed),
                    )
                    for seed in range(lab.seeds)
                ]
        return {case: [each.result() for each in futures] for case, futures in runs.items()}


def run(
    lab: Lab, ladder: Ladder, rung: Rung, start: Path | None, percent: int, seed: int
) -> Result:
    """As `train` does, but scored in torch: on a GPU, exporting would take most of the time."""
    splits, started = load_splits(lab.data / ladder.dataset, "types"), time.perf_counter()
    labelled = sample_uniformly(splits.train, "types", percent / 100, seed)
    origin = ModelFolder.read(start) if start else None
    given = {"epochs": ladder.epochs, "unlabelled_ratio": ladder.unlabelled_ratio, "seed": seed}
    given |= ladder.settings() | rung.settings
    settings = choose_settings(TrainSettings, "watchog", given, origin)
    network = new_members(labelled, [], origin, settings)[0].network
    views = validation_views(splits.valid, settings)
    supervised = Supervised("training", network, labelled, views, settings)
    counting = Counting(supervised, splits.train) if "unlabelled_method" in given else None
    fit(counting or supervised, settings, None)

    network.to(this_process().device)
    on_validation = answers_of([supervised.validation])["types"]
    task = calibrated(network.tasks["types"], on_validation)[0]
    tested = answers_of([Validation.of(network, validation_views(splits.test, settings))])
    truths = [labels for table in splits.test for labels in table.types.values()]
    # The targets call a label that training lacks `other`, where it must count as a miss.
    outcomes = zip(outcomes_of(task, tested["types"]), truths, strict=True)
    return asdict(score([each._replace(truth=truth) for each, truth in outcomes], False)) | {
        "collapsed": has_collapsed(task, on_validation),
        "pseudo_labels": counting and counting.by_epoch,
        "seconds": time.perf_counter() - started,
    }


class Counting(SemiSupervised):
    """Algorithm 2, which also checks its pseudo-labels against the labels that it never sees."""

    def __init__(self, supervised: Supervised, tables: Sequence[Table]) -> None:
        super().__init__(supervised, [replace(table, types={}) for table in tables])
        known = _labels_by_column(supervised.tables)
        self.truth = {key: x for key, x in _labels_by_column(tables).items() if key not in known}
        self.common = {label for (_, label), _ in label_counts(tables).most_common(N_COMMON)}
        self.by_epoch: list[dict[str, Counter[str]]] = []

    def pseudo_labelled(self, round_: int) -> list[PseudoLabelled]:
        parts, names = super().pseudo_labelled(round_), self.supervised.network.tasks["types"].names
        counts = {"common": Counter[str](), "rare": Counter[str]()}
        for tables, by_task in parts:
            confidences, guesses = by_task["types"].confidences.max(dim=1)
            needed = by_task["types"].thresholds[guesses]
            if self.settings.unlabelled_method == "fixed":
                needed = self.settings.unlabelled_threshold
            columns = [(table.id, *column) for table in tables for column in table.columns]
            passing = (confidences >= needed).tolist()
            for column, guess, passes in zip(columns, guesses.tolist(), passing, strict=True):
                if truth := self.truth.get(column):
                    own = counts["common" if names[guess] in self.common else "rare"]
                    own.update(guessed=1, passed=+passes, right=+(passes and names[guess] in truth))
        self.by_epoch.append(counts)
        return parts


def _labels_by_column(tables: Sequence[Table]) -> dict[tuple[str, ...], list[str]]:
    return {(t.id, *t.columns[i]): labels for t in tables for i, labels in t.types.items()}


def report(results: Results) -> str:
    """Each rung's scores and its gain, seed by seed; then its last epoch's pseudo-labels."""
    scores, counts = [], []
    for (name, percent), runs in sorted(results.items(), key=lambda item: item[0][1]):
        rung = RUNGS[name]
        gains = [
            {key: upper[key] - lower[key] for key in ("micro_f1", "macro_f1")}
            for upper, lower in zip(runs, results.get((rung.below, percent), []), strict=False)
        ]
        collapsed = sum(each["collapsed"] for each in runs)
        scores.append(
            [f"{percent}%", rung.title, f1_text(runs), f1_text(gains) if gains else "", collapsed]
        )
        if runs[0]["pseudo_labels"]:
            last = [each["pseudo_labels"][-1] for each in runs]
            cells = (_passing([each[kind] for each in last]) for kind in ("common", "rare"))
            counts.append([f"{percent}%", rung.title, *cells])
    return "\n".join(
        [
            markdown(["Labels", "Rung", "Micro / macro F1", "Gain", "Runs collapsed"], scores),
            markdown(["Labels", "Rung", f"The {N_COMMON} commonest classes", "The rest"], counts),
        ]
    )


def _passing(by_seed: Sequence[dict[str, int]]) -> str:
    guessed, passed, right = (
        sum(each.get(key, 0) for each in by_seed) / len(by_seed)
        for key in ("guessed", "passed", "right")
    )
    return f"{passed:,.0f} of {guessed:,.0f} pass, {right / (passed or 1):.0%} of them right"
