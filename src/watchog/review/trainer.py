"""Fitting the model to the newest answers in the background, and saving it."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from json import loads
from pathlib import Path
from typing import NamedTuple

import numpy as np

from watchog.errors import UsageError
from watchog.labels.answers import Definition
from watchog.model.arrays import Floats
from watchog.model.folder import MANIFEST, ModelFolder, check_model_destination
from watchog.model.hierarchy import NO_TYPE
from watchog.review.selection import usefulness
from watchog.table import TASKS
from watchog.training.adaptation.adapter import Adapter
from watchog.training.adaptation.pool import Item, Pool

_DEFAULT_FOLDER = "watchog-model"


class TrainingSet(NamedTuple):
    labels: dict[Item, str]
    definitions: list[Definition]
    n_labelled: int
    """With the columns of tables that were not read, which are not in `labels`."""


@dataclass(frozen=True)
class Fit:
    """One task's adapter, and what it makes of each item of the pool's sample."""

    training_set: TrainingSet
    adapter: Adapter
    usefulness: Floats
    doubt: Floats
    """The chance that the model's answer is not the label itself, and 1 where it has none."""
    named_share: float

    @classmethod
    def of(cls, pool: Pool, task: str, given: TrainingSet) -> Fit:
        adapter = pool.fit(task, given.labels, given.definitions)
        if task not in pool.samples:
            return cls(given, adapter, np.zeros(0), np.zeros(0), 0.0)
        found = adapter.predict(pool.samples[task].features)
        is_named = found.chosen != NO_TYPE
        doubt = 1 - is_named * found.own[np.arange(len(is_named)), found.chosen]
        worth = usefulness(task, found.own, adapter.names, given.labels.values())
        return cls(given, adapter, worth, doubt, float(is_named.mean()))


class Trainer:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._worker = pool, ThreadPoolExecutor(1, "watchog-training")
        self._fitting: dict[str, Future[None]] = {}
        self._wanted = dict.fromkeys(TASKS, TrainingSet({}, [], 0))
        self.fits = {task: Fit.of(pool, task, given) for task, given in self._wanted.items()}
        self.named_shares = {task: {0: fit.named_share} for task, fit in self.fits.items()}
        """For each task and number of labels, the share of the sample that the model named."""

    @property
    def is_busy(self) -> bool:
        return not all(each.done() for each in self._fitting.values())

    @property
    def failure(self) -> str | None:
        errors = (each.exception() for each in self._fitting.values() if each.done())
        return next((f"Training failed: {error!r}." for error in errors if error), None)

    def request(self, task: str, given: TrainingSet) -> None:
        """Fit this, in place of any earlier request that has not started."""
        if given != self._wanted[task]:
            if task in self._fitting:
                self._fitting[task].cancel()
            self._wanted[task] = given
            self._fitting[task] = self._worker.submit(self._fit, task, given)

    def wait(self) -> None:
        wait(self._fitting.values())

    def model(self) -> Future[ModelFolder]:
        """The starting model, with every answer so far in it."""
        return self._worker.submit(self._model, dict(self._wanted))

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _fit(self, task: str, given: TrainingSet) -> None:
        fit = self.fits[task] = Fit.of(self._pool, task, given)
        earlier = {n: x for n, x in self.named_shares[task].items() if n < given.n_labelled}
        self.named_shares[task] = earlier | {given.n_labelled: fit.named_share}

    def _model(self, wanted: Mapping[str, TrainingSet]) -> ModelFolder:
        labels = {item: x for given in wanted.values() for item, x in given.labels.items()}
        if not labels:
            raise UsageError("There is no model to save yet: give a type or a relation first.")
        for task, given in wanted.items():
            # That request gave way to a later one.
            if self.fits[task].training_set != given:
                self._fit(task, given)
        adapters = {task: fit.adapter for task, fit in self.fits.items()}
        definitions = [each for given in wanted.values() for each in given.definitions]
        return self._pool.extended_model(adapters, labels, definitions, "review")


class Destination:
    """Where a review's model is saved. One that came from the same label store is updated."""

    def __init__(
        self, out: Path | None, overwrite: bool, store: str | None, start: Path | None
    ) -> None:
        """`store` is the label store's identity, and `start` the folder of the starting model."""
        self._overwrite, self._store, self._inputs = overwrite, store, [start] if start else []
        self.path = out or self._default_folder()
        check_model_destination(self.path, overwrite or self._is_own(self.path), self._inputs)

    def write(self, model: ModelFolder, store: str) -> bool:
        """Say whether it took the place of an earlier model."""
        self._store, is_update = store, (self.path / MANIFEST).exists()
        stamped = replace(model, facts=model.facts | {"label_store": store})
        stamped.write(self.path, overwrite=self._overwrite or self._is_own(self.path))
        return is_update

    def _default_folder(self) -> Path:
        paths = (Path(_DEFAULT_FOLDER + f"-{n}" * (n > 1)) for n in count(1))
        starts = [start.resolve() for start in self._inputs]
        return next(
            x for x in paths if not x.exists() or (self._is_own(x) and x.resolve() not in starts)
        )

    def _is_own(self, path: Path) -> bool:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return bool(
                loads((path / MANIFEST).read_bytes())["facts"]["label_store"] == self._store
            )
        return False
