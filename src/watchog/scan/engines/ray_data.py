"""Workers on Ray Data: on a cluster, or on a private Ray that lasts as long as the scan."""

import logging
import os
import pickle
import secrets
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any
from unittest.mock import patch

from watchog.errors import WatchogError, first_line, needs_extra
from watchog.scan.items import Item, Outcome
from watchog.scan.job import Job
from watchog.scan.worker import Worker

_NO_USAGE_STATISTICS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DATA_USAGE_DISABLED": "1"}
_MOST_BATCHES_A_TASK = 8
_FEWEST_TASKS_A_CORE = 8
_OBJECT_STORE_BYTES = 500_000_000


def _run_task(row: dict[str, bytes], job: Any) -> dict[str, bytes]:
    """If the process that runs this dies, Ray gives the row to another."""
    return {"outcomes": pickle.dumps(_worker_for(job).run(pickle.loads(row["batch"])))}


@lru_cache(maxsize=1)
def _worker_for(job: Any) -> Worker:
    """Ray reuses its processes, so each loads the model once. `job` is an object reference."""
    import ray

    return Worker(ray.get(job))


def run_on_ray(
    batches: Iterator[list[Item]], job: Job, n_workers: int | None, address: str | None
) -> Generator[list[Outcome]]:
    rows = [{"batch": pickle.dumps(batch)} for batch in batches]
    with _connected(address, n_workers) as ray:
        # A core idles between tasks, so a task takes several batches where there are plenty.
        n_cores = n_workers or int(ray.cluster_resources().get("CPU", 1))
        n_tasks = max(len(rows) // _MOST_BATCHES_A_TASK, _FEWEST_TASKS_A_CORE * n_cores, 1)
        dataset = ray.data.from_items(rows, override_num_blocks=min(n_tasks, len(rows)))
        dataset.context.enable_progress_bars = False
        dataset.context.print_on_execution_start = False
        dataset = dataset.map(
            _run_task,
            fn_args=[ray.put(job)],
            compute=ray.data.TaskPoolStrategy(size=n_workers),
            num_cpus=1,
        )
        try:
            for block in dataset.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            ):
                yield from map(pickle.loads, block["outcomes"].to_pylist())
        except ray.exceptions.RayError as error:
            cause = first_line(getattr(error, "cause", error)).rstrip(".")
            raise WatchogError(f"Ray failed ({cause}): run the scan again to go on.") from error


@contextmanager
def _connected(address: str | None, n_workers: int | None) -> Iterator[Any]:
    """The `ray` module, connected. A Ray that the caller has started is used and left running."""
    with ExitStack() as stack:
        # Ray reads some settings when it is imported, and its processes inherit the others.
        stack.enter_context(patch.dict(os.environ, _NO_USAGE_STATISTICS))
        with needs_extra("ray"):
            import ray
            import ray.data

        if not ray.is_initialized():
            address = address or os.environ.get("RAY_ADDRESS")
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
            if address:
                try:
                    ray.init(address, **quiet)
                except (ConnectionError, ValueError, RuntimeError) as error:
                    cause = first_line(error).partition(". ")[0].rstrip(".")
                    raise WatchogError(f"Cannot join the Ray at {address}: {cause}.") from error
                stack.callback(ray.shutdown)
            else:
                stack.enter_context(private_ray(n_workers or os.process_cpu_count() or 1, **quiet))
        yield ray


@contextmanager
def private_ray(n_cores: int, **settings: Any) -> Iterator[None]:
    """A Ray that listens on loopback only, needs a token of its own, and contacts nothing."""
    environment = _NO_USAGE_STATISTICS | {
        # Despite its name, this keeps a Ray on loopback on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with (
        patch.dict(os.environ, environment),
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as logs,
    ):
        import ray

        with (
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
            # Even with no dashboard and no statistics, this server asks the cloud providers'
            # metadata addresses where it is running. No setting turns it off.
            patch("ray._private.node.Node.start_api_server"),
        ):
            try:
                ray.init(
                    "local",
                    num_cpus=n_cores,
                    num_gpus=0,
                    resources={"TPU": 0},  # Finding a TPU's kind is a metadata request too.
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    _temp_dir=logs,
                    **settings,
                )
                yield
            finally:
                ray.shutdown()
