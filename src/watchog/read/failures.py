"""Letting one bad file, sheet or database table fail without stopping the rest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from watchog.errors import UsageError, WatchogError

OnError = Callable[[WatchogError], None] | None


class Unreadable(Exception):
    """What is wrong with a source, as a clause. `reporting` adds the source's name."""


@contextmanager
def reporting(name: str, on_error: OnError) -> Iterator[None]:
    """Pass the block's failure to `on_error`, or raise it where there is none."""
    try:
        try:
            yield
        except (Unreadable, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise WatchogError(f"Cannot read {name}: {cause.rstrip('.')}.") from None
    except WatchogError as error:
        if on_error is None or isinstance(error, UsageError):
            raise
        on_error(error)


def first_line(error: BaseException | str) -> str:
    """The gist of a library's error."""
    return str(error).strip().partition("\n")[0][:200] or "no reason was given"
