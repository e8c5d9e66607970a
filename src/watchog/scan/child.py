"""A worker's process. It takes a job and then batches on standard input, and answers each."""

import faulthandler
import gc
import os
import pickle
import sys
import time
from contextlib import suppress

from watchog.model.annotator import Annotator
from watchog.scan.job import Job
from watchog.scan.work import scan_batch
from watchog.scan.worker import send


class Watchdog:
    """Ends this process unless it is reset in time. Its C thread needs no help from Python."""

    _SLACK = 0.5
    """Each setting starts a thread, so one setting serves all resets for this many seconds."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._good_until = 0.0

    def reset(self) -> None:
        if (now := time.monotonic()) >= self._good_until:
            self._good_until = now + self._SLACK
            faulthandler.dump_traceback_later(self._timeout + self._SLACK, exit=True)

    def stop(self) -> None:
        self._good_until = 0.0
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # What a library prints must not mix with the replies.
    os.dup2(2, 1)

    try:
        job: Job = pickle.load(requests)
        with suppress(OSError):
            os.chdir(job.working_folder)
        annotator, watchdog = Annotator(job.model, threads=1), Watchdog(job.timeout)
        gc.freeze()
        send(replies, None)
        while True:
            outcomes = scan_batch(pickle.load(requests), job, annotator, watchdog.reset)
            watchdog.stop()
            send(replies, outcomes)
    except Exception as error:
        send(replies, f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
