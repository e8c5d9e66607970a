"""What a `watchog` command costs as a whole process, with its workers."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SECONDS_BETWEEN_LOOKS = 0.25
"""Looking more often would take CPU time from a command that uses every core."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: float
    """The peak megabytes of all its processes together."""
    disk: float
    """The peak megabytes in the folder that was watched."""


def measure(
    arguments: Sequence[object],
    environment: Mapping[str, str] | None = None,
    *,
    watched: Path | None = None,
    worst_status: int = 0,
) -> Cost:
    """`environment` is added to this process's. Its `PYTHONPATH` can name another checkout."""
    command = [sys.executable, "-m", "watchog", *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start, before, memory, disk = time.perf_counter(), os.times(), 0, 0
    with subprocess.Popen(command, env={**os.environ, **(environment or {})}, **quiet) as process:
        while process.returncode is None:
            with suppress(psutil.Error, OSError):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                memory = max(memory, sum(each.memory_info().rss for each in family))
                if watched:
                    disk = max(disk, sum(path.stat().st_size for path in watched.rglob("*")))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_LOOKS)
    if not 0 <= process.returncode <= worst_status:
        raise SystemExit(f"This ended with status {process.returncode}: {' '.join(command)}")
    cpu_seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return Cost(time.perf_counter() - start, cpu_seconds, memory / 1e6, disk / 1e6)
