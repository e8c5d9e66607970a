"""A process that annotates batches, and is replaced when a file hangs or crashes it.

Workers are plain subprocesses: unlike `multiprocessing`'s, they run inside a Ray task, and do
not import the caller's script again.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import IO, Any

from watchog.errors import WatchogError, first_line
from watchog.scan.items import Item, Outcome
from watchog.scan.job import Job

_START_ATTEMPTS = 3
_WATCHDOG_STATUS = 1
_EXIT_SECONDS = 10
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}


class _Died(Exception):
    """Why a worker's process ended, as a clause."""


class Worker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._starting = threading.Lock()
        # A process that is killed cannot remove its downloads and decompressed copies itself.
        self._scratch = tempfile.TemporaryDirectory(prefix="watchog-", ignore_cleanup_errors=True)

    def run(self, batch: list[Item]) -> list[Outcome]:
        """After a death each item is tried alone, so only one that fails twice is blamed."""
        with suppress(_Died):
            return self._attempt(batch)
        outcomes = []
        for item in batch:
            try:
                outcomes += self._attempt([item])
            except _Died as death:
                error = f"Cannot read {item.name}: {death}."
                outcomes.append(Outcome(item.key, errors=[error], reached=False))
        return outcomes

    def close(self) -> None:
        """It may be called from another thread, and makes a `run` there fail at once."""
        with self._starting:
            self._is_closed = True
            if process := self._process:
                _end(process)
            self._scratch.cleanup()

    def _attempt(self, batch: list[Item]) -> list[Outcome]:
        outcomes: list[Outcome] = self._ask(self._process or self._start(), batch)
        return outcomes

    def _start(self) -> subprocess.Popen[bytes]:
        paths = {
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "TMPDIR": self._scratch.name,
        }
        for _ in range(_START_ATTEMPTS):
            with self._starting:
                if self._is_closed:
                    raise WatchogError("The scan was stopped.")
                self._process = process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "watchog.scan.child"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | _ONE_THREAD | paths,
                )
            try:
                self._ask(process, self._job)
            except _Died as death:
                cause = str(death)
            else:
                return process
        raise WatchogError(f"Cannot start a worker: {cause}.")

    def _ask(self, process: subprocess.Popen[bytes], request: object) -> Any:
        assert process.stdin and process.stdout
        try:
            send(process.stdin, request)
            reply = pickle.load(process.stdout)
        except OSError, EOFError, ValueError, pickle.UnpicklingError:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
            reply = f"its process ended with status {process.returncode}"
            if process.returncode == _WATCHDOG_STATUS and isinstance(request, list):
                reply = f"it gave nothing for {self._job.timeout:g} s, which --timeout can raise"
        if isinstance(reply, str):
            self._process = None
            _end(process)
            raise _Died(first_line(reply).rstrip("."))
        return reply


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()
