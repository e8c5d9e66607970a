"""Workers on Ray Data: on a cluster, or on a private Ray that lasts as long as the job."""

import logging
import os
import pickle
import secrets
import tempfile
from collections.abc import Generator, Iterable, Iterator, MutableMapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from watchog.engines.worker import Assignment, Worker
from watchog.errors import WatchogError, first_line, needs_extra

_NO_USAGE_STATISTICS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DATA_USAGE_DISABLED": "1"}
_MOST_BATCHES_A_TASK = 8
_FEWEST_TASKS_A_CORE = 8
_TOKEN = secrets.token_hex(32)
"""One for the process, since Ray keeps the first that it reads."""
_OBJECT_STORE_BYTES = 500_000_000


def _run_task(row: dict[str, bytes], assignment: Any) -> dict[str, bytes]:
    """If the process that runs this dies, Ray gives the row to another."""
    return {"results": pickle.dumps(_worker_for(assignment).run(pickle.loads(row["batch"])))}


@lru_cache(maxsize=1)
def _worker_for(assignment: Any) -> Worker:
    """Ray reuses its processes, so each starts one worker. `assignment` is an object reference."""
    import ray

    return Worker(ray.get(assignment))


def run_on_ray(
    assignment: Assignment, batches: Iterable[list[Any]], n_workers: int | None, address: str | None
) -> Generator[list[Any]]:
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
            fn_args=[ray.put(assignment)],
            compute=ray.data.TaskPoolStrategy(size=n_workers),
            num_cpus=1,
        )
        try:
            for block in dataset.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            ):
                yield from map(pickle.loads, block["results"].to_pylist())
        except ray.exceptions.RayError as error:
            cause = first_line(getattr(error, "cause", error)).rstrip(".")
            raise WatchogError(f"Ray failed ({cause}): run the command again to go on.") from error


@contextmanager
def _connected(address: str | None, n_workers: int | None) -> Iterator[Any]:
    """The `ray` module, connected. A Ray that the caller has started is used and left running."""
    with ExitStack() as stack:
        # Ray reads some settings when it is imported, and its processes inherit the others.
        stack.enter_context(_overriding(os.environ, _NO_USAGE_STATISTICS))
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
                n_cores = n_workers or os.process_cpu_count() or 1
                try:
                    stack.enter_context(private_ray(n_cores, **quiet))
                except Exception as error:  # A start that times out raises a plain one.
                    cause = first_line(error).partition(". ")[0].rstrip(".")
                    raise WatchogError(f"Cannot start Ray: {cause}.") from error
        yield ray


@contextmanager
def private_ray(n_cores: int, **settings: Any) -> Iterator[None]:
    """A Ray that listens on loopback only, needs a token of its own, and contacts nothing."""
    environment = _NO_USAGE_STATISTICS | {
        # Despite its name, this keeps a Ray on loopback on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
    }
    with (
        _overriding(os.environ, environment),
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as logs,
    ):
        import ray

        with _kept_private():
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


@contextmanager
def _kept_private() -> Iterator[None]:
    """The only use of Ray's internals, and the reason for the cap on its version.

    Even with no dashboard and no statistics, Ray starts a server that asks the cloud providers'
    metadata addresses where it is running (`UsageStatsHead.run`). No setting turns that off.
    If a name below is gone, this fails before Ray starts.
    """
    from ray._private import ray_constants
    from ray._private.node import Node

    start_api_server = Node.start_api_server
    # The loopback setting is read on import, which the calling program may have done already.
    with _overriding(vars(ray_constants), {"ENABLE_RAY_CLUSTER": False}):
        Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]
        try:
            yield
        finally:
            Node.start_api_server = start_api_server  # type: ignore[method-assign]


@contextmanager
def _overriding[Value](
    mapping: MutableMapping[str, Value], values: dict[str, Value]
) -> Iterator[None]:
    before = {name: mapping[name] for name in values if name in mapping}
    mapping.update(values)
    try:
        yield
    finally:
        for name in values:
            mapping.pop(name, None)
        mapping.update(before)
