"""A process that works on batches, and is replaced when a task hangs or crashes it.

Workers are plain subprocesses: unlike `multiprocessing`'s, they run inside a Ray task, and do
not import the caller's script again. Requests and replies are pickles on their standard streams.
"""

import faulthandler
import gc
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple, Self

from watchog.errors import WatchogError, first_line

_COMMAND = "import watchog.engines.worker as worker; worker.serve()"
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
# Otherwise glibc gives each batch's arrays back to the system, and faults them in for the next.
_KEEP_FREED = {"MALLOC_MMAP_THRESHOLD_": "16000000", "MALLOC_TRIM_THRESHOLD_": "64000000"}
_START_ATTEMPTS = 3
_WATCHDOG_STATUS = 1
_EXIT_SECONDS = 10


class Assignment(NamedTuple):
    """What every worker is told once. `Engine.map` describes the parts."""

    pickled_work: bytes
    timeout: float | None
    on_crash: Callable[[Any, str], Any] | None
    working_folder: str

    @classmethod
    def of(
        cls, work: object, timeout: float | None, on_crash: Callable[[Any, str], Any] | None
    ) -> Self:
        return cls(pickle.dumps(work, pickle.HIGHEST_PROTOCOL), timeout, on_crash, os.getcwd())


class _Died(Exception):
    """Why a worker's process ended, as a clause."""


class Worker:
    """The handle of a worker's process, which is started when the first batch comes."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._starting = threading.Lock()
        # A process that is killed cannot remove its downloads and decompressed copies itself.
        self._scratch = tempfile.TemporaryDirectory(prefix="watchog-", ignore_cleanup_errors=True)

    def run(self, batch: list[Any]) -> list[Any]:
        """After a death each task is tried alone, so only one that fails twice is blamed."""
        with suppress(_Died):
            return self._ask(self._process or self._start(), batch)
        results = []
        for task in batch:
            try:
                results += self._ask(self._process or self._start(), [task])
            except _Died as death:
                if self._assignment.on_crash is None:
                    raise WatchogError(f"A worker failed: {death}.") from None
                results.append(self._assignment.on_crash(task, str(death)))
        return results

    def close(self) -> None:
        """It may be called from another thread, and makes a `run` there fail at once."""
        with self._starting:
            self._is_closed = True
            if process := self._process:
                _end(process)
            self._scratch.cleanup()

    def _start(self) -> subprocess.Popen[bytes]:
        paths = {
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "TMPDIR": self._scratch.name,
        }
        for _ in range(_START_ATTEMPTS):
            with self._starting:
                if self._is_closed:
                    raise WatchogError("The work was stopped.")
                self._process = process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _COMMAND],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=_KEEP_FREED | os.environ | _ONE_THREAD | paths,
                )
            try:
                self._ask(process, self._assignment._replace(on_crash=None))
            except _Died as death:
                cause = str(death)
            else:
                return process
        raise WatchogError(f"Cannot start a worker: {cause}.")

    def _ask(self, process: subprocess.Popen[bytes], request: object) -> list[Any]:
        assert process.stdin and process.stdout
        reply: list[Any] | WatchogError | str
        try:
            _send(process.stdin, request)
            reply = pickle.load(process.stdout)
        except OSError, EOFError, ValueError, pickle.UnpicklingError:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
            reply = f"its process ended with status {process.returncode}"
            timeout = self._assignment.timeout
            if timeout and process.returncode == _WATCHDOG_STATUS and isinstance(request, list):
                reply = f"it gave nothing for {timeout:g} s, which --timeout can raise"
        if isinstance(reply, list):
            return reply
        self._process = None
        _end(process)
        raise _Died(first_line(reply).rstrip(".")) if isinstance(reply, str) else reply


class _Watchdog:
    """Ends this process unless it is reset in time. Its C thread needs no help from Python."""

    _SLACK = 0.5
    """Each setting starts a thread, so one setting serves all resets for this many seconds."""

    timeout: float | None = None
    _good_until = 0.0

    def reset(self) -> None:
        if self.timeout and (now := time.monotonic()) >= self._good_until:
            self._good_until = now + self._SLACK
            faulthandler.dump_traceback_later(self.timeout + self._SLACK, exit=True)

    def stop(self) -> None:
        self._good_until = 0.0
        faulthandler.cancel_dump_traceback_later()


_WATCHDOG = _Watchdog()


def keep_alive() -> None:
    """Start the timeout, or start it afresh. Outside a worker it does nothing."""
    _WATCHDOG.reset()


def serve() -> None:
    """The worker's own process: take an assignment and then batches, and answer each."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # What a library prints must not mix with the replies.
    os.dup2(2, 1)
    # Imports and tables make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    try:
        assignment: Assignment = pickle.load(requests)
        with suppress(OSError):
            os.chdir(assignment.working_folder)
        work, _WATCHDOG.timeout = pickle.loads(assignment.pickled_work), assignment.timeout
        del assignment
        gc.freeze()
        _send(replies, [])
        while True:
            results = work(pickle.load(requests))
            _WATCHDOG.stop()
            _send(replies, results)
    except WatchogError as error:
        _send(replies, error)
    except Exception as error:
        _send(replies, f"{type(error).__name__}: {error}")


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()
