"""Training in the background, always on the newest answers."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from watchog.errors import UsageError
from watchog.model.task import Label
from watchog.review.lesson import Lesson, taught_model
from watchog.review.pool import Item, Pool
from watchog.table import TASKS

_Request = tuple[dict[Item, str], Mapping[str, Label]]


class Trainer:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._worker = pool, ThreadPoolExecutor(1, "watchog-training")
        self._rounds: dict[str, Future[None]] = {}
        self._requests: dict[str, _Request] = {}
        self.lessons = {task: Lesson.learn(pool, task, {}, {}) for task in TASKS}
        self.named_shares = {task: {0: x.named_share} for task, x in self.lessons.items()}
        """For each task and number of labels, the share of questions that the model named."""

    @property
    def is_busy(self) -> bool:
        return not all(each.done() for each in self._rounds.values())

    @property
    def failure(self) -> str | None:
        errors = (each.exception() for each in self._rounds.values() if each.done())
        return next((f"Training failed: {error!r}." for error in errors if error), None)

    def request(self, task: str, labels: dict[Item, str], definitions: Mapping[str, Label]) -> None:
        """Train on these labels, in place of any earlier request that has not started."""
        if task in self._rounds:
            self._rounds[task].cancel()
        self._requests[task] = (labels, definitions)
        self._rounds[task] = self._worker.submit(self._learn, task, labels, definitions)

    def wait(self) -> None:
        wait(self._rounds.values())

    def save(self, path: Path, overwrite: bool) -> Future[None]:
        """Write the model, with every answer so far in it."""
        return self._worker.submit(self._save, dict(self._requests), path, overwrite)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _learn(self, task: str, labels: dict[Item, str], definitions: Mapping[str, Label]) -> None:
        lesson = self.lessons[task] = Lesson.learn(self._pool, task, labels, definitions)
        earlier = {n: share for n, share in self.named_shares[task].items() if n < len(labels)}
        self.named_shares[task] = earlier | {len(labels): lesson.named_share}

    def _save(self, requests: dict[str, _Request], path: Path, overwrite: bool) -> None:
        if not any(labels for labels, _ in requests.values()):
            raise UsageError("There is nothing to save yet: answer a question first.")
        for task, (labels, definitions) in requests.items():
            # That round gave way to a later request.
            if self.lessons[task].labels != labels:
                self._learn(task, labels, definitions)
        folder, card = taught_model(self._pool, self.lessons)
        folder.write(path, card, overwrite=overwrite)
