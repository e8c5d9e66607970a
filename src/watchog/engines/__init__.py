"""Running a function over batches in worker processes: on this machine, or on Ray Data.

    with closing(Engine("ray").map(work, batches)) as finished:
        for results in finished: ...

Both engines run the same workers, so they give the same results.
"""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, Literal, get_args

from watchog.engines.worker import Assignment, Worker, keep_alive
from watchog.errors import UsageError, needs_extra

__all__ = ["Engine", "EngineName", "keep_alive"]

EngineName = Literal["local", "ray"]


@dataclass(frozen=True)
class Engine:
    """Where workers run. Making one checks the choice, and starts nothing."""

    name: EngineName = "local"
    workers: int | None = None
    """One for each core by default."""
    address: str | None = None
    """The Ray cluster to join. Without it or RAY_ADDRESS, a private Ray is started."""

    def __post_init__(self) -> None:
        if self.name not in get_args(EngineName):
            raise UsageError(f"There is no engine named {self.name!r}: choose local or ray.")
        if self.address and self.name != "ray":
            raise UsageError("--address names a Ray cluster: add --engine ray.")
        if self.workers is not None and self.workers < 1:
            raise UsageError("--workers must be at least 1.")
        # Not imported yet: Ray reads its settings then, and may not be needed at all.
        if self.name == "ray" and not find_spec("ray"):
            with needs_extra("ray"):
                raise ModuleNotFoundError(name="ray")

    def map[Task, Result](
        self,
        work: Callable[[list[Task]], list[Result]],
        batches: Iterable[list[Task]],
        *,
        timeout: float | None = None,
        on_crash: Callable[[Task, str], Result] | None = None,
    ) -> Generator[list[Result]]:
        """Lists of results, some of them empty, in the order in which they finish.

        `work` is pickled and sent to each worker once, so it may hold a model, and keep what it
        loads. Ray takes all the batches at the start: a task should name its data, not hold it.

        A `WatchogError` in `work` is raised here. If a worker ends in any other way, or goes
        `timeout` seconds without calling `keep_alive`, each task of its batch is tried alone.
        For one that fails again, `on_crash(task, cause)` gives the result; by default it raises.
        Closing the generator ends the workers.
        """
        rest = iter(batches)
        for first in rest:
            assignment, batches = Assignment.of(work, timeout, on_crash), chain([first], rest)
            if self.name == "local":
                yield from _run_locally(assignment, batches, self.workers)
            else:
                from watchog.engines.ray_data import run_on_ray

                yield from run_on_ray(assignment, batches, self.workers, self.address)


def _run_locally(
    assignment: Assignment, batches: Iterator[list[Any]], n_workers: int | None
) -> Generator[list[Any]]:
    """An empty list is yielded each second that nothing finishes."""
    workers = [Worker(assignment) for _ in range(n_workers or os.process_cpu_count() or 1)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(batch: list[Any]) -> list[Any]:
        worker = idle.get()
        try:
            return worker.run(batch)
        finally:
            idle.put(worker)

    pending: set[Future[list[Any]]] = set()
    with ThreadPoolExecutor(len(workers)) as threads:
        try:
            while True:
                # A batch waits for each worker, so that none idles while results are written.
                room = 2 * len(workers) - len(pending)
                pending |= {threads.submit(run, batch) for batch in islice(batches, room)}
                if not pending:
                    return
                finished, pending = wait(pending, timeout=1, return_when=FIRST_COMPLETED)
                yield [result for future in finished for result in future.result()]
        finally:
            for worker in workers:
                worker.close()
