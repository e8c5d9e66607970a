"""Workers on this machine."""

import os
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from queue import SimpleQueue

from watchog.scan.items import Item, Outcome
from watchog.scan.job import Job
from watchog.scan.worker import Worker


def run_locally(
    batches: Iterator[list[Item]], job: Job, n_workers: int | None
) -> Generator[list[Outcome]]:
    """An empty list is yielded each second that nothing finishes."""
    workers = [Worker(job) for _ in range(n_workers or os.process_cpu_count() or 1)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(batch: list[Item]) -> list[Outcome]:
        worker = idle.get()
        try:
            return worker.run(batch)
        finally:
            idle.put(worker)

    pending: set[Future[list[Outcome]]] = set()
    with ThreadPoolExecutor(len(workers)) as threads:
        try:
            while True:
                # A batch waits for each worker, so that none idles while results are written.
                room = 2 * len(workers) - len(pending)
                pending |= {threads.submit(run, batch) for batch in islice(batches, room)}
                if not pending:
                    return
                finished, pending = wait(pending, timeout=1, return_when=FIRST_COMPLETED)
                yield [outcome for future in finished for outcome in future.result()]
        finally:
            for worker in workers:
                worker.close()
