"""The errors that users can act on. Each message is one sentence that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class WatchogError(Exception):
    """Bad input: a file, a record or a model. The command exits with status 1."""


class UsageError(WatchogError):
    """A wrong call. The command exits with status 2."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs the '{extra}' extra ({error.name} is missing): "
            f"run pip install '.[{extra}]' in a clone of Watchog."
        ) from error
