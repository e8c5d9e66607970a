"""Showing how far a long job is, how fast it goes, and how long it has left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

_LOG_SECONDS = 10


@contextmanager
def showing_progress(verb: str) -> Iterator[Callable[[int, int], None]]:
    """An `on_progress(done, total)` for standard error: a bar, or in a log a line now and then."""
    console = Console(stderr=True)
    progress = Progress(
        *([BarColumn(), TaskProgressColumn()] if console.is_terminal else []),
        "{task.description}",
        TimeRemainingColumn(),
        "left",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = progress.add_task("Starting,", total=None)
    next_line = time.monotonic() + _LOG_SECONDS

    def on_progress(done: int, total: int) -> None:
        nonlocal next_line
        progress.update(task, completed=done, total=total)
        rate = f" {speed:,.1f} a second," if (speed := progress.tasks[0].speed) else ""
        progress.update(task, description=f"{done:,} of {total:,} {verb},{rate}")
        if progress.disable and total and (done == total or time.monotonic() >= next_line):
            console.print(progress.get_renderable())
            next_line = time.monotonic() + _LOG_SECONDS

    with progress:
        yield on_progress
