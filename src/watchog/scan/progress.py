"""Showing how far a scan is, how fast it goes, and how long it has left."""

import time
from datetime import timedelta

from rich.console import Console

_LOG_SECONDS = 10


class Progress:
    """An `on_progress` that keeps a status line on a terminal, or else prints now and then."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._status = self._console.status("Listing the sources")
        self._start = self._last_printed = time.monotonic()
        self._is_listed = False

    def __enter__(self) -> Progress:
        if self._console.is_terminal:
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._status.stop()

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if not self._is_listed:
            self._start, self._is_listed = now, True
        text = describe(done, total, now - self._start)
        if self._console.is_terminal:
            self._status.update(text if done < total else "Writing the catalogue")
        elif total and (done == total or now - self._last_printed >= _LOG_SECONDS):
            self._console.print(text)
            self._last_printed = now


def describe(done: int, total: int, seconds: float) -> str:
    text = f"{done:,} of {total:,} scanned"
    if not (done and seconds):
        return text
    rate = done / seconds
    left = timedelta(seconds=round((total - done) / rate))
    return f"{text}, {rate:,.{0 if rate >= 10 else 2}f} a second, {left} left"
