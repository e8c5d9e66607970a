"""The errors that users can act on. Each message is one sentence that names the cause."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

# Looser than any URL grammar, since it is the mistyped addresses that end up in messages.
_SECRETS = (
    # scheme://user:PASSWORD@host, where the password is no port and may hold a space or an @.
    re.compile(r"((?::/+|//)[^\s:/]*:)(?! |\d{2,5}/)(?:(?!: ).)+?(?=@[^@\s]*(?:\s|$))"),
    # The same with no slashes, and Oracle's user/PASSWORD@host.
    re.compile(r"""((?:^|[\s'"])[\w.+%-]+:)(?![/\\])(?!\S*:/)\S+(?=@)"""),
    # password=PASSWORD, in a query or a connection string.
    re.compile(
        r"""((?:^|[\s?&;,'"(:])[\w.-]*?
        (?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|account|secret|private)[_-]?key
            |credentials?|sig(?:nature)?|odbc_connect)\s*=\s*)
        (?:'(?:\\.|[^'\\])*'|"[^"]*"|\{(?:\}\}|[^}])*\}|(?:(?!:\s|[;&][\w -]+=)\S)+)""",
        re.IGNORECASE | re.VERBOSE,
    ),
)


def redact(text: str) -> str:
    """The text with `***` for the password of each URL or connection string in it."""
    for pattern in _SECRETS:
        text = pattern.sub(r"\1***", text)
    return text


class _Redacted(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class WatchogError(_Redacted):
    """Bad input: a file, a record or a model. The command exits with status 1."""


class UsageError(WatchogError):
    """A wrong call. The command exits with status 2."""


class NotRead(WatchogError):
    """A sound source that was passed over: it is no table, or its reader is not installed."""

    source: str
    reason: str


def install_command(extra: str) -> str:
    return f"run pip install '.[{extra}]' in a clone of Watchog"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs the '{extra}' extra ({error.name} is missing): {install_command(extra)}."
        ) from error


type OnError = Callable[[WatchogError], None] | None


class Unreadable(_Redacted):
    """What is wrong with a source, as a clause. `reporting` adds the source's name."""


class Unsupported(Unreadable):
    """Nothing is wrong with the source, but no reader takes it. `reporting` makes it `NotRead`."""


class MissingExtra(Unsupported):
    """The source's reader is in an extra that is not installed."""


@contextmanager
def reader_from(extra: str) -> Iterator[None]:
    """Like `needs_extra`, where only one source is at stake and the others are still read."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(f"it needs the '{extra}' extra: {install_command(extra)}") from error


@contextmanager
def reporting(name: str, on_error: OnError) -> Iterator[None]:
    """Pass the block's failure to `on_error`, or raise it where there is none."""
    try:
        try:
            yield
        except Unsupported as error:
            not_read = NotRead(f"Cannot read {name}: {error}.")
            not_read.source, not_read.reason = redact(name), str(error)
            raise not_read from None
        except (Unreadable, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise WatchogError(f"Cannot read {name}: {cause.rstrip('.')}.") from None
    except WatchogError as error:
        if on_error is None or isinstance(error, UsageError):
            raise
        on_error(error)


def at_least_one[Item](items: Iterable[Item], message: str) -> Iterator[Item]:
    """The items, once the first has come. A run that read nothing must replace nothing."""
    iterator = iter(items)
    for first in iterator:
        return chain([first], iterator)
    raise WatchogError(message)


def first_line(error: BaseException | str) -> str:
    """The gist of a library's error."""
    return redact(str(error).strip().partition("\n")[0][:2000])[:200] or "no reason was given"
