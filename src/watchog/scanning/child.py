"""A worker's process. It takes a job and then batches on standard input, and answers each."""

import faulthandler
import gc
import os
import pickle
import sys
from contextlib import suppress

from watchog.model.annotator import Annotator
from watchog.scanning.job import Job
from watchog.scanning.work import scan_batch
from watchog.scanning.worker import send


def main() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # What a library prints must not mix with the replies.
    os.dup2(2, 1)

    def reset_watchdog() -> None:
        # This timer is a C thread, so it also ends a reader that is stuck outside Python.
        faulthandler.dump_traceback_later(job.timeout, exit=True)

    try:
        job: Job = pickle.load(requests)
        with suppress(OSError):
            os.chdir(job.working_folder)
        annotator = Annotator(job.model, threads=1)
        gc.freeze()
        send(replies, None)
        while True:
            outcomes = scan_batch(pickle.load(requests), job, annotator, reset_watchdog)
            faulthandler.cancel_dump_traceback_later()
            send(replies, outcomes)
    except Exception as error:
        send(replies, f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
